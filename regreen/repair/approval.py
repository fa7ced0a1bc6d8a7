"""A fix that waits for a person before it is pushed, and what counts as their approval."""

import base64
import hashlib
import re
import zlib

from regreen.records.ledger import MARKER, MAX_PACKED_PATCH_CHARS, HeldFix
from regreen.records.messages import Approval, Author, Generated, RepairResult
from regreen.repair.plan import Plan
from regreen.repair.wording import awaiting_approval
from regreen.text.terminal import printable
from regreen.text.wording import shorten
from regreen.triage.snapshot import PullAt
from regreen.values import Frozen

_POSITIONS = re.compile(r"^(?:index \S+.*|@@ .*)$", re.MULTILINE)
_QUOTED = re.compile(r"^[ \t]*(`{3,}|~{3,}).*?(?:^[ \t]*\1|\Z)|<!--.*?(?:-->|\Z)", re.MULTILINE | re.DOTALL)
_COMMAND = re.compile(
    r"^[ \t]{0,3}`?/?regreen[ \t]+approve[ \t]+`?([0-9a-f]{12})\b`*(.*)", re.MULTILINE | re.IGNORECASE
)


class PushRequest(PullAt):
    """`head` is the pull request's."""

    plan: Plan
    parent: str  # of the commit
    paths: tuple[str, ...] | None  # that the fix changes; None if generated files are among them
    patch_id: str
    is_approved: bool = False
    has_waited: bool = False


class Clearance(Frozen):
    reasons: tuple[str, ...] = ()  # why a person must approve
    approval: Approval | None = None  # from a comment
    obstacle: str = ""  # why there is nothing to push any more
    author: Author | None = None
    signs_off: bool = False
    must_be_signed: bool = False


def patch_id(update: str, patch: str, generated: tuple[Generated, ...] = ()) -> str:
    """A rebase moves a patch's lines and keeps its hash. Another version of the dependency does not."""
    whole = "\0".join([update, _POSITIONS.sub("@@", patch), *(each.digest for each in generated)])
    return hashlib.sha256(whole.encode(errors="replace")).hexdigest()[:12]


def awaiting(result: RepairResult, held: HeldFix) -> RepairResult:
    return result.but(
        awaits_approval=True, patch_id=held.id, reason=awaiting_approval(result.repo, result.number, held)
    )


def read_approval(comment: str, by: str, patch: str) -> Approval | None:
    """Not from quoted text, nor from our own comment, which spells the command out."""
    said = "" if MARKER in comment else _QUOTED.sub("", comment.removeprefix("\ufeff"))
    found = next((each for each in _COMMAND.finditer(said) if each[1].lower() == patch), None)
    return tidied(Approval(patch=patch, by=by, reason=found[2].lstrip(" \t:,.-"))) if found else None


def tidied(approval: Approval) -> Approval:
    by, reason = (" ".join(printable(text).split()) for text in (approval.by, approval.reason))
    return Approval(patch=approval.patch.strip().lower(), by=shorten(by, 100), reason=shorten(reason, 300))


def pack(patch: str) -> str:
    """Empty if it would not fit in the ledger."""
    packed = base64.b85encode(zlib.compress(patch.encode(errors="replace"), 9)).decode()
    return packed if len(packed) <= MAX_PACKED_PATCH_CHARS else ""


def unpack(packed: str) -> str:
    return zlib.decompress(base64.b85decode(packed)).decode()
