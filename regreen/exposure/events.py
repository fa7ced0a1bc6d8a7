"""The events that a push sets off, and which workflows and jobs each of them starts."""

import re
from dataclasses import dataclass
from typing import Any

from regreen.packages.tree import mapping
from regreen.recipe.expressions import Context, PartlyKnown, Unknown, as_text, evaluate
from regreen.recipe.triggers import events_of, passes, patterns_of
from regreen.recipe.workflow_files import as_list
from regreen.triage.accounts import DEPENDABOT
from regreen.triage.snapshot import Check, State

_OF_THE_PUSH = ("create", "push", "pull_request")
ON_THE_BRANCH = (*_OF_THE_PUSH, "deployment_status")  # these check out the update unasked
_WRAPPED = re.compile(r"\$\{\{((?:(?!\$\{\{).)*)\}\}", re.DOTALL)
_OF_THE_RUN = ("env", "job", "matrix", "needs", "runner", "secrets", "steps", "strategy", "vars")
_UNFORESEEN = ("success", "failure", "cancelled", "hashFiles")
_UNKNOWN = Unknown()


@dataclass(frozen=True)
class BranchPush:
    """A push to a pull request's branch, the bot's or ours."""

    repo: str
    actor: str
    author: str  # of the pull request
    branch: str
    base_branch: str
    default_branch: str = ""  # empty if it is not known
    title: str = ""
    labels: tuple[str, ...] = ()
    actions: tuple[str, ...] = ("synchronize",)  # what happens to the pull request
    pushed_paths: tuple[str, ...] | None = None  # None when it may be any
    pull_paths: tuple[str, ...] | None = None
    checks: tuple[Check, ...] = ()  # what came of it, if it has been made


@dataclass(frozen=True)
class Event:
    name: str
    push: BranchPush
    action: str = ""
    after: str = ""  # for `workflow_run`, the name of the workflow that ran
    after_event: str = ""  # and what started that

    @property
    def is_restricted(self) -> bool:
        """GitHub gives such a run no Actions secret, and a read-only token unless `permissions` asks for more."""
        return self.push.actor == DEPENDABOT and self.name in ON_THE_BRANCH

    def starts(self, workflow: dict[str, Any]) -> bool:
        events, push = events_of(workflow), self.push
        filters = mapping(events.get(self.name))
        branches, paths = patterns_of(filters, "branches"), patterns_of(filters, "paths")
        if self.name not in events:
            return False
        if self.name == "push":
            is_for_tags = not branches and filters.keys() & {"tags", "tags-ignore"}
            return not is_for_tags and passes(branches, push.branch) and _touches(paths, push.pushed_paths)
        if self.name.startswith("pull_request"):
            is_wanted = self.action in (as_list(filters.get("types")) or [self.action])
            return is_wanted and passes(branches, push.base_branch) and _touches(paths, push.pull_paths)
        if self.name == "workflow_run":
            followed = tuple(as_text(name).lower() for name in as_list(filters.get("workflows")))
            is_followed = self.after.lower() in followed or passes(followed, self.after.lower())
            return is_followed and passes(branches, push.branch)
        return True

    def rules_out(self, condition: object, inputs: object = _UNKNOWN) -> bool:
        """Whether an `if:` is sure to be false. One that cannot be read is not.

        Any text outside the braces makes it true, even the line's end that `if: >` leaves.
        """
        text = as_text(condition)
        expression = wrapped[1] if (wrapped := _WRAPPED.fullmatch(text)) else text
        negated = f"!({expression.strip() or 'true'})"
        return "${{" not in expression and evaluate(negated, self._context(inputs), guesses=False) is True

    def value_of(self, written: object, inputs: object) -> object:
        """Of an input to a called workflow."""
        if "${{" not in (text := as_text(written)):
            return written
        wrapped = _WRAPPED.fullmatch(text)
        value = evaluate(wrapped[1], self._context(inputs), guesses=False) if wrapped else None
        return Unknown() if value is None else value

    def _context(self, inputs: object) -> Context:
        push, owner = self.push, self.push.repo.partition("/")[0]
        repository = PartlyKnown({"full_name": push.repo, "owner": PartlyKnown({"login": owner})})
        repository["default_branch"] = push.default_branch or Unknown()
        sender = PartlyKnown({"login": push.actor})
        github: dict[str, object] = {"event_name": self.name, "repository": push.repo, "repository_owner": owner}
        payload: dict[str, object] = {"repository": repository, "inputs": None}
        if self.name in (*_OF_THE_PUSH, "pull_request_target", "workflow_run"):
            github |= {"actor": push.actor, "triggering_actor": push.actor}
            payload |= {"sender": sender}
        if self.name in ("create", "push"):
            github |= {"ref": f"refs/heads/{push.branch}", "ref_name": push.branch, "ref_type": "branch"}
            github |= {"head_ref": "", "base_ref": ""}
            payload |= {"ref": github["ref"] if self.name == "push" else push.branch, "pull_request": None}
        elif self.name.startswith("pull_request"):
            # A pull request's number is never what a condition on the ref is after.
            ref = "refs/pull/0/merge" if self.name == "pull_request" else Unknown()
            github |= {"ref": ref, "ref_type": "branch", "head_ref": push.branch, "base_ref": push.base_branch}
            github |= {"ref_name": "0/merge"} if self.name == "pull_request" else {}
            payload |= {"action": self.action, "pull_request": self._pull(repository), "label": None}
        elif self.name == "workflow_run":
            run = {"head_branch": push.branch, "actor": sender, "name": self.after, "head_repository": repository}
            has_failed = any(check.workflow == self.after and check.state == State.FAILED for check in push.checks)
            ending = {"event": self.after_event, "conclusion": "failure" if has_failed else Unknown()}
            payload |= {"workflow_run": PartlyKnown({**run, **ending})}
        functions = dict.fromkeys(_UNFORESEEN, lambda *_: Unknown())
        known = {"github": PartlyKnown(github | {"event": PartlyKnown(payload)}), "inputs": inputs}
        return dict.fromkeys(_OF_THE_RUN, Unknown()) | functions | known

    def _pull(self, repository: PartlyKnown) -> PartlyKnown:
        push = self.push
        return PartlyKnown(
            {
                "user": PartlyKnown({"login": push.author}),
                "title": push.title,
                "labels": [PartlyKnown({"name": label}) for label in push.labels],
                "head": PartlyKnown({"ref": push.branch, "repo": repository}),
                "base": PartlyKnown({"ref": push.base_branch, "repo": repository}),
                "draft": False,
                "merged": False,
            }
        )


def first_events(push: BranchPush) -> list[Event]:
    """Those that no other workflow sets off. Other services' reports on the new commit, and on its preview, are too."""
    of_the_pull = [Event(name, push, each) for name in ("pull_request", "pull_request_target") for each in push.actions]
    names = ["push", "check_suite", "check_run", "status", "deployment_status"]
    names += ["create"] if "opened" in push.actions else []
    return [*(Event(name, push) for name in names), *of_the_pull]


def _touches(patterns: tuple[str, ...], paths: tuple[str, ...] | None) -> bool:
    return not patterns or paths is None or any(passes(patterns, path) for path in paths)
