"""Why checks failed: a digest of an Actions job's log, or of what any other CI reported."""

import io
from collections.abc import Callable, Iterator
from itertools import islice
from typing import cast

import requests
import urllib3
from temporalio import activity

from activities.context import current_settings
from activities.faults import Refused
from activities.github.client import GitHub, connect
from activities.github.transport import Unavailable, attempt_number
from activities.github.workflow_files import read_default_workflows
from regreen.digest.cleaning import lines_of
from regreen.digest.log import digest, digest_text
from regreen.records.messages import CiFailure
from regreen.text.redaction import redact
from regreen.triage.failure_kinds import kind_of_failure
from regreen.triage.snapshot import Check
from regreen.triage.withheld import what_to_configure
from regreen.triage.workflow_jobs import jobs_behind
from regreen.values import Frozen

MAX_FAILURES = 30
MAX_DIGESTS = 3
MAX_LOG_CHARS = 200_000_000
_MAX_ANNOTATIONS = 50
_TRIES_FOR_A_LOG = 3
_LINES_OF_SET_UP = 200


class FailedChecks(Frozen):
    repo: str
    checks: tuple[Check, ...]


@activity.defn
def fetch_logs(failed: FailedChecks) -> tuple[CiFailure, ...]:
    """Only digests leave here: a whole log never enters a workflow's history."""
    checks = _distinct_first(failed.checks)[:MAX_FAILURES]
    with connect(failed.repo) as github:
        digests = [redact(_digest_of(github, check), current_settings().secrets()) for check in checks[:MAX_DIGESTS]]
        advice = what_to_configure(digests) and what_to_configure(digests, _secrets_of(github, checks))
    digests += [""] * (len(checks) - len(digests))
    return tuple(
        CiFailure(name=check.name, workflow=check.workflow, digest=text, advice=advice, kind=kind_of_failure(text))
        for check, text in zip(checks, digests, strict=True)
    )


def _secrets_of(github: GitHub, checks: list[Check]) -> list[str]:
    files = read_default_workflows(github)
    return [name for check in checks for job in jobs_behind(check, files) for name in job.secrets]


def _distinct_first(checks: tuple[Check, ...]) -> list[Check]:
    """The legs of one matrix tend to fail alike, so each job gets a turn before any gets a second."""
    jobs = [(check.workflow, check.name.partition(" (")[0]) for check in checks]
    return [checks[at] for at in sorted(range(len(checks)), key=lambda at: jobs[:at].count(jobs[at]))]


def _digest_of(github: GitHub, check: Check) -> str:
    if not check.id:
        return digest_text(check.description)
    try:
        return (_job_log(github, check, digest) if check.run_id else "") or _reported(github, check)
    except (Unavailable, Refused) as error:
        # The failure is reproduced anyway, so a log is not worth a long wait.
        if isinstance(error, Unavailable) and attempt_number() < _TRIES_FOR_A_LOG:
            raise
        return f"(The log of this check could not be read: {error})"


def start_of_log(github: GitHub, check: Check) -> str:
    """What the runner says as it sets a job up. Empty if that cannot be had."""
    try:
        return _job_log(github, check, lambda lines: "\n".join(map(str.rstrip, islice(lines, _LINES_OF_SET_UP))))
    except Unavailable:
        return ""


def _job_log(github: GitHub, check: Check, read: Callable[[Iterator[str]], str]) -> str:
    """Empty when the log has expired."""
    reply = github.request("GET", f"/repos/{github.target}/actions/jobs/{check.id}/logs")
    if reply.status != 302:
        return ""
    try:
        # The link is on another host, which must get no credential, not even one from .netrc.
        with requests.get(reply.headers["location"], stream=True, timeout=60, auth=lambda bare: bare) as download:
            download.raise_for_status()
            download.raw.decode_content, download.raw.auto_close = True, False
            return read(_bounded(lines_of(io.BufferedReader(cast(io.RawIOBase, download.raw)))))
    except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
        # The link is itself a credential, and these errors quote it.
        raise Unavailable(f"The download failed ({type(error).__name__}).") from None


def _bounded(lines: Iterator[str]) -> Iterator[str]:
    room = MAX_LOG_CHARS
    while room > 0 and (line := next(lines, "")):
        room -= len(line)
        yield line


def _reported(github: GitHub, check: Check) -> str:
    path = f"/repos/{github.target}/check-runs/{check.id}"
    output = github.rest("GET", path)["output"]
    annotations = islice(github.pages(f"{path}/annotations"), _MAX_ANNOTATIONS if output["annotations_count"] else 0)
    located = [
        f"{note['path']}:{note['start_line']}: {note['annotation_level']}: {note['message']}" for note in annotations
    ]
    return digest_text("\n".join(filter(None, [output["title"], output["summary"], *located, output["text"]])))
