"""A tiny project that a real update breaks, and what a scripted model can do to it."""

from regreen.records.ledger import read_comment
from rehearsal.replies import finish, write

REPO = "acme/api"
TITLE = "Bump itsdangerous from 2.0.1 to 2.1.2"
WORKFLOW = """\
name: CI
on: [push, pull_request]
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - run: uv pip install -r requirements.txt
      - run: python -m unittest
"""
# itsdangerous 2.1 no longer exports `json`.
APP = "import itsdangerous\n\n\ndef dump(value):\n    return itsdangerous.json.dumps(value)\n"
FIXED_APP = "import json\n\n\ndef dump(value):\n    return json.dumps(value)\n"
TEST = """\
import unittest

import app


class AppTest(unittest.TestCase):
    def test_dump(self):
        self.assertEqual(app.dump([1]), "[1]")
"""
FILES = {
    ".github/workflows/ci.yml": WORKFLOW,
    "requirements.txt": "itsdangerous==2.0.1\n",
    "app.py": APP,
    "test_app.py": TEST,
}
WITH_A_SECRET = FILES | {".github/workflows/ci.yml": WORKFLOW + "        env: {KEY: '${{ secrets.DEPLOY_KEY }}'}\n"}
UPDATE = {"requirements.txt": "itsdangerous==2.1.2\n"}
RED = [{"name": "test", "conclusion": "failure", "log": "AttributeError: no attribute 'json'"}]


def right(remark=""):
    """An attempt of one turn. A remark makes its patch differ from another's."""
    content = FIXED_APP + (f"\n\n# {remark}\n" if remark else "")
    return [write("app.py", content) + finish("itsdangerous 2.1 dropped `json`.", "Use the standard library.")]


def wrong(name="simplejson"):
    """An attempt of two turns: `finish` sends it back, and it insists."""
    return [write("app.py", APP.replace(".json.", f".{name}.")) + finish("It was renamed.", f"Use `{name}`.")]


def add_broken_update(stand_ins, name=REPO, *, pull=None, **keys):
    """The update's check is red. CI is green on any later push, unless `ci` says otherwise."""
    spec = {"title": TITLE, "changes": UPDATE, "checks": RED, "mergeable": "COMPUTED", **(pull or {})}
    return stand_ins.github.add(name, **{"contents": FILES, "pull": [spec], **keys}).pulls[1]


def add_broken_group(stand_ins, files=FILES):
    """The same update, between two that break nothing."""
    pins = "idna=={}\nitsdangerous=={}\nsix=={}\n".format
    pull = {
        "title": "Bump the python group with 3 updates",
        "changes": {"requirements.txt": pins("3.10", "2.1.2", "1.17.0")},
    }
    steps = {"idna": "3.7 to 3.10", "itsdangerous": "2.0.1 to 2.1.2", "six": "1.16.0 to 1.17.0"}
    pull["body"] = "\n".join(f"Updates `{name}` from {step}" for name, step in steps.items())
    return add_broken_update(
        stand_ins, pull=pull, contents=files | {"requirements.txt": pins("3.7", "2.0.1", "1.16.0")}
    )


def ledger_of(pull):
    """There is never more than one comment, which this checks too."""
    [comment] = pull.comments
    return read_comment(comment.body)


def attempts_recorded(pull):
    return sum(budget.attempts for budget in ledger_of(pull).budgets.values())
