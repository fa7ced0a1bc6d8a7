"""From GitHub's GraphQL nodes to our snapshots. Every list has been read to its end by now."""

from datetime import datetime

from activities.github.client import Json
from regreen.packages.updates import read_announcement
from regreen.records.ledger import MARKER, read_comment
from regreen.triage.accounts import DEPENDABOT, Account
from regreen.triage.contents import is_made_by
from regreen.triage.rebases import DEPENDABOT_COMMAND, DEPENDABOT_REFUSAL, DEPENDABOT_SKIP
from regreen.triage.snapshot import (
    GITHUB,
    Branch,
    ChangedFile,
    Check,
    Commit,
    Ledger,
    PullRequest,
    PullSummary,
    Requirement,
    State,
)

_UNFINISHED = dict.fromkeys(("QUEUED", "IN_PROGRESS", "REQUESTED", "PENDING", "EXPECTED"), State.RUNNING)
_STATES = _UNFINISHED | {
    "SUCCESS": State.PASSED,
    "NEUTRAL": State.SKIPPED,
    "SKIPPED": State.SKIPPED,
    "FAILURE": State.FAILED,
    "ERROR": State.FAILED,
    "CANCELLED": State.INTERRUPTED,
    "TIMED_OUT": State.INTERRUPTED,
    "WAITING": State.NEEDS_APPROVAL,
    "ACTION_REQUIRED": State.NEEDS_APPROVAL,
    "STARTUP_FAILURE": State.NOT_STARTED,
}
_METHOD_SWITCHES = {"squash": "squashMergeAllowed", "merge": "mergeCommitAllowed", "rebase": "rebaseMergeAllowed"}


def nodes_of(connection: Json | None) -> list[Json]:
    return [node for node in (connection or {}).get("nodes") or () if node]


def tip_of(pull: Json) -> Json:
    return next((node["commit"] for node in nodes_of(pull["tip"])), {})


def contexts_of(commit: Json) -> Json | None:
    """A commit with no checks has no rollup."""
    return (commit.get("statusCheckRollup") or {}).get("contexts")


def checks_of(commit: Json) -> tuple[Check, ...]:
    return tuple(map(_check, nodes_of(contexts_of(commit))))


def parse_account(actor: Json | None) -> Account:
    """GraphQL drops `[bot]` from an App's login, which a person's account could then match."""
    if not actor:
        return Account()
    login, is_app = actor["login"].lower(), actor["__typename"] == "Bot"
    suffix = "[bot]" if is_app and not login.endswith("[bot]") else ""
    return Account(login=login + suffix, is_app=is_app, id=actor.get("databaseId") or 0)


def parse_summary(node: Json) -> PullSummary:
    return PullSummary(
        node_id=node["id"],
        number=node["number"],
        title=node["title"],
        url=node["url"],
        author=parse_account(node["author"]),
        is_open=node["state"] == "OPEN",
        is_merged=node["state"] == "MERGED",
        is_draft=node["isDraft"],
        is_fork=node["isCrossRepository"],
        branch=node["headRefName"],
        head=node["headRefOid"],
        labels=tuple(label["name"] for label in nodes_of(node.get("labels"))),
    )


def parse_pull(node: Json, base: Branch, ledger: Ledger, identities: frozenset[str]) -> PullRequest:
    summary, tip = parse_summary(node), tip_of(node)
    made = [(each["commit"]["message"], _commit(each["commit"])) for each in nodes_of(node["commits"])]
    commits = tuple(commit for _, commit in made)
    bots_messages = (message for message, commit in made if is_made_by(summary.author, commit))
    announced = read_announcement(summary.title, node["body"], bots_messages)
    parents = (parent for root in nodes_of(node["root"]) for parent in nodes_of(root["commit"]["parents"]))
    reviews = nodes_of(node["reviews"])
    replies = _since_our_command(nodes_of(node["comments"]), commits[-1].date if commits else None, identities)
    return PullRequest(
        **dict(summary),
        body=node["body"],
        opened_at=node["createdAt"],
        base_branch=base.name,
        base=base.tip,
        fork_point=next((parent["oid"] for parent in parents), ""),
        mergeable=node["mergeable"],
        merge_state=node.get("mergeStateStatus", ""),
        commits=commits,
        files=tuple(ChangedFile(path=f["path"], change=f["changeType"].lower()) for f in nodes_of(node["files"])),
        merged_before=_merged_before(node),
        updates=announced.updates,
        lists_every_update=announced.is_complete,
        checks=checks_of(tip),
        runs=tuple(_run(suite) for suite in nodes_of(tip.get("checkSuites")) if _is_a_workflows(suite)),
        needs_review=node["reviewDecision"] not in (None, "APPROVED"),
        # `reviewDecision` is null unless a rule demands reviews.
        changes_requested=node["reviewDecision"] == "CHANGES_REQUESTED" or any(map(_is_an_objection, reviews)),
        approved_by_us=any(_is_our_approval(review, summary.head, identities) for review in reviews),
        has_merge_queue=node.get("isMergeQueueEnabled", False),
        in_merge_queue=node.get("isInMergeQueue", False),
        auto_merge_enabled=node["autoMergeRequest"] is not None,
        ledger=ledger.record,
        ledger_tampered=ledger.tampered,
        has_approving_comment=_names_the_held_fix(nodes_of(node["comments"]), ledger),
        rebase_commanded=replies is not None,
        rebase_refused=any(map(_is_dependabots_refusal, replies or ())),
    )


def parse_branch(ref: Json, repository: Json) -> Branch:
    """Classic protection shows itself in full to administrators alone; `refUpdateRule` is what the others see."""
    classic, visible = ref.get("branchProtectionRule") or {}, ref.get("refUpdateRule") or {}
    classic_checks = classic if classic.get("requiresStatusChecks") else {}
    rules = [{"type": rule["type"], **(rule["parameters"] or {})} for rule in nodes_of(ref.get("rules"))]
    required = [Requirement(name=name) for name in visible.get("requiredStatusCheckContexts") or () if name]
    required += [
        _requirement(each) for rule in (classic_checks, *rules) for each in rule.get("requiredStatusChecks") or ()
    ]
    is_strict = any(rule.get("strictRequiredStatusChecksPolicy") for rule in rules)
    return Branch(
        name=ref["name"],
        tip=ref["target"]["oid"],
        moved_at=ref["target"]["committedDate"],
        checks=checks_of(ref["target"]),
        required=tuple(dict.fromkeys(required)),
        must_be_up_to_date=is_strict or classic_checks.get("requiresStrictStatusChecks", False),
        requires_signatures=bool(classic.get("requiresCommitSignatures") or visible.get("requiresSignatures"))
        or any(rule["type"] == "REQUIRED_SIGNATURES" for rule in rules),
        merge_methods=tuple(
            method
            for method, switch in _METHOD_SWITCHES.items()
            if repository[switch] and not any(_forbids(rule, method) for rule in (classic, visible, *rules))
        ),
    )


def _requirement(node: Json) -> Requirement:
    app_id = node.get("integrationId") or (node.get("app") or {}).get("databaseId")
    return Requirement(name=node["context"], app_id=app_id or 0)


def _forbids(rule: Json, method: str) -> bool:
    is_linear = rule.get("requiresLinearHistory") or rule.get("type") == "REQUIRED_LINEAR_HISTORY"
    allowed = [each.lower() for each in rule.get("allowedMergeMethods") or [method]]
    return method not in allowed or (method == "merge" and bool(is_linear))


def find_ledger(comments: list[Json], identities: frozenset[str]) -> Ledger:
    """Anyone can post a look-alike, and anyone with write access can edit ours."""
    for comment in comments:
        if MARKER in comment["body"] and parse_account(comment["author"]).login in identities:
            is_intact = not comment["lastEditedAt"] or parse_account(comment["editor"]).login in identities
            record = read_comment(comment["body"]) if is_intact else None
            number = int(comment["fullDatabaseId"])
            return Ledger(comment_id=number, record=record, body=comment["body"], tampered=record is None)
    return Ledger()


def _names_the_held_fix(comments: list[Json], ledger: Ledger) -> bool:
    held = ledger.record and ledger.record.held
    return bool(held and any(held.id in each["body"].lower() and MARKER not in each["body"] for each in comments))


def _commit(node: Json) -> Commit:
    signature, committer = node["signature"], _person(node["committer"])
    # GitHub also signs what a person commits through its API, and then names that person as committer.
    is_web_flow = committer == "web-flow" or committer.startswith("noreply@")
    return Commit(
        sha=node["oid"],
        author=_person(node["author"]),
        committer=GITHUB if is_web_flow else committer,
        signature_valid=signature and signature["isValid"] and (signature["wasSignedByGitHub"] or not is_web_flow),
        date=node["committedDate"],
        is_disposable=bool(DEPENDABOT_SKIP.search(node["message"])),
    )


def _merged_before(pull: Json) -> int:
    earlier = nodes_of((pull["headRef"] or {}).get("associatedPullRequests"))
    same = (each for each in earlier if all(each[key] == pull[key] for key in ("title", "baseRefName")))
    return next((each["number"] for each in same if each["number"] != pull["number"]), 0)


def _person(actor: Json | None) -> str:
    """An address is whatever the commit's maker typed, so one without an `@` must not pass for a login."""
    if actor and actor["user"]:
        return str(actor["user"]["login"]).lower()
    address = str((actor or {}).get("email") or "").lower()
    return address if "@" in address else ""


def _state(node: Json) -> State:
    word = node["conclusion"] if node["status"] == "COMPLETED" else node["status"]
    return _STATES.get(word, State.UNKNOWN)


def _check(node: Json) -> Check:
    if node["__typename"] == "StatusContext":
        return Check(
            name=node["context"],
            state=_STATES.get(node["state"], State.UNKNOWN),
            started_at=node["createdAt"],
            url=node["targetUrl"] or "",
            description=node["description"] or "",
        )
    app = node["checkSuite"]["app"] or {}
    return Check(
        name=node["name"],
        state=_state(node),
        id=node["databaseId"],
        app=app.get("slug", ""),
        app_id=app.get("databaseId") or 0,
        started_at=node["startedAt"],
        url=node["detailsUrl"] or "",
        **_suite(node["checkSuite"]),
    )


def _is_a_workflows(suite: Json) -> bool:
    """No other suite counts: an installed App leaves its own queued for ever."""
    return bool(suite["workflowRun"]) or suite["conclusion"] == "STARTUP_FAILURE"


def _run(suite: Json) -> Check:
    workflow = _suite(suite)
    return Check(name=workflow.get("workflow", "a workflow"), state=_state(suite), **workflow)


def _suite(suite: Json) -> Json:
    return {"created_at": suite["createdAt"], "updated_at": suite["updatedAt"], **_workflow(suite["workflowRun"])}


def _workflow(run: Json | None) -> Json:
    if not run:
        return {}
    name, workflow_id = run["workflow"]["name"], run["workflow"]["databaseId"]
    return {"workflow": name, "workflow_id": workflow_id or 0, "event": run["event"], "run_id": run["databaseId"]}


def _is_an_objection(review: Json) -> bool:
    """Anyone can review in a public repository, but an App only where its maintainers have installed it."""
    has_a_say = review["authorCanPushToRepository"] or parse_account(review["author"]).is_app
    return bool(has_a_say) and review["state"] == "CHANGES_REQUESTED"


def _is_our_approval(review: Json, head: str, identities: frozenset[str]) -> bool:
    is_current = review["state"] == "APPROVED" and (review["commit"] or {}).get("oid") == head
    return is_current and parse_account(review["author"]).login in identities


def _since_our_command(comments: list[Json], made: datetime | None, identities: frozenset[str]) -> list[Json] | None:
    """The comments after our latest rebase command; None when we gave none since the head was made."""
    for position, comment in reversed(list(enumerate(comments))):
        if comment["body"].strip() == DEPENDABOT_COMMAND and parse_account(comment["author"]).login in identities:
            is_recent = made is None or datetime.fromisoformat(comment["createdAt"]) > made
            return comments[position + 1 :] if is_recent else None
    return None


def _is_dependabots_refusal(comment: Json) -> bool:
    return parse_account(comment["author"]).login == DEPENDABOT and DEPENDABOT_REFUSAL in comment["body"]
