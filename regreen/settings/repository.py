"""A repository's own settings file, which may set commands and hints and tighten the operator's policy."""

from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Any

from regreen.settings.policy import MAX_HINT_CHARS, Policy, parse_flags
from regreen.settings.toml import parse_toml
from regreen.settings.validation import field_name
from regreen.settings.window import BOTH
from regreen.settings.worker import WORKER_FIELDS
from regreen.values import UserError

REPOSITORY_FILE = ".github/regreen.toml"
MAX_REPOSITORY_FILE_CHARS = 32_000

_Names = tuple[str, ...]


def _in_either(ours: _Names, theirs: _Names) -> _Names:
    return tuple(dict.fromkeys(ours + theirs))


def _in_both(ours: _Names, theirs: _Names) -> _Names:
    wanted = {name.lower() for name in theirs}
    return tuple(name for name in ours if name.lower() in wanted)


def _allowed_by_both(ours: _Names, theirs: _Names) -> _Names:
    """An empty list allows everything. Of two patterns that only overlap, neither is kept."""
    if not ours or not theirs:
        return ours or theirs
    return _in_either(
        tuple(pattern for pattern in ours if _is_covered(pattern, theirs)),
        tuple(pattern for pattern in theirs if _is_covered(pattern, ours)),
    )


def _exposable_by_both(ours: _Names, theirs: _Names) -> _Names:
    return ours and theirs and _allowed_by_both(ours, theirs)


def _is_covered(pattern: str, others: _Names) -> bool:
    """Matching one pattern against another as text proves it the narrower only when `*` is the sole wildcard."""
    return any(
        pattern == other or (not set("?[") & set(pattern + other) and fnmatchcase(pattern.lower(), other.lower()))
        for other in others
    )


def _smaller_update(ours: str, theirs: str) -> str:
    return min(ours, theirs, key=("patch", "minor", "major").index)


def _unless_set(ours: str, theirs: str) -> str:
    return ours or theirs


def _both_windows(ours: str, theirs: str) -> str:
    return f" {BOTH} ".join(filter(None, (ours, theirs)))


def _both_hints(ours: str, theirs: str) -> str:
    return "\n\n".join(filter(None, (ours, theirs)))[:MAX_HINT_CHARS]


# How the operator's value and the repository's are combined. Every other setting is the operator's alone, as no
# change to it is plainly stricter: another `hold_label` lifts the operator's holds, and one more of the
# `ignored_checks` hides a failure while one fewer turns a worthless check into evidence.
COMBINED: dict[str, Callable[[Any, Any], Any]] = {
    "bots": _in_both,
    "allowed_dependencies": _allowed_by_both,
    "ignored_dependencies": _in_either,
    "dry_run": max,
    "merge_up_to": _smaller_update,
    "min_age": max,
    "min_release_age": max,
    "required_checks": _in_either,
    "fresh_checks": max,
    "settle_time": max,
    "merge_window": _both_windows,
    "approve": min,
    "bypass_rules": min,
    "verify_all": max,
    "max_merges": min,
    "sandbox": min,
    "max_repairs": min,
    "max_attempts": min,
    "hint": _both_hints,
    "token_budget": min,
    "install_command": _unless_set,
    "test_command": _unless_set,
    "working_directory": _unless_set,
    "exposable_secrets": _exposable_by_both,
    "prove_in_ci": min,
    "auto_merge": min,
    "fix_base": min,
    "review_bots": _in_both,
}


def tighten(policy: Policy, text: str) -> Policy:
    """The stricter of the operator's policy and the repository's file, setting by setting."""
    wishes = _read_wishes(text)
    combined = {name: COMBINED[name](getattr(policy, name), getattr(wishes, name)) for name in wishes.model_fields_set}
    tightened = policy.but(**combined)
    if policy.allowed_dependencies and not tightened.allowed_dependencies:
        raise UserError(
            f"{REPOSITORY_FILE}: allowed_dependencies names nothing that the operator allows. "
            f"Choose from {', '.join(policy.allowed_dependencies)}."
        )
    return tightened


def _read_wishes(text: str) -> Policy:
    if len(text) > MAX_REPOSITORY_FILE_CHARS:
        raise UserError(f"{REPOSITORY_FILE} is longer than the limit of {MAX_REPOSITORY_FILE_CHARS:,} characters.")
    written = parse_toml(text, REPOSITORY_FILE)
    for name in map(field_name, written):
        if name in {"defaults", "repos"}:
            raise UserError(f"{REPOSITORY_FILE} takes no tables. Remove [{name}] and put the settings at the top.")
        if name not in COMBINED and name in {*Policy.model_fields, *WORKER_FIELDS}:
            raise UserError(f"{REPOSITORY_FILE}: only the operator can set {name}. Move it to their regreen.toml.")
    return Policy.model_validate(parse_flags(written, REPOSITORY_FILE))
