"""Which news is worth an alert, and how a batch of alerts reads."""

import hashlib
import re
from collections.abc import Sequence
from datetime import timedelta

from regreen.fleet.overview import Need, need_of
from regreen.records.alerts import Alert
from regreen.records.messages import RepairResult
from regreen.text.chat import plain
from regreen.text.wording import shorten
from regreen.triage.report import TriageReport

MAX_IN_A_MESSAGE = 20
_MAX_REASON_CHARS = 400
_LONGER_THAN_ANY_INTERVAL = timedelta(hours=26)
_HEADLINES = {Need.APPROVAL: "Fix to approve", Need.REVIEW: "Fix to review", Need.HANDED_OVER: "Not repaired"}


def about_repair(result: RepairResult, update: str) -> list[Alert]:
    """Once for an update, however often a rebase or a timer starts its repair again."""
    need, pull = need_of(result), f"{result.repo}#{result.number}"
    if need is None or result.dry_run:
        return []
    patch = result.patch_id if need == Need.APPROVAL else ""
    return [_alert(f"{_HEADLINES[need]}: {pull}", result.reason, result.url, key=f"{need} {pull} {update} {patch}")]


def about_broken_bases(report: TriageReport) -> list[Alert]:
    return [
        _alert(
            f"Merging has stopped after {report.repo}#{stop.number}",
            stop.reason,
            stop.url,
            key=f"{Need.BROKEN_BASE} {report.repo}#{stop.number}",
        ).but(is_urgent=True)
        for stop in report.stops
        if stop.needs_person and not report.dry_run
    ]


def about_failure(target: str, problem: str, *, may_pass: bool) -> Alert:
    """An expired token stops a thousand repositories for one cause, and the first of them speaks for all."""
    cause = "" if may_pass else re.sub(r"\d+", "", problem.lower().replace(target.lower(), ""))
    alert = _alert(
        f"Regreen has stopped working on {target}, and on any others with this cause", problem, "", key=cause
    )
    return alert.but(is_urgent=True, may_pass=may_pass, remembered_for=_LONGER_THAN_ANY_INTERVAL)


def _alert(headline: str, reason: str, url: str, *, key: str) -> Alert:
    digest = hashlib.sha256(key.lower().encode(errors="replace")).hexdigest()[:16]
    return Alert(key=digest, headline=headline, reason=shorten(reason, _MAX_REASON_CHARS), url=url)


def message_of(owner: str, alerts: Sequence[Alert]) -> tuple[str, str]:
    """Its title and its body."""
    shown = sorted(alerts, key=lambda alert: not alert.is_urgent)[:MAX_IN_A_MESSAGE]
    parts = ["\n".join(filter(None, (alert.headline, plain(alert.reason), alert.url))) for alert in shown]
    more = f"And {len(alerts) - len(shown):,} more. " if alerts[len(shown) :] else ""
    needs = "1 thing needs" if len(alerts) == 1 else f"{len(alerts):,} things need"
    return f"Regreen: {needs} a person in {owner}", "\n\n".join([*parts, f"{more}See: regreen status {owner}"])
