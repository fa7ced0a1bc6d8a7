"""Lessons are drawn from real installs, and applied to real checkouts."""

import pytest

from activities.repair.lessons import apply_lessons, draw_lessons
from activities.repair.verify import verify
from regreen.packages.updates import Update
from regreen.records.lessons import FixOrigin, ProvenFix, Reuse
from regreen.records.messages import Candidate
from tests.support.projects import APP_PY, FIXED_APP_PY, Project, python_project, workflow


def rules_from(project, fix):
    failure, origin = project.reproduce().failure, FixOrigin(repo="acme/first", number=1)
    lessons = draw_lessons(ProvenFix(origin=origin, problem=project.problem, failure=failure, patch=project.patch(fix)))
    return tuple(rule for lesson in lessons for rule in lesson.rules)


def fixed_with(rules, project):
    project.reproduce()
    remedy = apply_lessons(Reuse(problem=project.problem, patch="", rules=rules))
    assert verify(Candidate(problem=project.problem, patch=remedy.patch)).passed
    return remedy.patch


def test_a_name_of_the_repositorys_own_is_in_no_lesson(worker, tmp_path):
    codec = "import itsdangerous\n\nload = itsdangerous.json.loads\n"
    project = python_project(tmp_path / "project", files={"codec.py": codec, "merger_plans.py": "loads = None\n"})
    moved_to_our_own = codec.replace("itsdangerous.json", "merger_plans").replace("itsdangerous", "merger_plans")
    rules = rules_from(project, {"app.py": FIXED_APP_PY, "codec.py": moved_to_our_own})
    assert list(map(str, rules)) == ["`itsdangerous.json` is now `json`"]


@pytest.mark.slow
def test_a_python_lesson_fixes_a_file_with_another_import_and_keeps_its_line_endings(worker, tmp_path):
    rules = rules_from(python_project(tmp_path / "first"), {"app.py": FIXED_APP_PY})
    app = "from itsdangerous import json as codec\n" + APP_PY.replace("itsdangerous.json", "codec")
    second = python_project(tmp_path / "second", files={"app.py": app.replace("\n", "\r\n")})
    assert "\n+import json as codec\r\n" in fixed_with(rules, second)


@pytest.mark.slow
def test_a_commonjs_lesson_fixes_a_module(worker, tmp_path):
    def project(name, path, code):
        manifest = f'{{"scripts": {{"test": "node {path}"}}, "dependencies": {{"js-yaml": "VERSION"}}}}'
        files = {"package.json": manifest.replace("VERSION", "3.14.1"), path: code} | workflow("npm i", "npm test")
        made = Project(tmp_path / name, Update(name="js-yaml", old="3.14.1", new="4.1.0"), files)
        return made.bump({"package.json": manifest.replace("VERSION", "4.1.0")})

    code = "const yaml = require('js-yaml');\nyaml.safeLoad('a: 1');\n"
    rules = rules_from(project("first", "app.js", code), {"app.js": code.replace("safeLoad", "load")})
    second = project("second", "app.mjs", "import parser from 'js-yaml';\nparser.safeLoad('b: 2');\n")
    assert "\n+parser.load('b: 2');\n" in fixed_with(rules, second)


@pytest.mark.slow
def test_a_renamed_keyword_reaches_other_paths_to_the_class_and_is_formatted(worker, tmp_path):
    def project(name, code):
        pins = "ruff==0.12.0\nurllib3=={}\n".format
        steps = ("uv pip install -r requirements.txt", "python app.py", "ruff format --check --line-length 41 .")
        files = {"requirements.txt": pins("1.26.20"), "app.py": code} | workflow(*steps)
        made = Project(tmp_path / name, Update(name="urllib3", old="1.26.20", new="2.2.3"), files)
        return made.bump({"requirements.txt": pins("2.2.3")})

    code = "import urllib3\n\nurllib3.Retry(method_whitelist=[])\n"
    rules = rules_from(project("first", code), {"app.py": code.replace("method_whitelist", "allowed_methods")})
    wrapped = 'from urllib3.util import Retry\n\nretry = Retry(\n    1, method_whitelist=["GET"]\n)\n'
    assert '\n+retry = Retry(1, allowed_methods=["GET"])\n' in fixed_with(rules, project("second", wrapped))
