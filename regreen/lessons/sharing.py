"""Which of a fix's renames may go to other repositories, and how they are told of there."""

import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import PurePosixPath

from regreen.lessons.deriving import shortened
from regreen.records.lessons import CALLED, RenameRule, dotted
from regreen.records.messages import ApiName
from regreen.text.wording import clip

MAX_HINTS = 20
REUSED = "by reuse"  # the author of a patch that lessons made
_COMPLAINT = re.compile(r"(?i)(?:error|warning|exception)\b.*:|deprecat|cannot find|not a function|no exported")


def words_of(rule: RenameRule) -> set[str]:
    """All that the rule would carry into another repository."""
    names = (*rule.old, *rule.new, *(part for sibling in rule.siblings for part in sibling))
    text = " ".join((*names, rule.module, rule.member, rule.old_keyword, rule.new_keyword))
    return set(re.findall(r"[\w$]+", text)) - {"builtins", "node"}


def own_modules(paths: Collection[str]) -> set[str]:
    """What Python could import from the repository, with any folder that is not itself a package on its path."""
    packages = {PurePosixPath(path).parent for path in paths if PurePosixPath(path).name == "__init__.py"}
    files = [PurePosixPath(path).with_suffix("") for path in paths if path.endswith(".py")]
    tops = {path.parts[path.parts[0] == "src" and len(path.parts) > 1] for path in files}
    return tops | {each.name for each in (*files, *packages) if each.parent not in packages}


def replaced_words(rule: RenameRule) -> set[str]:
    if rule.old_keyword:
        return {rule.old_keyword.rpartition(".")[2]}
    return set(rule.old[1:] if rule.ecosystem == "python" else rule.old) - set(rule.new) or {rule.old[-1]}


def forced_by_the_update(
    rule: RenameRule, removed: Collection[ApiName], failure: str, vanished: Collection[str] = ()
) -> RenameRule | None:
    """The rule at its widest, unless the old name still works: then the change was that one repository's choice.

    `vanished` are words that the new version's source no longer has.
    """
    gone, replaced = {str(name) for name in removed}, replaced_words(rule)
    if rule.old_keyword:
        is_gone = f"{dotted(rule.old)}({rule.old_keyword}=)" in gone or rule.old in rule.siblings
    else:
        for each in (*shortened(rule), rule):
            if any(f"{dotted(each.old)}.".startswith(f"{name}.") for name in gone):
                return each
        is_gone = rule.ecosystem == "node" and len(rule.old) == 1  # a default export, which has no word to look for
    return rule if is_gone or replaced & set(vanished) or _is_complained_of(replaced, failure) else None


def worth_sharing(forced: Mapping[RenameRule, RenameRule | None], *, are_whole_fix: bool) -> list[RenameRule]:
    """`forced` has what `forced_by_the_update` made of each rule.

    An ignored option leaves no trace, nor does a lost method behind an earlier error, and no install is asked about
    either. If renames alone turned the checks green, those are taken as needed.
    """

    def is_unproven_but_needed(rule: RenameRule) -> bool:
        return are_whole_fix and (bool(rule.old_keyword) or CALLED in rule.old or not any(forced.values()))

    return list(dict.fromkeys(wide or rule for rule, wide in forced.items() if wide or is_unproven_but_needed(rule)))


def _is_complained_of(words: set[str], failure: str) -> bool:
    complaints = "\n".join(line for line in failure.splitlines() if _COMPLAINT.search(line[:500]))
    return any(re.search(rf"(?<![\w$]){re.escape(word)}(?![\w$])", complaints) for word in words)


def is_reverted(commits: Collection[str], later_messages: Sequence[str]) -> bool:
    """By the line that `git revert` writes."""
    named = re.findall(r"This reverts commit ([0-9a-f]{7,40})", "\n".join(later_messages))
    return any(commit.startswith(start) for commit in commits for start in named)


def summary_of(used: Sequence[RenameRule]) -> str:
    return clip(f"Applied what fixed this update elsewhere: {'; '.join(dict.fromkeys(map(str, used)))}.", 2_000)


def with_hints(brief: str, rules: Sequence[RenameRule]) -> str:
    hints = [f"- {hint}" for hint in dict.fromkeys(map(str, rules))][:MAX_HINTS]
    heading = "## Renames that fixed this update elsewhere\nThey may apply here too, also to similar names."
    return "\n".join([brief, "", heading, *hints]) if hints else brief
