"""Members are taken back out of a lock file by the project's own tool."""

import pytest

from regreen.text.patches import split_by_file
from tests.activities.repair.remedies.test_node_projects import LOADS, MANAGERS, lock, manifest
from tests.activities.repair.remedies.test_python_projects import IMPORTS, pyproject

pytestmark = pytest.mark.slow


def node_group(project, manager, check, locked):
    for branch, (chalk, ms) in {"main": ("4.1.2", "2.1.1"), "update": ("5.3.0", "2.1.2")}.items():
        project.commit({"package.json": manifest({"chalk": chalk, "ms": ms}), "test.js": LOADS.format(check)}, branch)
        if branch in locked:
            lock(project, manager, branch)
    return project.reproduce("chalk 4.1.2 5.3.0", "ms 2.1.1 2.1.2")[1]


@pytest.mark.parametrize("manager", ["npm", "pnpm"])
def test_a_lock_file_loses_the_culprit_and_keeps_the_rest(project, manager):
    found = node_group(project, manager, 'require("chalk").red("a"); require("ms")(1)', locked=("main", "update"))
    assert found.culprits == ("chalk",)
    assert "4.1.2" in split_by_file(found.rest.patch)[MANAGERS[manager][2]]
    assert "2.1.1" not in found.rest.patch


def test_a_stale_lock_file_does_not_hide_the_culprit(project):
    found = node_group(project, "npm", 'require("chalk").red("a"); require("ms")(1)', locked=("main",))
    assert found.culprits == ("chalk",)
    assert '+      "version": "2.1.2"' in found.rest.patch
    assert '"version": "5.3.0"' not in found.rest.patch


def test_no_member_is_blamed_for_a_stale_lock_file_alone(project):
    found = node_group(project, "npm", 'require("ms")(1)', locked=("main",))
    assert (found.culprits, found.rest) == ((), None)


def test_a_group_that_moves_only_in_uvs_lock_file(project):
    files = {"pyproject.toml": pyproject("itsdangerous>=2", "six>=1.15"), "test_app.py": IMPORTS.format("app")}
    project.commit(files | {"app.py": "import six\nfrom itsdangerous import json\n"})
    project.generate("uv lock -P itsdangerous==2.0.1 -P six==1.15.0", python="3.11")
    project.generate("uv lock -P itsdangerous==2.1.2 -P six==1.16.0", "update", python="3.11")
    _, found = project.reproduce("itsdangerous 2.0.1 2.1.2", "six 1.15.0 1.16.0")
    assert found.culprits == ("itsdangerous",)
    assert [line for line in found.rest.patch.splitlines() if line.startswith("+version")] == ['+version = "2.0.1"']
