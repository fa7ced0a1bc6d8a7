"""Pull requests of Regreen's own: a standalone fix, or one for a red base branch."""

from urllib.parse import quote

from temporalio import activity

from activities.faults import Refused
from activities.github.client import GitHub, Json, connect
from activities.github.gate import pass_gate
from regreen.repair.endings import Found
from regreen.repair.plan import OwnPull
from regreen.triage.snapshot import Permit
from regreen.values import Frozen


class Proposal(Frozen):
    permit: Permit
    pull: OwnPull
    body: str = ""


@activity.defn
def find_own_pull(proposal: Proposal) -> Found:
    with connect(proposal.permit.repo) as github:
        if pull := _existing(github, proposal.pull):
            return Found(number=pull["number"], is_open=pull["state"] == "open")
        ref = github.request("GET", f"/repos/{github.target}/git/ref/heads/{quote(proposal.pull.branch)}")
        return Found(tip=ref.body["object"]["sha"] if ref.ok else "")


@activity.defn
def open_own_pull(proposal: Proposal) -> int:
    """Looks for it first, so a retry finds what a lost reply created."""
    wanted = proposal.pull
    with connect(proposal.permit.repo) as github:
        if not (pull := _existing(github, wanted)):
            pass_gate(github.settings, proposal.permit)
            fields = {"title": wanted.title, "head": wanted.branch, "base": wanted.base_branch, "body": proposal.body}
            pull = github.rest("POST", f"/repos/{github.target}/pulls", fields)
    if pull["head"]["ref"] != wanted.branch:
        raise Refused(f"#{pull['number']} was opened for the same purpose meanwhile.")
    return int(pull["number"])


def _existing(github: GitHub, wanted: OwnPull) -> Json | None:
    """A closed one counts too: someone has said no to it."""
    path, owner = f"/repos/{github.target}/pulls", github.repository["owner"]
    same = github.pages(path, params={"state": "all", "head": f"{owner}:{wanted.branch}"})
    related = (
        pull
        for pull in github.pages(path, params={"base": wanted.base_branch})
        if pull["head"]["ref"].startswith(wanted.family) and _is_in_the_repository(pull)
    )
    return next(same, None) or next(related, None)


def _is_in_the_repository(pull: Json) -> bool:
    """Anyone can give a fork's branch a name like ours."""
    return bool(pull["head"]["repo"]) and pull["head"]["repo"]["id"] == pull["base"]["repo"]["id"]
