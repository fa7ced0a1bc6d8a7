"""Carries out the model's tool calls. Commands run in the sandbox, and files go through `activities.sandbox.files`."""

import errno
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from activities.project.installed import Installed
from activities.project.workbench import Workbench
from activities.repair.brief.notes import find_notes
from activities.repair.checks import Checks
from activities.repair.conversation import Conversation
from activities.repair.draft import Draft
from activities.sandbox.files import delete_inside, read_inside, resolve_inside, write_inside
from activities.sandbox.job import RunResult
from regreen.brief import changelog, notes, tools
from regreen.brief.quoting import quote, word
from regreen.brief.releases import list_of_releases
from regreen.digest.log import digest_text
from regreen.packages.ecosystems import ECOSYSTEMS
from regreen.packages.interface import package_key
from regreen.packages.updates import Update
from regreen.records.messages import Assignment
from regreen.repair.ci_only import ONLY_CI_CAN_TELL
from regreen.text import editing
from regreen.text.redaction import MASK, redact
from regreen.text.terminal import printable
from regreen.text.wording import clip, count, listing
from regreen.values import UserError

OUTPUT_CHARS = 8_000
FILE_CHARS = 16_000
LINE_CHARS = 500
EVIDENCE_CHARS = 3_000
SEARCH_SECONDS = 60
_WORKER_TROUBLE = {errno.ENOSPC, errno.EDQUOT, errno.EIO, errno.EMFILE, errno.ENOMEM}  # faults, which spend no attempt


class Toolbox:
    """A mistake of the model's raises UserError, which it gets to read."""

    def __init__(
        self, assignment: Assignment, bench: Workbench, talk: Conversation, open_base: Callable[[], Workbench]
    ) -> None:
        self.case = assignment.problem.case
        self.bench = bench
        self.repo = bench.job.repo
        self.draft = Draft(bench.checkout, talk.patch)
        self.evidence = talk.evidence
        self._brief = assignment.brief
        self._checks = Checks(assignment.problem, bench, self.draft, open_base)
        self._when_green = ONLY_CI_CAN_TELL if assignment.problem.ci_only else "The checks pass."
        self._has_installed = False
        self._last_check = ("", False)  # the patch, and whether it passed

    def objection_to_finishing(self) -> str:
        """What the checks hold against the patch, if anything. They are not run again for one that has passed."""
        if self._last_check == (self.draft.patch, True):
            return ""
        report = self.use(tools.RunChecks())
        return "" if self._last_check[1] else report

    def use(self, tool: tools.Tool) -> str:
        actions: dict[type[tools.Tool], Callable[[Any], str]] = {
            tools.Search: self._search,
            tools.ReadFile: self._read_file,
            tools.ReadChangelog: self._read_changelog,
            tools.ListReleases: self._list_releases,
            tools.EditFile: self._edit_file,
            tools.WriteFile: self._write_file,
            tools.DeleteFile: self._delete_file,
            tools.RevertFile: self._revert_file,
            tools.Run: self._run,
            tools.KeepFiles: self._keep_files,
            tools.RunChecks: self._run_checks,
        }
        try:
            output = printable(actions[type(tool)](tool))
        except OSError as error:
            if error.errno in _WORKER_TROUBLE:
                raise
            raise UserError(error.strerror or str(error)) from None
        if package := getattr(tool, "package", ""):  # what upstream says is evidence for the review too
            self.evidence.append(f"From {word(package)}:\n{quote(clip(output, EVIDENCE_CHARS))}")
        return output

    def _search(self, tool: tools.Search) -> str:
        folders = self._package(tool.package).code if tool.package else ()
        options = ["--no-ignore", "--glob=!*.pyc"] if tool.package else ["--no-require-git", "--glob=!node_modules"]
        options += [f"--glob={tool.glob}"] if tool.glob else []
        options += ["--hidden", "--glob=!.git", "--sort=path", "--max-columns=240", "--max-columns-preview"]
        options += [f"--context={tool.context}", "-Hn", f"--regexp={tool.pattern}"] if tool.pattern else ["--files"]
        command = shlex.join(["rg", *options, "--", *([folder.name for folder in folders] or ["."])])
        directory = str(folders[0].parent) if folders else "."
        ran = self.bench.job.run(command, directory=directory, timeout=SEARCH_SECONDS)
        lines = [line.removeprefix("./") for line in ran.output.splitlines()]
        return _first(lines, OUTPUT_CHARS, "narrow the pattern or the glob") or "Nothing was found."

    def _read_file(self, tool: tools.ReadFile) -> str:
        root, path = self.repo, Path(tool.path)
        if tool.package:
            folder = self._package(tool.package).code[0]
            root, path = self.bench.job.work, (folder if (folder / path).is_file() else folder.parent) / path
        lines = editing.as_shown(read_inside(root, path)).removesuffix("\n").split("\n")
        wanted = list(enumerate(lines, 1))[tool.start - 1 :][: tool.lines]
        numbered = [f"{number}: {line[:LINE_CHARS]}{' [...]' * (len(line) > LINE_CHARS)}" for number, line in wanted]
        return f"{count(len(lines), 'line')} in all.\n{_first(numbered, FILE_CHARS, 'read on with `start`')}"

    def _read_changelog(self, tool: tools.ReadChangelog) -> str:
        named = (update for update in self.case.updates if package_key(update.name) == package_key(tool.package))
        installed = self._package(tool.package)
        update = next(named, Update(name=tool.package)).but(new=installed.version)
        passages = changelog.passages(find_notes(self.case, self.bench.job, update, installed), update)
        found = [clip(str(passage), 1_500) for passage in notes.lookup(passages, tool.words)]
        return _first(found, OUTPUT_CHARS, "give narrower words") or "Nothing was found. Read the package's source."

    def _list_releases(self, tool: tools.ListReleases) -> str:
        [command] = (each.lists_releases for each in ECOSYSTEMS if each.name == tool.ecosystem)
        ran = self.bench.run(f"{command} {shlex.quote(tool.package)}", timeout=SEARCH_SECONDS)
        return clip(list_of_releases(ran.output), OUTPUT_CHARS) if ran.ok else _outcome(ran)

    def _edit_file(self, tool: tools.EditFile) -> str:
        path = self._untainted(tool.path)
        content = editing.replace(read_inside(self.repo, path), tool.old, tool.new, everywhere=tool.everywhere)
        write_inside(self.repo, path, content)
        return self._record(path)

    def _write_file(self, tool: tools.WriteFile) -> str:
        path = self._untainted(tool.path)
        present = read_inside(self.repo, path) if (self.repo / path).exists() else b""
        if MASK in tool.content and redact(shown := editing.as_shown(present)) != shown:
            raise UserError(f"That would overwrite a value that you see only as {MASK}. Use edit_file around it.")
        write_inside(self.repo, path, editing.rewrite(present, tool.content))
        return self._record(path)

    def _delete_file(self, tool: tools.DeleteFile) -> str:
        path = str(Path(self._relative(str(Path(tool.path).parent)), Path(tool.path).name))  # a link, not its target
        delete_inside(self.repo, path)
        return self._record(path)

    def _revert_file(self, tool: tools.RevertFile) -> str:
        path = self._relative(tool.path)
        self.draft.restore(path)
        return self._record(path)

    def _keep_files(self, tool: tools.KeepFiles) -> str:
        return self._record(*map(self._relative, tool.paths))

    def _run(self, tool: tools.Run) -> str:
        failed_install = self._install_once()
        ran = self.bench.run(tool.command, directory=tool.directory)
        changed = self.draft.look()
        report = [failed_install, _outcome(ran), _listing("Changed, and now in the patch", changed.existing)]
        try:
            self.draft.keep(changed.existing)
        except UserError as error:
            report[-1] = f"{_listing('Changed', changed.existing)} {error}"
        return _lines(*report, _listing("Created, and not in the patch unless you call keep_files", changed.created))

    def _run_checks(self, _: tools.RunChecks) -> str:
        verdict, brief = self._checks.run("\n".join([self._brief, *self.evidence]))
        self.evidence += [brief] if brief else []
        self._has_installed, self._last_check = True, (self.draft.patch, verdict.passed)
        self.draft.look()
        tainted = [path for path in self.bench.checkout.files() if self.draft.is_tainted(path)]
        return _lines(
            verdict.failure or self._when_green,
            *(f"The gates would reject this: {violation}" for violation in verdict.violations[:10]),
            *(f"A person would have to review this: {concern}" for concern in verdict.concerns[:10]),
            _listing("The install or the checks changed these, which are not in the patch", tainted),
            _listing("In the patch", self.draft.paths),
        )

    def _install_once(self) -> str:
        """Why the install failed, if it did. It waits until it is needed, since many fixes need only an edit."""
        if self._has_installed:
            return ""
        ran = self.bench.install()
        self._has_installed = True
        self.draft.look()
        return "" if ran.ok else f"The install fails. {_outcome(ran)}"

    def _package(self, name: str) -> Installed:
        failed_install = self._install_once()
        installed = self.bench.installed(name)
        if not installed or not installed.code:
            raise UserError(_lines(f"No package named {name} is installed.", failed_install))
        return installed

    def _relative(self, path: str) -> str:
        return resolve_inside(self.repo, path).relative_to(self.repo).as_posix()

    def _untainted(self, path: str) -> str:
        """An edit starts from the repository's own text, or it would carry what the install changed into the patch."""
        path = self._relative(path)
        if self.draft.is_tainted(path) and path in self.bench.checkout.files():
            self.draft.restore(path)
        return path

    def _record(self, *paths: str) -> str:
        self.draft.look()
        self.draft.keep(paths)
        absent = [path for path in paths if path not in self.draft.paths]
        return _lines("Done.", _listing("Not in the patch, being unchanged or ignored by git", absent))


def _outcome(ran: RunResult) -> str:
    """A success, such as a listing, has no errors for the digest to find."""
    output = clip(ran.output, OUTPUT_CHARS) if ran.ok else digest_text(ran.output, OUTPUT_CHARS)
    return f"{'It timed out.' if ran.timed_out else f'Exit code {ran.exit_code}.'}\n{output.rstrip()}"


def _first(lines: Sequence[str], room: int, advice: str) -> str:
    for shown, line in enumerate(lines):
        room -= len(line) + 1
        if room < 0:
            return "\n".join([*lines[:shown], f"[{len(lines) - shown:,} more; {advice}]"])
    return "\n".join(lines)


def _listing(label: str, paths: Sequence[str]) -> str:
    return f"{label}: {listing(paths, 20, str)}." if paths else ""


def _lines(*texts: str) -> str:
    return "\n".join(filter(None, texts))
