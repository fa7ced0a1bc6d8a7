"""When no fix holds for a group's culprits, its other updates get a pull request of their own."""

from temporalio.exceptions import ActivityError

from activities.faults import Refused
from regreen.records.messages import Outcome, Recipe, Trial
from regreen.repair.endings import Stop
from regreen.repair.plan import OwnPull, plan_for_rest
from regreen.repair.wording import account_of
from workflows.calls import explain, failed_with
from workflows.repair.github_writes import GitHubWrites
from workflows.repair.steps import Repair


async def offer_the_rest(repair: Repair, github: GitHubWrites, gave_up: Stop) -> Stop:
    """The ending, with what became of the rest. After a fault, the next scan gets here again with no attempt left."""
    rest, recipe = repair.reproduction.rest, repair.reproduction.recipe
    plan, record, result = github.plan, github.record, repair.result
    if gave_up.outcome != Outcome.GAVE_UP or not (rest and recipe) or github.tip in record.commits:
        return gave_up
    if github.view.policy.dry_run:
        return Stop(gave_up.outcome, f"The rest of the group passes. A dry run does not propose it. {gave_up.reason}")
    github.plan = plan_for_rest(github.view, plan, result.culprits)
    assert github.plan.own_pull
    try:
        news = await _propose(repair, github, github.plan.own_pull, rest, recipe)
    except ActivityError as error:
        if not failed_with(error, Refused):
            raise
        news = f"The rest of the group passes, but could not be proposed. {explain(error)}"
    finally:
        github.plan, github.tip, repair.result = plan, plan.source.head, result
    # Its commit is no fix of this pull request, to be shown on it or recovered for it.
    github.record = github.record.but(commits=record.commits, fixes=record.fixes, concerns=record.concerns)
    return Stop(gave_up.outcome, f"{news} {gave_up.reason}")


async def _propose(repair: Repair, github: GitHubWrites, own_pull: OwnPull, rest: Trial, recipe: Recipe) -> str:
    await repair.step("Proposing the rest of the group.")
    found = await github.find(own_pull)
    if found.number and not found.is_open:
        return f"The rest of the group was in #{found.number}, which is closed."
    if found.tip and found.tip not in github.record.commits:
        return f"The rest of the group passes, but the branch {own_pull.branch} is in the way."
    if not (found.number or found.tip):
        # Whoever is asked to approve the push reads the patch from the result.
        repair.result = repair.result.but(patch=rest.patch, generated=rest.generated, concerns=rest.concerns)
        await github.push(account_of(rest, recipe, repair.result), repair.budget, repair.progress())
    return f"The rest of the group is in #{found.number or await github.propose(own_pull)}, for you to merge."
