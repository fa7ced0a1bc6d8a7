"""A pull request that merges. Each test changes one fact about it."""

from datetime import UTC, datetime, timedelta

from regreen.packages.changes import DiffAccount
from regreen.packages.updates import Update
from regreen.settings.policy import Policy, parse_flags
from regreen.triage.accounts import Account
from regreen.triage.snapshot import (
    GITHUB,
    Branch,
    ChangedFile,
    Check,
    Commit,
    PullRequest,
    PullView,
    State,
    WorkflowFile,
)

NOW = datetime(2026, 6, 1, tzinfo=UTC)
YESTERDAY = NOW - timedelta(days=1)
BOT = Account(login="dependabot[bot]", is_app=True, id=49_699_333)
HEAD, BASE, OURS = "a" * 40, "b" * 40, "c" * 40
# Its one job stands for a check of any name.
CI = WorkflowFile(path=".github/workflows/ci.yml", text="{name: CI, jobs: {a: {name: '${{ x }}', steps: [run: tox]}}}")


def check(name="test", state=State.PASSED, **more):
    usual = {"id": 1, "app": "github-actions", "workflow": "CI", "run_id": 7, "started_at": YESTERDAY}
    return Check(name=name, state=state, **usual | more)


def commit(sha=HEAD, author=BOT.login, committer=GITHUB, signature_valid=True):
    return Commit(sha=sha, author=author, committer=committer, signature_valid=signature_valid, date=YESTERDAY)


def view(policy=None, base=None, **pull):
    usual = {
        "number": 1,
        "title": "Bump attrs from 23.1.0 to 23.1.1",
        "author": BOT,
        "head": HEAD,
        "fork_point": BASE,
        "opened_at": YESTERDAY,
        "commits": [commit()],
        "files": [ChangedFile(path="requirements.txt")],
        "updates": [Update(name="attrs", old="23.1.0", new="23.1.1")],
        "diff": DiffAccount(),
        "arrivals": (),
        "checks": [check()],
    }
    return PullView(
        repo="acme/api",
        pull=PullRequest(**usual | pull),
        base=Branch(**{"name": "main", "tip": BASE, "workflows": [CI]} | (base or {})),
        policy=Policy.model_validate(parse_flags(policy or {})),
        now=NOW,
    )
