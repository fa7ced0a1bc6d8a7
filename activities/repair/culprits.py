"""Searches a red group for its culprits. Each run takes some members back, and is judged in a fresh checkout."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import structlog

from activities.context import current_settings
from activities.faults import CannotRun
from activities.git.checkout import BadPatch
from activities.project.workbench import open_workbench
from activities.repair.generated import with_generated
from activities.repair.releases import check_releases
from activities.repair.remedies.edits import DependencyEdits
from activities.repair.verify import judge_run
from activities.sandbox.files import UnsafePath
from regreen.brief.failure import error_lines
from regreen.guard.findings import Findings
from regreen.packages.files import is_lock_file
from regreen.packages.interface import package_key
from regreen.packages.updates import Update
from regreen.records.messages import MAX_PATCH_BYTES, Case, Problem, TestJob, Trial, Verdict
from regreen.remedy.culprits import Family, SearchLimit, families, find_culprits, majors_last, named_in
from regreen.remedy.locking import is_out_of_step
from regreen.remedy.reverting import versions_before, without_updates
from regreen.repair.trials import REST_OF_GROUP
from regreen.text.wording import listing
from regreen.verification.proof import combine, with_job

log = structlog.get_logger()

MAX_SECONDS = 30 * 60


def search_group(problem: Problem, failure: str) -> tuple[tuple[str, ...], Trial | None]:
    """The culprits' names, and the proven patch that leaves the rest of the group, if there is any."""
    case = problem.case
    is_group = len({package_key(update.name) for update in case.updates}) > 1
    if not (case.seeks_culprits and is_group) or case.conflicts:
        return (), None
    members, is_stale = majors_last(families(case.updates)), bool(case.stale_locks) or is_out_of_step(failure)
    with suppress(BadPatch, UnsafePath, CannotRun), open_workbench(case, problem.recipe) as bench:
        subsets = _Subsets(problem, DependencyEdits(bench, case), has_stale_locks=is_stale)
        if is_stale:  # which hides whether any member breaks anything
            if (regenerated := subsets.try_out(frozenset(members))).passed:
                return (), None
            failure = regenerated.failure
        named = named_in(members, "\n".join(error_lines(failure)), failure)
        blamed = find_culprits(members, named, subsets.passes)
        rest = frozenset(members).difference(blamed)
        names = {update.name for family in blamed for update in family}
        return tuple(sorted(names)), subsets.proven.get(rest) if rest else None
    return (), None


class _Subsets:
    def __init__(self, problem: Problem, edits: DependencyEdits, *, has_stale_locks: bool) -> None:
        self.problem, self.edits, self._has_stale_locks = problem, edits, has_stale_locks
        self.proven: dict[frozenset[Family], Trial] = {}
        self._deadline = time.monotonic() + MAX_SECONDS
        changed = [path for path in problem.case.changed_files if path in edits.tree.paths]
        self._whole_group = edits.files([*changed, *(path for scope in edits.scopes for path in scope.paths)])
        self._base = {path: text for path in changed if (text := edits.bench.checkout.read(path, "base"))}

    def passes(self, members: frozenset[Family]) -> bool:
        if time.monotonic() > self._deadline:
            raise SearchLimit
        return self.try_out(members).passed

    def try_out(self, members: frozenset[Family]) -> Verdict:
        case = self.problem.case
        kept = [update for update in case.updates if any(update in family for family in members)]
        left_out = [update for update in case.updates if update not in kept]
        if complaint := self._take_back(left_out, kept):
            return Verdict(failure=complaint)
        if not (patch := self.edits.patch()):
            return Verdict(failure="Nothing could be changed.")
        verdict = self._judge(case.but(updates=tuple(kept)), patch)
        log.info("part of a group run", kept=len(kept), left_out=len(left_out), passed=verdict.passed)
        if verdict.passed and len(patch.encode()) <= MAX_PATCH_BYTES:
            change = f"Took back {listing(map(str, left_out), 10, str)}."
            self.proven[members] = Trial(author=REST_OF_GROUP, patch=patch, change=change, verdict=verdict)
        return verdict

    def _take_back(self, left_out: Sequence[Update], kept: Sequence[Update]) -> str:
        """Starts from the whole group, so whatever the rest bring with them stays. Returns a tool's complaint."""
        edits = self.edits
        edits.write(self._whole_group)
        locks = {lock.path: (scope, lock) for scope in edits.scopes for lock in edits.locks(scope)}
        for path, base in self._base.items():
            if path not in locks and not is_lock_file(path):
                edits.write({path: without_updates(path, base, self._whole_group[path], left_out, kept)})
        yet_to_lock = kept if self._has_stale_locks else ()
        new = {update.name: edits.updated[update.name] for update in yet_to_lock if update.name in edits.updated}
        for path, (scope, lock) in locks.items():
            if path in self._base or self._has_stale_locks:
                old = versions_before(replace(lock, text=self._base.get(path, lock.text)), left_out)
                if complaint := edits.relock(scope, new | old, only=[path]):
                    return complaint
        return ""

    def _judge(self, case: Case, patch: str) -> Verdict:
        """By the gates that a run decides. The guard would take any such patch for undoing the update."""
        changes = [change for change in self.edits.bench.checkout.changes() if change.path in self._whole_group]
        verdict = check_releases(self.problem.case, changes, base=self._base)
        first = TestJob(recipe=self.problem.recipe, baseline=self.problem.baseline)
        for job in (first, *first.baseline.other_jobs):
            if verdict.passed:
                whole = with_generated(current_settings(), patch, verdict.generated)
                with open_workbench(case, job.recipe, patch=whole) as bench:
                    judged = judge_run(case, job.baseline, bench, changes, Findings())
                verdict = combine(verdict, judged) if job is first else with_job(verdict, judged, job.recipe)
        return verdict
