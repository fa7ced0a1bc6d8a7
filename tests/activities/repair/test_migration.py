"""What an update removed is asked of the two installed versions."""

import pytest

from regreen.packages.updates import Update
from regreen.records.messages import ApiName
from tests.support.projects import FIXED_APP_PY, Project, python_project, workflow

UNTESTED = """\
import itsdangerous


def token():
    return itsdangerous.TimedJSONWebSignatureSerializer("key"), itsdangerous.Signer("key", salt="a")


def always_broken():
    return itsdangerous.never_existed
"""


def test_a_use_that_no_test_reaches_must_be_migrated_too(worker, tmp_path):
    project = python_project(tmp_path / "project", files={"tokens.py": UNTESTED})
    removed = {name.name for name in project.reproduce().baseline.removed}
    assert removed == {"itsdangerous.json", "itsdangerous.TimedJSONWebSignatureSerializer"}

    verdict = project.verify({"app.py": FIXED_APP_PY})
    assert "tokens.py:5: `itsdangerous.TimedJSONWebSignatureSerializer`" in verdict.failure
    assert not verdict.violations
    assert project.verify({"app.py": FIXED_APP_PY, "tokens.py": UNTESTED.replace("JSONWebSignature", "")}).passed


@pytest.mark.slow
def test_a_keyword_that_a_base_class_no_longer_takes_is_removed(worker, tmp_path):
    files = {
        "requirements.txt": "marshmallow==3.26.1\n",
        "app.py": "from marshmallow import fields\n\ncount = fields.Int(missing=1, strict=True, allow_none=True)\n",
    } | workflow("uv pip install -r requirements.txt", "python app.py")
    project = Project(tmp_path / "project", Update(name="marshmallow", old="3.26.1", new="4.0.0"), files)
    found = project.bump({"requirements.txt": "marshmallow==4.0.0\n"}).reproduce()
    assert found.baseline.removed == (ApiName(name="marshmallow.fields.Int", keyword="missing"),)


@pytest.mark.slow
def test_an_export_that_now_only_throws_is_removed(worker, tmp_path):
    manifest = '{"scripts": {"test": "node app.js"}, "dependencies": {"js-yaml": "VERSION"}}'
    files = {
        "package.json": manifest.replace("VERSION", "3.14.1"),
        "app.js": "const yaml = require('js-yaml');\nyaml.dump(yaml.safeLoad('a: 1'));\n",
    } | workflow("npm install", "npm test")
    project = Project(tmp_path / "project", Update(name="js-yaml", old="3.14.1", new="4.1.0"), files)
    found = project.bump({"package.json": manifest.replace("VERSION", "4.1.0")}).reproduce()
    assert found.baseline.removed == (ApiName(name="safeLoad", module="js-yaml"),)
