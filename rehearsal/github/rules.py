"""When GitHub lets a pull request merge. It refuses only what a rule forbids, so a red one merges too."""

from rehearsal.github.state import APP, PASSING, Actor, Pull, Repository, StoredReview
from rehearsal.http_server import Refusal
from rehearsal.scenario import Rules

RULESET_ID = 4_200_001
METHOD_NAMES = {"squash": "Squash merges", "merge": "Merge commits", "rebase": "Rebase merges"}


def mergeability(pull: Pull) -> str:
    """The first read after either side moves only starts the computation."""
    if pull.closed or pull.pinned_mergeable:
        return pull.pinned_mergeable or "UNKNOWN"
    sides = (pull.base, pull.head)
    if sides in pull.computed:
        return pull.computed[sides]
    pull.computed[sides] = "CONFLICTING" if pull.repo.store.merged(*sides) is None else "MERGEABLE"
    return "UNKNOWN"


def merge_state(pull: Pull, mergeable: str) -> str:
    if mergeable != "MERGEABLE":
        return "DIRTY" if mergeable == "CONFLICTING" else "UNKNOWN"
    all_rules = pull.repo.rules(pull.base_branch)
    if any(_unmet(pull, rules.but(strict=False)) for rules in all_rules):
        return "BLOCKED"
    if any(rules.strict for rules in all_rules) and pull.is_behind:
        return "BEHIND"
    return "CLEAN" if rollup_state(pull.repo, pull.head) in (None, "SUCCESS") else "UNSTABLE"


def rollup_state(repo: Repository, sha: str) -> str | None:
    """Blind to runs that started no job and to required checks that never reported, as GitHub's is."""
    results = {run.conclusion or "pending" for suite in repo.suites.get(sha, []) for run in suite.latest}
    results |= {status.state for status in repo.latest_statuses(sha)}
    if not results:
        return None
    if results - PASSING - {"pending", "expected"}:
        return "FAILURE"
    return "SUCCESS" if results <= PASSING else "PENDING"


def opinions(pull: Pull) -> list[StoredReview]:
    """Each reviewer's latest approval or request for changes."""
    latest = {review.author: review for review in pull.reviews if review.state != "COMMENTED"}
    return [review for review in latest.values() if review.state != "DISMISSED"]


def review_decision(pull: Pull) -> str | None:
    """None unless a rule demands reviews, even when someone has requested changes."""
    needed = max((rules.approvals for rules in pull.repo.rules(pull.base_branch)), default=0)
    if not needed:
        return None
    states = [review.state for review in opinions(pull) if can_push(pull.repo, review.author)]
    if "CHANGES_REQUESTED" in states:
        return "CHANGES_REQUESTED"
    return "APPROVED" if len(states) >= needed else "REVIEW_REQUIRED"


def can_push(repo: Repository, account: Actor) -> bool:
    return repo.role_of(account) in ("write", "admin") or account == APP


def has_merge_queue(pull: Pull) -> bool:
    return any(rules.merge_queue for rules in pull.repo.rules(pull.base_branch))


def check_open_at(pull: Pull, sha: str | None) -> None:
    if pull.closed or pull.pinned_mergeable == "CONFLICTING":
        raise Refusal(405, "Pull Request is not mergeable")
    if pull.draft:
        raise Refusal(405, "Pull Request is still a draft")
    if sha and sha != pull.head:
        raise Refusal(409, "Head branch was modified. Review and try the merge again.")


def check_rules(pull: Pull, method: str, by: Actor) -> None:
    repo = pull.repo
    if method not in repo.spec.merge_methods:
        raise Refusal(405, f"{METHOD_NAMES[method]} are not allowed on this repository.")
    classic, ruleset = repo.protection(pull.base_branch), repo.ruleset(pull.base_branch)
    if classic and repo.role_of(by) != "admin" and (problem := _forbids(classic, method) or _unmet(pull, classic)):
        raise Refusal(405, problem)
    if ruleset and not ruleset.bypass and (problem := _forbids(ruleset, method) or _unmet(pull, ruleset)):
        raise Refusal(405, f"Repository rule violations found\n\n{problem}\n\n")


def check_queue(pull: Pull) -> None:
    if not has_merge_queue(pull):
        raise Refusal(422, f"No merge queue found for branch '{pull.base_branch}'")
    for rules in pull.repo.rules(pull.base_branch):
        if problem := _unmet(pull, rules.but(strict=False)):
            raise Refusal(422, problem)


def _forbids(rules: Rules, method: str) -> str | None:
    if rules.merge_queue:
        return "Changes must be made through the merge queue"
    if method not in rules.merge_methods or (rules.linear_history and method == "merge"):
        return f"{METHOD_NAMES[method]} are not allowed on this repository."
    return None


def _unmet(pull: Pull, rules: Rules) -> str | None:
    for name in rules.required_checks:
        results = _results_named(pull, name, rules.required_app)
        if not results or not results <= PASSING:
            state = "expected" if not results else "in progress" if "pending" in results else "failing"
            return f'Required status check "{name}" is {state}.'
    if rules.strict and pull.is_behind:
        return "Required status checks are expected: the head branch is not up to date with the base branch."
    if rules.approvals and review_decision(pull) != "APPROVED":
        return f"At least {rules.approvals} approving review is required by reviewers with write access."
    if rules.signatures and not all(pull.repo.signatures.get(sha) for sha in pull.commits):
        return "Commits must have verified signatures."
    return None


def _results_named(pull: Pull, name: str, app: str | None) -> set[str]:
    """A check run and a status that share the name must both pass."""
    suites = [suite for suite in pull.repo.suites.get(pull.head, []) if app in (None, suite.app)]
    results = {run.conclusion or "pending" for suite in suites for run in suite.latest if run.name == name}
    return results | {status.state for status in pull.repo.latest_statuses(pull.head) if status.context == name}
