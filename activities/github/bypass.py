"""Whether our credentials may bypass a ruleset. GitHub calls a pull request blocked even when they may."""

from activities.github.client import GitHub, Json
from activities.github.parsing import nodes_of

_MAX_RULESETS = 5


def can_bypass(github: GitHub, ref: Json) -> bool:
    """The answer is kept in the branch's node, which lasts for one read."""
    if "canBypass" not in ref:
        # An administrator's merge would pass classic protection too, which is never ours to do.
        is_classic = ref.get("branchProtectionRule") or ref.get("refUpdateRule")
        ids = {ruleset["databaseId"] for rule in nodes_of(ref["rules"]) if (ruleset := rule.get("repositoryRuleset"))}
        ref["canBypass"] = not is_classic and any(_lists_us(github, each) for each in sorted(ids)[:_MAX_RULESETS])
    return bool(ref["canBypass"])


def _lists_us(github: GitHub, ruleset: int) -> bool:
    reply = github.request("GET", f"/repos/{github.target}/rulesets/{ruleset}")
    return reply.ok and reply.body.get("current_user_can_bypass") in ("always", "pull_requests_only", "exempt")
