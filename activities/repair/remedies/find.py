"""Fixes that need no model. A partial one is returned too, for the model to build on."""

from temporalio import activity

from activities.git.checkout import BadPatch
from activities.project.workbench import open_workbench
from activities.repair.remedies.codemods import apply_codemod
from activities.repair.remedies.companions import Companions
from activities.repair.remedies.edits import DependencyEdits
from activities.repair.remedies.node import NodePackages
from activities.repair.remedies.python import PythonPackages
from activities.sandbox.files import UnsafePath
from regreen.packages.files import is_lock_file, is_manifest
from regreen.records.messages import MAX_PATCH_BYTES, Baseline, Case, Remedy, Symptom
from regreen.remedy.blame import may_blame_another
from regreen.remedy.codemods import codemods_for
from regreen.remedy.formatters import fix_steps, updates_a_formatter
from regreen.remedy.locking import is_out_of_step
from regreen.text.wording import clip


@activity.defn
def find_remedy(symptom: Symptom) -> Remedy | None:
    """Verification regenerates what CI rebuilds and compares, so stale files need no patch."""
    baseline = symptom.problem.baseline
    is_stale = baseline.has_stale_files or any(job.baseline.has_stale_files for job in baseline.other_jobs)
    regenerating = Remedy(patch="", summary="Regenerated the files that CI rebuilds and compares.")
    return _patching(symptom) or (regenerating if is_stale else None)


def _patching(symptom: Symptom) -> Remedy | None:
    """With conflicts, an empty patch is a remedy too: the base's lock file may need no change."""
    case, baseline = symptom.problem.case, symptom.problem.baseline
    if not (_is_worth_a_look(case, symptom.failure) or codemods_for(case.suspects, baseline.versions)):
        return None
    with open_workbench(case, symptom.problem.recipe) as bench:
        edits = DependencyEdits(bench, case)
        try:
            done = _Remedies(edits, symptom.failure, baseline).run()
            patch = edits.patch()
        except (BadPatch, UnsafePath):  # the changes are far too large, or a manifest is a link to somewhere else
            return None
    if not done or not (patch or case.conflicts) or len(patch.encode()) > MAX_PATCH_BYTES:
        return None
    return Remedy(patch=patch, summary=clip(" ".join(done), 2_000))


def _is_worth_a_look(case: Case, failure: str) -> bool:
    if case.conflicts:
        return any(is_manifest(path) or is_lock_file(path) for path in case.conflicts)
    updated = {update.name for update in case.updates}
    is_stale = bool(case.stale_locks) or is_out_of_step(failure)
    return is_stale or may_blame_another(failure, updated) or updates_a_formatter(case.updates)


class _Remedies:
    """Failures come in layers, so each remedy looks at what the last one left."""

    def __init__(self, edits: DependencyEdits, failure: str, baseline: Baseline) -> None:
        self.edits = edits
        self.baseline = baseline
        self.failure = failure
        self.done: list[str] = []

    def run(self) -> list[str]:
        if self.edits.case.conflicts:
            self._settle_conflicts()
        elif self.edits.case.stale_locks or is_out_of_step(self.failure):
            self._regenerate_locks()
        self._raise_companions()
        has_rewritten = self._run_codemods()
        if has_rewritten:
            self._raise_companions()
        if has_rewritten or updates_a_formatter(self.edits.case.updates):
            self._run_formatters()
        return self.done

    def _settle_conflicts(self) -> None:
        edits, conflicts = self.edits, self.edits.case.conflicts
        merged = [path for path in conflicts if (is_manifest(path) or is_lock_file(path)) and edits.merge(path)]
        for scope in edits.scopes:
            locks = [lock.path for lock in edits.locks(scope) if lock.path in conflicts]
            if edits.relock(scope, edits.updated, only=locks):
                # No conflict markers are left in a lock file for the model to read.
                edits.write({path: edits.bench.checkout.read(path, "base") or "" for path in locks})
                merged = [path for path in merged if path not in locks]
        if merged:
            self.done.append(f"Merged the base's {', '.join(merged)} with the update.")
        self.failure = edits.failure() if len(merged) == len(conflicts) else ""

    def _regenerate_locks(self) -> None:
        edits = self.edits
        complaints = [edits.relock(scope, edits.updated) for scope in edits.scopes]
        if regenerated := list(edits.diffs()):
            self.done.append(f"Regenerated {', '.join(regenerated)} to match the manifest.")
        self.failure = next(filter(None, complaints), "") or (edits.failure() if regenerated else "")

    def _raise_companions(self) -> None:
        edits = self.edits
        updated = {update.name for update in edits.case.updates}
        for scope in edits.scopes:
            if scope.ecosystem in ("python", "node") and may_blame_another(self.failure, updated):
                packages = PythonPackages(edits, scope) if scope.ecosystem == "python" else NodePackages(edits, scope)
                if result := Companions(edits, packages).raise_for(self.failure):
                    raised, self.failure = result
                    names = ", ".join(map(str, raised))
                    self.done.append(
                        f"Raised what the update needs: {names}."
                        if raised
                        else "Made the manifests agree with the update."
                    )

    def _run_codemods(self) -> bool:
        """Once one has run, so do the later ones: an update can pass several releases, whose breaks no test reaches."""
        has_rewritten = False
        for codemod, version in codemods_for(self.edits.case.suspects, self.baseline.versions) if self.failure else ():
            if (left := apply_codemod(self.edits, codemod, version, self.baseline, self.failure)) is not None:
                self.failure, has_rewritten = left, True
                self.done.append(f"Applied {codemod.name}.")
        return has_rewritten

    def _run_formatters(self) -> None:
        edits = self.edits
        if not self.failure:
            return
        steps = fix_steps(edits.bench.recipe.check, edits.tree)
        if not steps or not edits.bench.install().ok:
            return
        for step in steps:
            before = edits.diffs()
            edits.bench.run(step.command, directory=step.directory)  # a linter fails if any finding is left
            changed = [
                path for path, diff in edits.diffs().items() if path in edits.tree.paths and diff != before.get(path)
            ]
            if changed:
                edits.keep(changed)
                self.done.append(f"Ran `{step.command}`.")
