"""Files that CI rebuilds and compares. They can be of any size, so history holds only a hash of the patch with them."""

import hashlib
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from temporalio import activity

from activities.context import current_settings
from activities.faults import Refused
from activities.git.delivery import Push, make_commits, push
from activities.git.patches import BadPatch
from activities.project.workbench import Workbench, open_workbench
from regreen.guard.changes import FileChange
from regreen.guard.generated import generated_among, inspect_generated
from regreen.records.messages import Baseline, Case, Delivery, Generated, Verdict
from regreen.settings.worker import Settings
from regreen.values import Frozen
from regreen.verification.proof import is_no_worse
from regreen.verification.reports import CheckRun

KEPT_SECONDS = 24 * 60 * 60


class Rebuild(Frozen):
    case: Case
    generated: tuple[Generated, ...]
    delivery: Delivery


class RebuiltPush(Frozen):
    case: Case
    generated: tuple[Generated, ...]
    push: Push


def rewritten_by_run(bench: Workbench) -> list[FileChange]:
    try:
        return generated_among(bench.checkout.since_commit().changes())
    except BadPatch:  # the run left more behind than can be looked at
        return []


def check_regenerated(case: Case, baseline: Baseline, bench: Workbench, first: CheckRun) -> tuple[CheckRun, Verdict]:
    """Commits what a failed run rewrote, as a maintainer would, and runs the checks again."""
    if not first.failed_steps or is_no_worse(baseline, first) or not (changes := rewritten_by_run(bench)):
        return first, Verdict()
    paths = {change.path for change in changes}
    patch = bench.commit(paths)
    run = bench.check()
    if any(change.path in paths for change in rewritten_by_run(bench)):
        return first, Verdict()  # they come out differently every time
    findings = inspect_generated(changes, case.updates, bench.checkout.files())
    generated = Generated(recipe=bench.recipe, digest=_keep(bench.job.settings, patch))
    verdict = Verdict(violations=findings.violations, concerns=findings.concerns, generated=(generated,))
    return replace(run, altered=(*first.altered, *run.altered)), verdict


def with_generated(settings: Settings, patch: str, generated: Sequence[Generated]) -> str:
    """For the worker that has just made them."""
    return _kept_file(settings, generated[-1].digest).read_bytes().decode() if generated else patch


@activity.defn
def rebuild_and_commit(request: Rebuild) -> tuple[str, ...]:
    return make_commits(request.delivery.but(patch=_rebuilt(request.case, request.delivery.patch, request.generated)))


@activity.defn
def rebuild_and_push(request: RebuiltPush) -> str:
    """Only another worker than the one that made the commits has to rebuild once more."""
    delivery = request.push.delivery
    try:
        patch = with_generated(current_settings(), delivery.patch, request.generated)
    except FileNotFoundError:
        patch = _rebuilt(request.case, delivery.patch, request.generated)
    return push(request.push.but(delivery=delivery.but(patch=patch)))


def _rebuilt(case: Case, patch: str, by_job: Sequence[Generated]) -> str:
    for generated in by_job:
        with open_workbench(case, generated.recipe, patch=patch) as bench:
            bench.install_and_check()
            patch = bench.checkout.commit({change.path for change in rewritten_by_run(bench)})
        if _keep(current_settings(), patch) != generated.digest:
            raise Refused(
                f"Nothing was pushed, as {generated.recipe.origin} does not generate the same files twice. "
                "Regenerate them by hand."
            )
    return patch


def _keep(settings: Settings, patch: str) -> str:
    """Returns its hash."""
    digest = hashlib.sha256(patch.encode()).hexdigest()
    file = _kept_file(settings, digest)
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    for other in file.parent.iterdir():
        with suppress(FileNotFoundError):  # another repair was first
            if time.time() - other.stat().st_mtime > KEPT_SECONDS:
                other.unlink()
    part = file.with_suffix(f".{time.monotonic_ns()}")
    part.write_bytes(patch.encode())
    part.replace(file)
    return digest


def _kept_file(settings: Settings, digest: str) -> Path:
    return settings.cache_dir.resolve() / "generated" / digest
