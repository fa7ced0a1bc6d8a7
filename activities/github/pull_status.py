"""How a pull request stands, in few enough bytes to be asked for again and again."""

from temporalio import activity

from activities.github.client import connect
from activities.github.logs import MAX_FAILURES
from activities.github.reading import read_view
from regreen.repair.endings import PullStatus
from regreen.triage.ci import Light, is_inherited, judge_ci, latest
from regreen.triage.snapshot import PullRef, State

_MAX_NAMES = 500


@activity.defn(name="glance_at")  # as histories have stored it
def read_pull_status(ref: PullRef) -> PullStatus:
    with connect(ref.repo) as github:
        view = read_view(github, ref)
    pull, ci = view.pull, judge_ci(view)
    passed = [check.name for check in latest(pull.checks) if check.state == State.PASSED]
    return PullStatus(
        head=pull.head,
        is_open=pull.is_open,
        is_merged=pull.is_merged,
        has_conflict=pull.mergeable == "CONFLICTING",
        merges_itself=pull.auto_merge_enabled,
        ci=ci.but(checks=ci.checks[:MAX_FAILURES] if ci.light == Light.RED else ()),
        recorded_commits=pull.ledger.commits if pull.ledger else (),
        base_fails_alike=ci.light == Light.RED and is_inherited(view, ci),
        passed=tuple(passed[:_MAX_NAMES]) if ci.light == Light.GREEN else (),
    )
