"""An update that breaks only code for Windows. The stand-in's CI really runs both jobs on each push."""

from rehearsal.replies import finish, write
from tests.support.broken_update import FILES, WORKFLOW, add_broken_update

WINDOWS_JOB = """\
  windows:
    runs-on: windows-latest
    steps:
      - run: uv pip install -r requirements.txt
      - run: python -m unittest
"""
APP = """\
import json
import os

import itsdangerous


def dump(value):
    if os.environ.get("OS") == "Windows_NT":
        return itsdangerous.json.dumps(value).strip()
    return json.dumps(value)
"""
FIXED_APP = APP.replace("import itsdangerous\n\n", "").replace("itsdangerous.json", "json")
LOG = r"""ERROR: test_dump (test_app.AppTest.test_dump)
Traceback (most recent call last):
  File "D:\a\api\api\app.py", line 9, in dump
    return itsdangerous.json.dumps(value).strip()
AttributeError: module 'itsdangerous' has no attribute 'json'
"""


def add_update_broken_on_windows(stand_ins):
    contents = FILES | {".github/workflows/ci.yml": WORKFLOW + WINDOWS_JOB, "app.py": APP}
    checks = [{"name": "test", "conclusion": "success"}, {"name": "windows", "conclusion": "failure", "log": LOG}]
    pull = add_broken_update(stand_ins, contents=contents, pull={"checks": checks})
    pull.repo.spec = pull.repo.spec.but(ci="run")
    return pull


def right_on_windows():
    return [write("app.py", FIXED_APP) + finish("itsdangerous 2.1 dropped `json`.", "Use the standard library.")]


def wrong_on_windows():
    """Nothing that runs on Linux can tell."""
    return [write("app.py", FIXED_APP.replace(".strip()", ".trim()")) + finish("`json` is gone.", "Use the usual one.")]
