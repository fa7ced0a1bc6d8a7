"""Where remedies are tried: a workbench, and the edits made to its manifests and lock files."""

import shlex
from collections.abc import Collection, Iterable
from datetime import UTC, datetime

from activities.git.commands import GitError
from activities.project.workbench import Workbench
from activities.repair.releases import check_releases
from activities.sandbox.files import text_inside, write_inside
from regreen.packages.ecosystems import lock_format
from regreen.packages.files import is_lock_file
from regreen.packages.interface import Lock, Versions
from regreen.packages.python import compile_command
from regreen.packages.ranges import exact_version
from regreen.packages.tree import Tree, join
from regreen.records.messages import Case
from regreen.remedy import locking
from regreen.remedy.editing import held_at, merge_manifest
from regreen.remedy.scope import Scope, scopes_of
from regreen.text.patches import split_by_file

Files = dict[str, str]


class DependencyEdits:
    def __init__(self, bench: Workbench, case: Case) -> None:
        self.bench = bench
        self.case = case
        self.tree = Tree(frozenset(bench.checkout.files()), self.read)
        self.scopes = scopes_of(self.tree, (*case.changed_files, *case.conflicts))
        self.updated = {update.name: version for update in case.updates if (version := exact_version(update.new))}
        self.install_script = "\n".join(step.command for step in bench.recipe.install)
        self._kept: set[str] = set()  # installs and tests change other files, which are no part of a fix

    def read(self, path: str) -> str:
        """Written back, the text gives the same bytes."""
        return text_inside(self.bench.job.repo, path, "utf-8", "surrogateescape")

    def write(self, files: Files) -> None:
        for path, text in files.items():
            if text != self.read(path):
                write_inside(self.bench.job.repo, path, text.encode(errors="surrogateescape"))
        self.keep(files)

    def files(self, paths: Iterable[str]) -> Files:
        return {path: self.read(path) for path in paths}

    def keep(self, paths: Iterable[str]) -> None:
        self._kept.update(paths)

    def diffs(self) -> dict[str, str]:
        return split_by_file(self.bench.checkout.patch())

    def patch(self) -> str:
        return "".join(diff for path, diff in self.diffs().items() if path in self._kept)

    def ask(self, command: str, directory: str) -> str:
        """What a command prints, whole; empty if it fails."""
        job = self.bench.job
        ran = self.bench.run(f"({command}) >{shlex.quote(str(job.tmp / 'answer'))}", directory=directory)
        return text_inside(job.tmp, "answer") if ran.ok else ""

    def failure(self) -> str:
        """The log of the install and the checks as things now stand; empty if they pass."""
        if objection := self.release_objection():
            return objection
        run = self.bench.install_and_check()
        return "" if run.ok else run.log or run.failure or "The checks failed."

    def release_objection(self) -> str:
        """Why the versions that the edits choose may not be installed, if that is so."""
        changes = [change for change in self.bench.checkout.changes() if change.path in self._kept]
        return " ".join(check_releases(self.case, changes).violations)

    def locks(self, scope: Scope) -> list[Lock]:
        return locking.locks_among(self.tree, scope.paths)

    def manifests(self, scope: Scope) -> Files:
        """The files that people edit."""
        generated = {lock.path for lock in self.locks(scope)}
        return self.files(path for path in scope.paths if path not in generated)

    def merge(self, path: str) -> bool:
        """Settles a conflict in a manifest, or leaves a lock file as its tool can best take it up."""
        source = self.case.source
        try:
            commits = (self.bench.checkout.git.line("merge-base", source.base, source.head), source.head, source.base)
            sides = [self.bench.checkout.git("cat-file", "blob", f"{commit}:{path}") for commit in commits]
        except GitError:  # one side added or deleted the file
            return is_lock_file(path)
        ancestor, head, base = (side.decode(errors="surrogateescape") for side in sides)
        if lock_format(path).resolves_conflicts(base):
            merged: str | None = self._with_markers(ancestor, head, base)
        elif is_lock_file(path) or compile_command(path, base):
            merged = base
        else:
            merged = merge_manifest(path, ancestor, head, base)
        if merged is not None:
            self.write({path: merged})
        return merged is not None

    def _with_markers(self, ancestor: str, head: str, base: str) -> str:
        """npm, pnpm and Yarn 1 resolve conflict markers themselves, and so keep what only the lock file records."""
        for name, text in {"ancestor": ancestor, "head": head, "base": base}.items():
            write_inside(self.bench.job.tmp, name, text.encode(errors="surrogateescape"))
        return self.ask('cd "$TMPDIR"; git merge-file --stdout base ancestor head || test $? -lt 128', ".") or base

    def relock(self, scope: Scope, wanted: Versions, only: Collection[str] | None = None) -> str:
        """Regenerates the lock files, with these versions in them. Returns a tool's complaint, if one has any."""
        for lock in self.locks(scope):
            if only is None or lock.path in only:
                complaint = self._regenerate(lock, scope, wanted)
                text = lock_format(lock.path).without_mirror(lock.text, self.read(lock.path))
                if complaint or text is None:
                    self.write({lock.path: lock.text})
                    return complaint or f"{lock.path} would name another registry."
                self.write({lock.path: text})
        return ""

    def _regenerate(self, lock: Lock, scope: Scope, wanted: Versions) -> str:
        format_ = lock_format(lock.path)
        self.keep({join(lock.directory, format_.also_writes)}.intersection(scope.paths))
        if hold := locking.behind(lock, wanted):
            manifests = self.manifests(scope)
            self.write({path: held_at(text, hold) for path, text in manifests.items() if format_.holds_by_manifest})
            complaint = self._run_tool(lock, hold)
            self.write(manifests)
            if complaint:
                return complaint
            self.write({lock.path: format_.after_holding(self.read(lock.path), manifests.values(), hold)})
        return self._run_tool(lock, {})

    def _run_tool(self, lock: Lock, hold: Versions) -> str:
        command = lock_format(lock.path).regenerate
        assert command, "only lock files that can be regenerated are listed"
        line = command(lock, hold, self.install_script)
        line = locking.preferring_old_releases(lock, line, self.case.policy.min_release_age, datetime.now(UTC))
        ran = self.bench.run(line, directory=lock.directory)
        return "" if ran.ok else ran.output or f"{lock.path} could not be regenerated."
