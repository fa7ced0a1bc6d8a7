"""One breaking change in many repositories: `./run benchmark reuse [REPOSITORIES]`.

marshmallow 4 removed the `missing` keyword of fields. The packages, the sandbox and the gates are real. The model is
scripted to give each repository's right fix, so what is measured is how many repositories ask it.
"""

import argparse
import asyncio
import time
from itertools import cycle, islice

from activities.settings.loading import LocalSettings
from commands.runtime.rehearsal import Rehearsal, rehearsing
from commands.terminal.logs import configure_logging
from commands.terminal.output import say
from rehearsal.replies import finish, write
from rehearsal.stand_ins import StandIns, open_stand_ins

MOST_PAID = 2
_WORKFLOW = """\
name: CI
on: [push, pull_request]
permissions: {contents: read}
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - run: uv pip install -r requirements.txt
      - run: python -m unittest
"""
_TEST = """\
import unittest

import app


class AppTest(unittest.TestCase):
    def test_the_default(self):
        self.assertEqual(app.Order().load({}), {"value": DEFAULT})
"""
# The lengths of these three lists have no factor in common, so no two of the first 385 repositories are alike.
_IMPORTS = (
    ("from marshmallow import fields", "fields.KIND"),
    ("from marshmallow.fields import KIND", "KIND"),
    ("import marshmallow as ma", "ma.fields.KIND"),
    ("import marshmallow.fields", "marshmallow.fields.KIND"),
    ("from marshmallow import fields as f", "f.KIND"),
    ("from marshmallow.fields import KIND as Column", "Column"),
    ("from marshmallow.fields import *", "KIND"),
    ("from marshmallow import fields\n\nColumn = fields.KIND", "Column"),
    ("from marshmallow import fields\n\n\nclass Column(fields.KIND):\n    pass", "Column"),
    ("from compat import fields", "fields.KIND"),
    ("import marshmallow.fields as columns", "columns.KIND"),
)
_KINDS = (
    *(("String", '"EUR"'), ("Integer", "1"), ("Boolean", "True"), ("Float", "0.5")),
    *(("Dict", "{}"), ("Email", "None"), ("Str", '"missing"')),
)
_LAYOUTS = (
    "class Order(Schema):\n    value = FIELD(KEY=DEFAULT)\n",
    "class Order(Schema):\n    value = FIELD(\n        allow_none=True,\n        KEY=DEFAULT,  # if missing\n    )\n",
    "def pick(missing):\n    return missing\n\n\nclass Order(Schema):\n    value = FIELD(KEY=pick(missing=DEFAULT))\n",
    'Order = Schema.from_dict({"value": FIELD(metadata=dict(missing="é"), KEY=lambda: DEFAULT)})\n',
    "def untested():\n    return FIELD(KEY=None)\n\n\nclass Order(Schema):\n    value = FIELD(KEY=DEFAULT)\n",
)


def _add_repositories(stand_ins: StandIns, count: int) -> dict[str, str]:
    """Returns the right fix of each."""
    fixes = {}
    ways = islice(zip(cycle(_IMPORTS), cycle(_KINDS), cycle(_LAYOUTS)), count)
    for number, ((imports, field), (kind, default), layout) in enumerate(ways, 1):
        app = f"from marshmallow import Schema\n{imports}\n\n\n{layout}".replace("FIELD", field)
        app, name = app.replace("KIND", kind).replace("DEFAULT", default), f"fleet/service-{number}"
        contents = {
            ".github/workflows/ci.yml": _WORKFLOW,
            "requirements.txt": "marshmallow==3.26.1\n",
            "compat.py": "from marshmallow import fields\n",
            "app.py": app.replace("KEY", "missing"),
            "test_app.py": _TEST.replace("DEFAULT", default),
        }
        pull = {
            "title": "Bump marshmallow from 3.26.1 to 4.0.0",
            "changes": {"requirements.txt": "marshmallow==4.0.0\n"},
            "checks": [{"name": "test", "conclusion": "failure"}],
            "mergeable": "COMPUTED",
        }
        stand_ins.github.add(name, contents=contents, pull=[pull])
        fixes[name] = app.replace("KEY", "load_default")
        stand_ins.gemini.script(name, attempts=[[write("app.py", fixes[name]) + finish()]])
    return fixes


async def _measure(rehearsal: Rehearsal, fixes: dict[str, str]) -> bool:
    started = time.monotonic()
    await rehearsal.scan()
    rows = rehearsal.totals().pulls
    is_right = [pull.repo.read("app.py", pull.head) == fixes[pull.repo.name] for pull in rehearsal.pulls]
    paid = [row.repo for row in rows if row.model_calls]
    for row in (row for row, right in zip(rows, is_right, strict=True) if not right):
        say(f"{row.repo} has not the right fix. {row.reason}")
    say(f"Repositories, all red at once:  {len(rows)}")
    say(f"Pushed exactly the right fix:   {sum(is_right)}")
    say(f"Fixed by reuse:                 {sum(result.is_reused for result in rehearsal.results.values())}")
    say(f"Used the (scripted) model:      {len(paid)}, of at most {MOST_PAID}: {', '.join(paid)}")
    say(f"Seconds:                        {time.monotonic() - started:.0f}")
    return all(is_right) and len(paid) <= MOST_PAID


async def _benchmark(count: int) -> int:
    with open_stand_ins(LocalSettings()) as stand_ins:
        stand_ins.set_policy(settle_time="0")
        fixes = _add_repositories(stand_ins, count)
        async with rehearsing(stand_ins) as rehearsal:
            return 0 if await _measure(rehearsal, fixes) else 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="./run benchmark reuse")
    parser.add_argument("repositories", type=int, nargs="?", default=50)
    configure_logging("warning")
    raise SystemExit(asyncio.run(_benchmark(parser.parse_args().repositories)))
