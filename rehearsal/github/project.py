"""The files of a scenario's repository: a project whose tests pass with nothing installed, and a line for each update.

Every pull request edits a line of its own, so that merging one never makes another conflict by accident.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable

from rehearsal.github.version_lines import WORKFLOWS, Side, place, with_places
from rehearsal.scenario import PullSpec, RepoSpec

TEST_COMMAND = "python3 -m unittest -v"
_TEST = """\
import unittest


class ArithmeticTest(unittest.TestCase):
    def test_sum(self):
        self.assertEqual(sum([1, 2]), 3)
"""


def starting_files(spec: RepoSpec) -> dict[str, str]:
    """The base branch before any update."""
    has_workflow = any(path.startswith(WORKFLOWS) for path in spec.contents)
    files = ({} if has_workflow else {"test_project.py": _TEST} | _workflows(spec)) | spec.contents
    places: dict[str, list[str]] = defaultdict(list)
    for number, pull in enumerate(spec.pull, start=1):
        for path in () if pull.changes else pull.files:
            places[path].append(place(path, number, pull, "before"))
    return files | {path: with_places(path, files.get(path, ""), lines) for path, lines in places.items()}


def bumped(files: dict[str, str], number: int, pull: PullSpec, side: Side) -> dict[str, str]:
    """The files that a pull request touches, with its own line at another version."""
    return {
        path: files[path].replace(place(path, number, pull, "before"), place(path, number, pull, side))
        for path in pull.files
    }


def _workflows(spec: RepoSpec) -> dict[str, str]:
    """One job for each check that the scenario names, so that a repair finds the job that failed."""
    jobs: dict[str, dict[str, None]] = defaultdict(dict, CI={"test": None})
    for check in (*spec.base_checks, *(check for pull in spec.pull for check in pull.checks)):
        jobs[check.workflow][check.name] = None
    for run in (run for pull in spec.pull for run in pull.stalled_runs):
        jobs[run.workflow]["test"] = None
    return {workflow_path(name): _workflow(name, names) for name, names in jobs.items()}


def _workflow(name: str, jobs: Iterable[str]) -> str:
    steps = f"    runs-on: ubuntu-latest\n    steps:\n      - uses: actions/checkout@v4\n      - run: {TEST_COMMAND}\n"
    listed = "".join(f"  job-{index}:\n    name: {json.dumps(job)}\n{steps}" for index, job in enumerate(jobs, start=1))
    return f"name: {json.dumps(name)}\non: [push, pull_request]\njobs:\n{listed}"


def slug(text: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", text.lower()))[:60]


def workflow_path(name: str) -> str:
    return f"{WORKFLOWS}{slug(name) or 'workflow'}.yml"
