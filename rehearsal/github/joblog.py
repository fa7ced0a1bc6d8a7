"""A job's log, in the format of GitHub Actions, and the other host that serves it."""

import secrets
from collections.abc import Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from rehearsal.github.state import DEPENDABOT, Actor, now
from rehearsal.http_server import HttpReply, HttpRequest, Server


class StepResult(NamedTuple):
    script: str
    output: str
    exit_code: int


def job_log(job: str, actor: Actor, steps: Iterable[StepResult], default_token: str = "read") -> str:
    """It takes no account of a workflow's own `permissions`."""
    lines = [
        "Current runner version: '2.333.1'",
        "##[group]GITHUB_TOKEN Permissions",
        f"Contents: {'read' if actor == DEPENDABOT else default_token}",
        "Metadata: read",
        "##[endgroup]",
        f"Secret source: {'Dependabot' if actor == DEPENDABOT else 'Actions'}",
        f"Complete job name: {job}",
    ]
    for step in steps:
        script = step.script.strip().splitlines() or [""]
        lines += [f"##[group]Run {script[0]}", *(f"\x1b[36;1m{line}\x1b[0m" for line in script)]
        lines += ["shell: /usr/bin/bash -e {0}", "##[endgroup]", *step.output.splitlines()]
        if step.exit_code:
            lines.append(f"##[error]Process completed with exit code {step.exit_code}.")
    lines += ["Post job cleanup.", "[command]/usr/bin/git version", "Cleaning up orphan processes"]
    stamp = f"{now():%Y-%m-%dT%H:%M:%S.%f}0Z"
    return "\ufeff" + "".join(f"{stamp} {line}\n" for line in lines)


class LogHost(Server):
    """A link is itself the credential, and a request that brings another is refused."""

    def __init__(self) -> None:
        super().__init__(self._download)
        self.link_lifetime = timedelta(minutes=1)
        self._links: dict[str, tuple[str, datetime]] = {}

    def link_to(self, log: str) -> str:
        signature = secrets.token_urlsafe(32)
        self._links[signature] = (log, now() + self.link_lifetime)
        return f"{self.url}/job-logs.txt?sig={signature}"

    def _download(self, request: HttpRequest) -> HttpReply:
        log, expires = self._links.get(request.query.get("sig", ""), ("", now()))
        if "authorization" in request.headers or expires <= now():
            return HttpReply(403, b"<Error><Code>AuthenticationFailed</Code></Error>")
        return HttpReply(200, log.encode())
