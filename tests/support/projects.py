"""Tiny projects that a real update breaks, as git repositories."""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import yaml

from activities.git.checkout import clone
from activities.project.workbench import open_workbench
from activities.repair.reproduce import reproduce
from activities.repair.verify import verify
from activities.sandbox.files import read_inside
from regreen.packages.updates import Update
from regreen.records.messages import Candidate, Case, Problem, Recipe, Source
from regreen.settings.policy import Policy

INSTALL = "uv pip install --system -r requirements.txt"

# itsdangerous 2.1 no longer exports `json`.
PYTHON_UPDATE = Update(name="itsdangerous", old="2.0.1", new="2.1.2")
APP_PY = """\
import itsdangerous


def dump(value):
    return itsdangerous.json.dumps(value)


def sign(text):
    return itsdangerous.Signer("key").sign(text)
"""
FIXED_APP_PY = "import json\n\n" + APP_PY.replace("itsdangerous.json", "json")
TEST_APP_PY = """\
import unittest

import app


class AppTest(unittest.TestCase):
    def test_dump(self):
        self.assertEqual(app.dump([1]), "[1]")

    def test_sign(self):
        self.assertTrue(app.sign("a").startswith(b"a."))
"""

# uuid 8 is no longer a function.
NODE_UPDATE = Update(name="uuid", old="3.4.0", new="8.3.2")
APP_JS = 'const uuid = require("uuid");\nexports.id = () => uuid();\nexports.one = () => 1;\n'
FIXED_APP_JS = APP_JS.replace("uuid()", "uuid.v4()")
CASES_JS = """\
const assert = require("assert");
const app = require("./app");
it("makes an id", () => assert.equal(app.id().length, 36));
it("counts", () => assert.equal(app.one(), 1));
"""
NODE_TEST_JS = f'const {{ it }} = require("node:test");\n{CASES_JS}'


def package_json(wanted, test="node --test", **more):
    return json.dumps({"name": "app", "scripts": {"test": test}, "dependencies": {"uuid": wanted}, **more}, indent=2)


def workflow(*steps, **jobs):
    """A job called `test` with these steps, and any others in full. A step that is text is a `run:`."""
    written = [{"run": step} if isinstance(step, str) else step for step in steps]
    jobs = {"test": {"runs-on": "ubuntu-latest", "steps": written}, **jobs}
    return {".github/workflows/ci.yml": yaml.safe_dump({"name": "CI", "on": "pull_request", "jobs": jobs})}


class Project:
    def __init__(self, folder, update, files):
        self.folder, self.update = folder, update
        folder.mkdir()
        self.git("init", "--quiet", "--initial-branch=main")
        self.commit(files)

    def git(self, *words, folder=None):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        return subprocess.check_output(["git", *identity, *words], cwd=folder or self.folder, text=True)

    def commit(self, files):
        _write(self.folder, files)
        self.git("add", "--all", "--force")
        self.git("commit", "--quiet", "--allow-empty", "--message=Change")
        return self

    def bump(self, files):
        self.git("switch", "--quiet", "--create", "update")
        return self.commit(files)

    def lock(self, command, path, **toolchains):
        """Commits the lock file that a real package manager writes."""
        with open_workbench(self.case(), Recipe(install=(), check=(), origin="", toolchains=toolchains)) as bench:
            ran = bench.run(command)
            assert ran.ok, ran.output
            return self.commit({path: read_inside(bench.job.repo, path).decode()})

    def case(self, **fields):
        head, base = self.git("rev-parse", "HEAD", "main").split()
        source = Source(repo=str(self.folder), head=head, base=base)
        return Case(
            **{"source": source, "policy": Policy(), "updates": (self.update,), **dict(clone(source)), **fields}
        )

    def reproduce(self, **fields):
        case = self.case(**fields)
        found = reproduce(case)
        self.problem = found.recipe and Problem(case=case, recipe=found.recipe, baseline=found.baseline)
        return found

    def patch(self, files):
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(shutil.copytree(self.folder, Path(folder, "copy")))
            _write(copy, files)
            self.git("add", "--all", "--force", folder=copy)
            return self.git("diff", "--cached", "--no-renames", folder=copy)

    def verify(self, files):
        return verify(Candidate(problem=self.problem, patch=self.patch(files)))


def _write(folder, files):
    for path, text in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        if text is None:
            (folder / path).unlink()
        else:
            (folder / path).write_text(text)


def python_project(folder, *steps, files=None):
    """Installs with uv, which is quick, and needs no test runner installed."""
    steps = steps or (INSTALL, "python -m unittest")
    base = {"requirements.txt": "itsdangerous==2.0.1\n", "app.py": APP_PY, "test_app.py": TEST_APP_PY}
    project = Project(folder, PYTHON_UPDATE, base | workflow(*steps) | (files or {}))
    return project.bump({"requirements.txt": "itsdangerous==2.1.2\n"})
