"""Has test runners write down their results, however a project starts them, and reads those back."""

import shlex
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from activities.sandbox.files import delete_inside, read_inside, write_inside
from activities.sandbox.job import Job
from regreen.packages.results import Result
from regreen.verification.reports import JsonReport, read_json, read_junit, read_log

PROBES = Path(__file__).resolve().with_name("probes")
MAX_REPORT_BYTES = 100_000_000
_JUNIT_FILES = [f"{'*/' * depth}target/*-reports/TEST-*.xml" for depth in range(4)]


class Recorder:
    """For one run of the checks."""

    def __init__(self, job: Job, sites: Iterable[Path]) -> None:
        self._job = job
        self._folder = Path(tempfile.mkdtemp(prefix="reports-", dir=job.work))
        # PYTHONPATH alone would be lost to a command that sets its own. The name sorts before coverage's.
        for site in sites:
            with suppress(OSError):
                write_inside(job.work, site / "0regreen.pth", f"{PROBES}\nimport regreen_probe\n".encode())
        for stale in self._junit_files():
            with suppress(OSError):
                delete_inside(job.work, stale)

    @property
    def prologue(self) -> str:
        """Shell lines for the start of each step. They add to the step's own variables."""
        require = f'--require "{PROBES / "node_probe.cjs"}" '
        return (
            f"export REGREEN_REPORTS={shlex.quote(str(self._folder))}"
            f' PYTHONPATH="${{PYTHONPATH:+$PYTHONPATH:}}"{shlex.quote(str(PROBES))}'
            f' NODE_OPTIONS={shlex.quote(require)}"$NODE_OPTIONS" GOFLAGS="-v -count=1 $GOFLAGS"'
        )

    def read(self, log: str) -> JsonReport:
        """All reports as one, with the tests named as in any checkout."""
        reports = [read_json(content) for content in self._contents(sorted(self._folder.glob("*.json")))]
        tests = [test for report in reports for test in report.results()]
        tests += [test for content in self._contents(self._junit_files()) for test in read_junit(content)]
        return JsonReport(
            tests=[Result(self._portable(test.id), test.status) for test in tests or read_log(log)],
            imported={module: path for report in reports for module, path in report.imported.items()},
            altered=sorted({self._portable(name) for report in reports for name in report.altered}),
        )

    def _junit_files(self) -> list[Path]:
        return sorted(path for pattern in _JUNIT_FILES for path in self._job.repo.glob(pattern))

    def _contents(self, paths: Iterable[Path]) -> Iterator[bytes]:
        for path in paths:
            with suppress(OSError):
                yield read_inside(self._job.work, path, MAX_REPORT_BYTES)

    def _portable(self, test_id: str) -> str:
        return test_id.replace(f"{self._job.repo}/", "").replace(str(self._job.work), "")
