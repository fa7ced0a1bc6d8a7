"""Other automation that merges by a pull request's author or labels, and so would merge our commit with the bot's."""

import re
from collections.abc import Mapping, Sequence
from tomllib import loads

from regreen.exposure.events import BranchPush
from regreen.exposure.runs import Document, StartedJob, parsed, texts_in
from regreen.packages.tree import mapping, table_in
from regreen.recipe.expressions import as_text
from regreen.recipe.workflow_files import as_list

_MERGIFY = (".mergify.yml", ".mergify/config.yml", ".github/mergify.yml")
_KODIAK = (".kodiak.toml", ".github/.kodiak.toml")
_BULLDOZER = (".bulldozer.yml",)
CONFIG_FILES = (*_MERGIFY, *_KODIAK, *_BULLDOZER)

_MERGE_CALL = re.compile(
    r"\bgh\s+pr\s+merge\b(?!.*--disable-auto)|\bpulls\.merge\b|pulls/[^\n]{1,80}/merge\b"
    r"|enablePullRequestAutoMerge|mergePullRequest|enqueuePullRequest|@mergifyio\s+queue|\bbors\s+(?:r\+|merge)",
    re.IGNORECASE,
)
_MERGE_ACTION = re.compile(r"auto.?merge|merge.?(?:me|dependabot|pull|pr\b|bot)|(?:dependabot|pr|request).?merge")
_APPROVES = re.compile(r"approve|--admin|merge.?dependabot|dependabot.?auto.?merge", re.IGNORECASE)
_OPENS_ITS_OWN = re.compile(r"\bgh\s+pr\s+create\b|create-pull-request|\bpulls\.create\(|release-please")
_CONDITION = re.compile(r"(-?)\s*(#?[\w-]+)\s*(?:(!=|~=|>=|<=|=|:|>|<)\s*(.*))?")


def mergers(push: BranchPush, jobs: Sequence[StartedJob], configs: Mapping[str, str], needs_review: bool) -> list[str]:
    """`needs_review`: a rule of the base demands a review that is missing, which holds unless a program gives it."""
    found = [job.place for job in jobs if _merges(job)]
    found += [f"Mergify ({path})" for path in _MERGIFY if _mergify_merges(parsed(configs.get(path, "")), push)]
    found += [f"Kodiak ({path})" for path in _KODIAK if path in configs and _kodiak_merges(configs[path], push)]
    found += [f"Bulldozer ({path})" for path in _BULLDOZER if _bulldozer_merges(parsed(configs.get(path, "")), push)]
    said = texts_in([job.live_steps for job in jobs])
    may_be_approved = any(map(_APPROVES.search, said)) or any(job.unread for job in jobs)
    may_be_approved |= any(re.search(r"\bAPPROVE\b|auto_approve|\breview:", text) for text in configs.values())
    return list(dict.fromkeys(found)) if may_be_approved or not needs_review else []


def _merges(job: StartedJob) -> bool:
    actions = [job.unread, *(as_text(step.get("uses")) for step in job.live_steps)]
    said = "\n".join(texts_in([[step.get(key) for key in ("uses", "run", "with")] for step in job.live_steps]))
    if _OPENS_ITS_OWN.search(said) and job.event.name in ("schedule", "push"):
        return False
    names = (action.lower().partition("@")[0].partition("/")[2] for action in actions)
    return any(map(_MERGE_ACTION.search, names)) or bool(_MERGE_CALL.search(said))


def _kodiak_merges(text: str, push: BranchPush) -> bool:
    merge = mapping(table_in(text, loads).get("merge"))
    dependencies = mapping(merge.get("automerge_dependencies"))
    is_dependency = dependencies.get("versions") and _is_among(push.author, dependencies.get("usernames"))
    has_label = any(_is_among(label, merge.get("automerge_label", "automerge")) for label in push.labels)
    return bool(is_dependency) or has_label or merge.get("require_automerge_label") is False


def _bulldozer_merges(config: Document, push: BranchPush) -> bool:
    merge = mapping(config.get("merge"))
    trigger = mapping(merge.get("trigger") or merge.get("whitelist"))
    has_label = any(_is_among(label, trigger.get("labels")) for label in push.labels)
    return bool(merge) and (not trigger or has_label or bool(trigger.keys() - {"labels"}))


def _is_among(name: str, written: object) -> bool:
    names = (as_text(each).lower().removesuffix("[bot]") for each in as_list(written))
    return name.lower().removesuffix("[bot]") in names


def _mergify_merges(config: Document, push: BranchPush) -> bool:
    """What another repository's file adds through `extends` is unknown."""
    rules, queues = ([*map(mapping, as_list(config.get(key)))] for key in ("pull_request_rules", "queue_rules"))
    conditions = [rule.get("conditions") for rule in rules if {"merge", "queue"} & mapping(rule.get("actions")).keys()]
    conditions += [queue.get("queue_conditions") for queue in queues if queue.get("autoqueue")]
    approves_itself = any("review" in mapping(rule.get("actions")) for rule in rules)
    labels_itself = any("label" in mapping(rule.get("actions")) for rule in rules)
    facts = {"author": [push.author], "head": [push.branch], "base": [push.base_branch], "title": [push.title]}
    facts |= {} if labels_itself else {"label": list(push.labels)}
    facts |= {} if approves_itself else {"approved-reviews-by": []}
    return "extends" in config or any(_holds({"and": each}, facts) is not False for each in conditions)


def _holds(condition: object, facts: dict[str, list[str]]) -> bool | None:
    """A condition of Mergify's; None where the facts do not settle it."""
    if isinstance(condition, dict):
        word, inner = next(iter(condition.items()), ("", None))
        results = {_holds(each, facts) for each in as_list(inner)}
        decisive = word == "or"
        if word not in ("and", "or") or (None in results and decisive not in results):
            return None
        return decisive if decisive in results else not decisive
    found = _CONDITION.fullmatch(as_text(condition).strip())
    if not found or (values := facts.get(found[2].lstrip("#"))) is None:
        return None
    result = _compare(values, found[3] or "", (found[4] or "").strip("\"'"), is_count=found[2].startswith("#"))
    return None if result is None else result != bool(found[1])


def _compare(values: list[str], operator: str, wanted: str, *, is_count: bool) -> bool | None:
    if is_count:
        is_short = not values and (operator == ">" or (operator in (">=", "=") and wanted != "0"))
        return False if is_short else None
    if operator in ("=", ":", "!=") and not (values and wanted.startswith("@")):  # `@team` may hold anyone
        return (wanted.lower() in map(str.lower, values)) != (operator == "!=")
    return False if operator == "~=" and not values else None
