"""Whether a step of a job that passed can have run. A job passes just as well when its steps are skipped."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from regreen.recipe.expressions import PartlyKnown, Unknown, as_text, truth_of
from regreen.triage.accounts import DEPENDABOT

KNOWN_TO_THE_RUN = ("steps", "needs", "matrix", "env", "vars", "inputs", "runner", "secrets", "job", "strategy")
NO_SECRETS = PartlyKnown({"GITHUB_TOKEN": "token"}, lambda _: "")
WITH_SECRETS = "secrets.any"  # an expression that is false in a run that has none


class Trigger(NamedTuple):
    """What started a run. An empty actor or branch is unknown."""

    event: str
    actor: str = ""
    branch: str = ""  # that was pushed, or the pull request's own

    @property
    def runs_its_own_commit(self) -> bool:
        """Events such as `pull_request_target` take the workflow from the base, and check that out by default."""
        return self.event in ("", "pull_request", "push", "merge_group", "workflow_dispatch")


def condition_of(step: Mapping[str, Any], outer: str = "") -> str:
    """An expression for when the step runs and can fail its job. `outer` is that of the step which it is part of."""
    runs, may_fail = (bare(step.get(key)) for key in ("if", "continue-on-error"))
    return " && ".join(filter(None, (outer, runs and f"({runs})", may_fail and f"!({may_fail})")))


def may_hold(condition: str, trigger: Trigger) -> bool:
    """What only the run knows is taken to be in the step's favour."""
    context = dict.fromkeys(KNOWN_TO_THE_RUN, Unknown()) | {"github": _github(trigger), "hashFiles": _unknown}
    # Dependabot can be given secrets of its own, but only an administrator can see whether it has been.
    context |= {"secrets": NO_SECRETS} if trigger.actor == DEPENDABOT else {}
    return not condition or truth_of(condition, context) is not False


def bare(written: object) -> str:
    return as_text(written).replace("${{", "(").replace("}}", ")").strip()


def _unknown(*_: object) -> Unknown:
    return Unknown()


def _github(trigger: Trigger) -> PartlyKnown:
    event, actor, branch = trigger.event or "pull_request", trigger.actor or Unknown(), trigger.branch or Unknown()
    known: dict[str, Any] = {"event_name": event, "actor": actor, "triggering_actor": actor, "ref_type": "branch"}
    if event.startswith("pull_request"):
        pull = PartlyKnown({"user": PartlyKnown({"login": actor}), "head": PartlyKnown({"ref": branch})})
        known |= {"head_ref": branch, "event": PartlyKnown({"pull_request": pull})}
    if event == "pull_request":
        known |= {"ref": "refs/pull/0/merge", "ref_name": "0/merge"}
    if event == "push":
        ref = f"refs/heads/{branch}" if trigger.branch else Unknown()
        known |= {"ref": ref, "ref_name": branch, "head_ref": "", "event": PartlyKnown({"pull_request": None})}
    return PartlyKnown(known)
