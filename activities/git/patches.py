"""Patches as text: reading the forms that people save, and writing one that any history or JSON can hold."""

import re
from itertools import chain, product

from activities.git.commands import Git, GitError
from regreen.values import UserError

_HEADERS = re.compile(r'^--- "?([^\t\r\n]+).*\n\+\+\+ "?([^\t\r\n]+).*\n@@ ', re.MULTILINE)
_GIT_PREFIXES = re.compile(r'^diff --git "?[abciow]/', re.MULTILINE)
_SAVED_WITH_CRLF = re.compile(r"^(?:diff --git |@@ -\d).*\r$", re.MULTILINE)
_FILE_START = re.compile(rb"^(?=diff --git )", re.MULTILINE)


class BadPatch(UserError):
    """The patch does not apply, reaches where it may not, or is too large to look at."""


def apply_patch(git: Git, patch: str, *options: str) -> None:
    """To the index and the work tree, wholly or not at all. Git refuses `..`, .git and paths through a link."""
    if not patch.strip():
        return
    errors = []
    words = ("--index", "--whitespace=nowarn", f"-p{_prefix_depth(patch)}", *options)
    # A patch that was edited by hand has wrong line counts. Git would drop the lines beyond them without a word.
    for reading, counting in product(_readings(patch), (["--recount"], [])):
        try:
            git("apply", *words, *counting, stdin=reading.encode(errors="surrogateescape"))
        except GitError as error:
            errors.append(error.said)
        else:
            return
    raise BadPatch(f"The patch does not apply: {errors[1]}")


def _readings(patch: str) -> list[str]:
    """An editor drops the last newline or turns every one into CRLF, which hides whether the files have CRLF."""
    ended = patch if patch.endswith("\n") else patch + "\n"
    if not _SAVED_WITH_CRLF.search(patch):
        return [ended]
    return [ended.replace("\r\n", "\n"), ended]


def _prefix_depth(patch: str) -> int:
    """1 for `a/x b/x` and `old/x new/x`; 0 for `x.orig x` and `git diff --no-prefix`."""
    pairs = _HEADERS.findall(patch)
    relative = [[path for path in pair if not path.startswith("/")] for pair in pairs]
    if _GIT_PREFIXES.search(patch) or all(path.startswith(("a/", "b/", "./")) for path in chain(*relative)):
        return 1
    tops = [{path.partition("/")[0] for path in pair if "/" in path} for pair in relative]
    return int(any(len(top) == 2 for top in tops) and "\nrename from " not in patch)


def write_patch(git: Git, old: str, new: str) -> str:
    """Between two trees. The part for a file that is not UTF-8 takes git's binary form, which is ASCII."""
    words = ("diff-tree", "-r", "--patch", "--binary", "--no-renames", "--no-ext-diff", "--no-textconv", old, new)
    plain = git(*words)
    if _is_utf8(plain):
        return plain.decode()
    binary = git(*words, config={"diff.plain.binary": "true"})
    parts = zip(_FILE_START.split(plain), _FILE_START.split(binary), strict=True)
    return b"".join(text if _is_utf8(text) else encoded for text, encoded in parts).decode(errors="replace")


def _is_utf8(data: bytes) -> bool:
    return data.decode(errors="ignore").encode() == data
