"""Each case changes one fact about a workflow that may be pushed to."""

from dataclasses import replace

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from regreen.exposure.rule import (
    PushSetting,
    is_token_writable,
    our_push,
    reasons_to_ask,
    shows_default_token,
    to_own_pull,
)
from regreen.exposure.runs import Workflows
from regreen.recipe.triggers import passes
from regreen.triage.accounts import Account
from regreen.triage.snapshot import State, WorkflowFile
from tests.support.views import check, view

RENOVATE = {"author": Account(login="renovate[bot]", is_app=True), "branch": "renovate/attrs-23.x"}
CHECKOUT, TEST = {"uses": "actions/checkout@v4"}, {"run": "pytest"}
HEAD_CHECKOUT = CHECKOUT | {"with": {"ref": "${{ github.event.pull_request.head.sha }}"}}
KEY = {"KEY": "${{ secrets.DEPLOY_KEY }}"}
MERGE = {"run": 'gh pr merge --auto --squash "$PR_URL"'}
DEFAULT_BRANCH = "github.event.repository.default_branch"
CALLED = "./.github/workflows/1.yml"


def job(**keys):
    return {"steps": [CHECKOUT, TEST]} | {key.rstrip("_"): value for key, value in keys.items()}


def workflow(on=("push", "pull_request"), top=None, **keys):
    return {"name": "CI", "on": list(on) if isinstance(on, tuple) else on, "jobs": {"test": job(**keys)}} | (top or {})


def calling(uses=CALLED, **keys):
    return {"name": "CI", "on": "pull_request", "jobs": {"test": {"uses": uses, **keys}}}


def following(**keys):
    return workflow({"workflow_run": {"workflows": ["CI"]}}, top={"name": "Preview"}, env=KEY, **keys)


def with_input(default, if_="inputs.deploy", kind="boolean"):
    return workflow({"workflow_call": {"inputs": {"deploy": {"default": default, "type": kind}}}}, env=KEY, if_=if_)


def files_of(*documents):
    texts = (each if isinstance(each, str) else yaml.safe_dump(each) for each in documents)
    return tuple(WorkflowFile(path=f".github/workflows/{at}.yml", text=text) for at, text in enumerate(texts))


def reasons(*documents, default=False, configs=None, foreign=None, policy=None, own=False, old=None, **pull):
    seen = view(policy, **{"branch": "dependabot/pip/attrs-23.1.1"} | pull)
    push = our_push(seen, "regreen[bot]", ("app.py",), default_branch="main", may_merge_base=False)
    push = to_own_pull(push, "regreen/pr-1", "Bump attrs", is_new=True) if own else push
    files = files_of(*documents)
    workflows = Workflows(files, files, files, lambda *_: foreign and yaml.safe_dump(foreign))
    workflows = replace(workflows, on_branch=files_of(old)) if old else workflows
    return " ".join(reasons_to_ask(seen, push, PushSetting(workflows, workflows, configs or {}, lambda: default)))


ASKS_FOR_THE_KEY = {
    "in the job": [workflow(env=KEY)],
    "in the workflow": [workflow(top={"env": KEY})],
    "in a later step": [workflow(steps=[CHECKOUT, TEST, {"uses": "a/upload@v1", "with": KEY}])],
    "in a skipped step": [workflow(steps=[CHECKOUT, {"if": "github.ref == 'refs/heads/main'", "env": KEY}])],
    "in a service": [workflow(services={"db": {"env": KEY}})],
    "in brackets": [workflow(env={"A": "${{secrets [ 'deploy_key' ]}}"})],
    "after a brace": [workflow(env={"A": "${{ format('{0}}}', Secrets.DEPLOY_KEY) }}"})],
    "with no checkout": [workflow(env=KEY, steps=[{"run": "pip install -r requirements.txt"}])],
    "for an action that may fetch the code": [workflow(env=KEY, steps=[{"uses": "a/preview@v1"}])],
    "that the bot's run had without the code": [workflow(("push", "pull_request_target"), env=KEY)],
    "where the bot's run skipped the checkout": [
        workflow("pull_request_target", env=KEY, steps=[HEAD_CHECKOUT | {"if": "github.actor != 'dependabot[bot]'"}])
    ],
    "on any branch": [workflow({"push": {"branches": ["**"]}}, env=KEY)],
    "on the bot's branches": [workflow({"push": {"branches": ["main", "dependabot/**"]}}, env=KEY)],
    "into main": [workflow({"pull_request": {"branches": ["main"]}}, env=KEY)],
    "for the fix's files": [workflow({"push": {"paths": ["**.py"]}}, env=KEY)],
    "for the update's files": [workflow({"pull_request": {"paths": ["*.txt"]}}, env=KEY)],
    "unless the actor is the bot": [workflow(env=KEY, if_="github.actor != 'dependabot[bot]'")],
    "unless it is a fork": [workflow(env=KEY, if_="github.event.pull_request.head.repo.full_name == 'acme/api'")],
    "on failure": [workflow(env=KEY, if_="${{ failure() }}")],
    "by an output": [workflow(env=KEY, if_="needs.changes.outputs.python == 'true'")],
    "by a new function": [workflow(env=KEY, if_="brandNew(github.ref)")],
    "by a variable with a fallback": [workflow(env=KEY, if_="(vars.RUN_E2E || 'false') == 'true'")],
    "by a choice": [workflow(env=KEY, if_="(needs.a.outputs.b && 'full' || 'quick') == 'full'")],
    "by a formatted output": [workflow(env=KEY, if_="format('{0}!', needs.a.outputs.b) == 'yes!'")],
    "by a condition that a line's end makes true": [workflow(env=KEY, if_="${{ github.ref == 'refs/heads/main' }}\n")],
    "by an input's default": [calling(secrets="inherit"), with_input(True)],
    "by an input that is text": [calling(secrets="inherit"), with_input(True, "inputs.deploy == 'true'", "string")],
    "by an input that is not known": [
        calling(secrets="inherit", **{"with": {"deploy": "${{ brandNew() }}"}}),
        with_input(False),
    ],
    "once a preview is deployed": [workflow("deployment_status", env=KEY)],
    "that the bot's run had beside a cache": [
        workflow(env=KEY),
        workflow("pull_request_target", env=KEY, steps=[CHECKOUT, {"uses": "actions/cache@v4"}, {"run": "git fetch"}]),
    ],
    "that the bot's run had beside another repository's code": [
        workflow(env=KEY),
        workflow("pull_request_target", env=KEY, steps=[CHECKOUT | {"with": {"repository": "a/b", "ref": "v1"}}]),
    ],
    "that the bot's run passed to the unknown": [
        workflow(env=KEY),
        calling("a/b/.github/workflows/label.yml@v1", secrets="inherit") | {"on": "pull_request_target"},
    ],
    "inherited": [calling(secrets="inherit"), workflow("workflow_call", env=KEY)],
    "passed on": [calling(secrets={"a": KEY["KEY"]}), workflow("workflow_call", env={"A": "${{ secrets.a }}"})],
    "passed to the unknown": [calling("a/b/.github/workflows/c.yml@v1", secrets=KEY)],
    "in a run that only we start": [
        workflow(),
        workflow(
            {"workflow_run": {"workflows": ["CI"]}},
            top={"name": "Preview"},
            if_="github.actor != 'dependabot[bot]'",
            env=KEY,
            steps=[{"uses": "actions/download-artifact@v4"}],
        ),
    ],
}
PUSHES = {
    "no secret": [workflow()],
    "no workflow": [],
    "all commented out": ["# on: push\n---\n"],
    "the token": [workflow(env={"A": "${{ secrets.github_token }}"})],
    "not an expression": [workflow(steps=[CHECKOUT, {"run": "python -c 'secrets.token_hex()' ${{ 'secrets.A' }}"}])],
    "an output named so": [workflow(env={"A": "${{ steps.secrets.outputs.a }}"})],
    "only main": [workflow({"push": {"branches": ["main", "release/*"]}}, env=KEY)],
    "one level of branches": [workflow({"push": {"branches": ["*"]}}, env=KEY)],
    "not the bot's branches": [workflow({"push": {"branches-ignore": ["dependabot/**"]}}, env=KEY)],
    "tags": [workflow({"push": {"tags": ["v*"]}}, env=KEY)],
    "other events": [workflow(("release", "schedule", "workflow_dispatch", "merge_group"), env=KEY)],
    "another base": [workflow({"pull_request": {"branches": ["next"]}}, env=KEY)],
    "other files": [workflow({"pull_request": {"paths": ["docs/**"]}}, env=KEY)],
    "on closing": [workflow({"pull_request": {"types": ["closed", "opened"]}}, env=KEY)],
    "if main": [workflow(env=KEY, if_="github.event_name == 'push' && github.ref == 'refs/heads/main'")],
    "if a tag": [workflow(env=KEY, if_="${{ success() && startsWith(github.ref, 'refs/tags/') }}")],
    "if the default branch": [workflow(env=KEY, if_="github.ref_name == github.event.repository.default_branch")],
    "if its ref": [workflow(env=KEY, if_=f"github.ref == format('refs/heads/{{0}}', {DEFAULT_BRANCH})")],
    "if asked by hand": [workflow(env=KEY, if_="inputs.publish || github.event.inputs.publish == 'true'")],
    "not by an input's default": [calling(secrets="inherit"), with_input(False)],
    "not by the input given": [
        calling(secrets="inherit", **{"with": {"deploy": "${{ github.event_name == 'push' }}"}}),
        with_input(True),
    ],
    "the bot's run had it in another job": [
        workflow(env=KEY),
        workflow("pull_request_target", env=KEY, steps=[HEAD_CHECKOUT]),
    ],
    "the bot's run passed it to the same unknown": [
        calling("a/b/.github/workflows/label.yml@v1", secrets="inherit") | {"on": "pull_request_target"}
    ],
    "unless the author": [
        workflow("pull_request", env=KEY, if_="github.event.pull_request.user.login != 'dependabot[bot]'")
    ],
    "after a skipped job": [workflow(top={"jobs": {"a": job(if_=False), "b": job(needs="a", env=KEY)}})],
    "not passed on": [calling(), workflow("workflow_call", env=KEY)],
    "the bot's run had it": [workflow("pull_request_target", env=KEY, steps=[HEAD_CHECKOUT])],
    "the base's code": [workflow("pull_request_target", env=KEY, if_="github.actor != 'dependabot[bot]'")],
    "permissions that the bot's run had": [workflow(permissions={"contents": "write"})],
}


@pytest.mark.parametrize("case", ASKS_FOR_THE_KEY)
def test_a_secret_that_the_push_would_hand_over_needs_approval(case):
    assert "would get DEPLOY_KEY, which" in reasons(*ASKS_FOR_THE_KEY[case])
    assert reasons(*ASKS_FOR_THE_KEY[case], policy={"exposable_secrets": ["deploy_*"]}) == ""


@pytest.mark.parametrize("case", PUSHES)
def test_a_push_that_gives_nothing_new_goes_ahead(case):
    assert reasons(*PUSHES[case]) == ""


@pytest.mark.parametrize(
    "document",
    [
        workflow(env={"A": "${{ toJSON(secrets) }}"}),
        workflow(env={"A": "${{ secrets[matrix.name] }}"}),
        calling("a/b/.github/workflows/c.yml@v1", secrets="inherit"),
    ],
)
def test_what_can_reach_any_secret_is_not_let_through_by_naming_some(document):
    assert "every secret" in reasons(document, policy={"exposable_secrets": ["DEPLOY_KEY"]})


def test_another_repositorys_workflow_is_read_where_it_can_be():
    caller = calling("a/b/.github/workflows/c.yml@v1", secrets="inherit")
    assert reasons(caller, foreign=workflow("workflow_call")) == ""
    assert "DEPLOY_KEY" in reasons(caller, foreign=workflow("workflow_call", env=KEY))


def test_a_push_runs_the_branchs_own_workflow_although_the_base_has_dropped_the_secret():
    assert "DEPLOY_KEY" in reasons(workflow(), old=workflow("push", env=KEY))


def test_a_file_that_cannot_be_read_is_no_permission():
    assert "could not be read" in reasons("on: push\njobs: [")


def test_a_file_saved_on_windows_is_read_alike():
    assert "DEPLOY_KEY" in reasons("\ufeff" + yaml.safe_dump(workflow(env=KEY)).replace("\n", "\r\n"))


@pytest.mark.parametrize(("default", "said"), [(True, "would get a writable token"), (None, "could not be read")])
def test_the_default_token_counts_only_where_nothing_overrides_it(default, said):
    assert said in reasons(workflow(), default=default)
    assert reasons(workflow(top={"permissions": {}}), default=default) == ""
    assert reasons(workflow(top={"permissions": "write-all"}, permissions="read-all"), default=default) == ""
    assert reasons(workflow(), default=default, **RENOVATE) == ""


def test_renovates_run_had_everything_that_a_job_which_it_started_gets():
    assert reasons(workflow(env=KEY), **RENOVATE) == ""
    assert reasons(workflow(env=KEY, steps=[{"uses": "a/preview@v1"}]), **RENOVATE) == ""
    not_for_it = "github.actor != 'renovate[bot]'"
    assert "DEPLOY_KEY" in reasons(workflow(env=KEY, if_=not_for_it), **RENOVATE)
    assert "DEPLOY_KEY" in reasons(workflow(steps=[CHECKOUT, {"if": not_for_it, "env": KEY}]), **RENOVATE)
    assert "DEPLOY_KEY" in reasons(workflow(env=KEY), checks=[check(state=State.SKIPPED)], **RENOVATE)
    assert "DEPLOY_KEY" in reasons(workflow({"pull_request": {"paths": ["*.py"]}}, env=KEY), **RENOVATE)
    assert "writable token" in reasons(workflow(permissions={"id-token": "write"}, if_=not_for_it), **RENOVATE)


ON_SUCCESS = "github.event.workflow_run.conclusion == 'success'"
RED, SKIPPED = check("test", State.FAILED), check("preview", State.SKIPPED)


def after_the_test(**keys):
    return workflow(top={"jobs": {"test": job(), "preview": job(needs="test", **keys)}})


@pytest.mark.parametrize(
    ("condition", "checks", "asks"),
    [
        (ON_SUCCESS, [RED], True),
        (ON_SUCCESS, [check(), check(state=State.FAILED, workflow="B")], False),
        (f"{ON_SUCCESS} && github.event.workflow_run.event == 'push'", [RED], False),
        (None, [RED], False),
    ],
)
def test_a_run_that_follows_only_success_did_not_follow_the_bots_failure(condition, checks, asks):
    said = reasons(workflow("pull_request"), following(if_=condition, steps=[HEAD_CHECKOUT]), checks=checks)
    assert ("DEPLOY_KEY" in said) == asks


def test_a_skipped_job_is_told_from_its_namesakes_and_its_neighbours():
    elsewhere = check("preview", workflow="Docs")
    assert "DEPLOY_KEY" in reasons(after_the_test(env=KEY), checks=[RED, SKIPPED, elsewhere], **RENOVATE)
    assert "DEPLOY_KEY" in reasons(after_the_test(env=KEY, name="${{ matrix.a }}"), checks=[RED], **RENOVATE)
    called = (calling(secrets="inherit"), after_the_test(env=KEY) | {"on": "workflow_call"})
    nested = [check("test (3.12) / test", State.FAILED), check("test (3.12) / preview", State.SKIPPED)]
    assert "DEPLOY_KEY" in reasons(*called, checks=nested, **RENOVATE)
    assert reasons(*called, checks=[each.but(state=State.PASSED) for each in nested], **RENOVATE) == ""


@pytest.mark.parametrize(
    ("scope", "default", "asks"),
    [("contents", False, True), ("contents", None, True), ("contents", True, False), ("id-token", True, True)],
)
def test_the_bots_run_had_no_more_of_the_default_token_than_the_default_gives(scope, default, asks):
    said = reasons(after_the_test(permissions={scope: "write"}), checks=[RED, SKIPPED], default=default, **RENOVATE)
    assert ("writable token" in said) == asks


def test_an_environments_secret_is_not_its_namesake():
    document = after_the_test(environment={"name": "production"}) | {"env": KEY}
    assert "DEPLOY_KEY" in reasons(document, checks=[RED, SKIPPED], **RENOVATE)
    assert reasons(document, checks=[check(), check("preview")], **RENOVATE) == ""


@pytest.mark.parametrize("case", ["not the bot's branches", "on closing", "unless the author"])
def test_a_pull_request_of_our_own_starts_what_the_bots_does_not(case):
    assert "DEPLOY_KEY" in reasons(*PUSHES[case], own=True)


def merging(step=MERGE, on="pull_request", **keys):
    return workflow(on, steps=[step], **keys)


def mergify(*conditions):
    rule = {"conditions": list(conditions), "actions": {"merge": None}}
    return {".mergify.yml": yaml.safe_dump({"pull_request_rules": [rule]})}


BY_AUTHOR = "github.event.pull_request.user.login == 'dependabot[bot]'"
KODIAK = '[merge.automerge_dependencies]\nversions = ["patch"]\nusernames = ["dependabot"]'


@pytest.mark.parametrize(
    ("document", "keys", "merges"),
    [
        (merging(if_=BY_AUTHOR), {}, True),
        (merging(on="pull_request_target", if_=BY_AUTHOR), {}, True),
        (merging({"uses": "pascalgn/automerge-action@v0"}, "check_suite"), {}, True),
        (merging({"uses": "fastify/github-action-merge-dependabot@v3"}), {"needs_review": True}, True),
        (merging({"uses": "actions/github-script@v7", "with": {"script": "github.rest.pulls.merge(x)"}}), {}, True),
        (merging(if_="github.actor == 'dependabot[bot]'"), {}, False),
        (merging(if_=BY_AUTHOR), {"own": True}, False),
        (merging(), {"needs_review": True}, False),
        (merging({"run": "gh pr review --approve && gh pr merge"}), {"needs_review": True}, True),
        (merging({"run": "gh pr create && gh pr merge"}, "schedule"), {}, False),
        (workflow(), {"configs": mergify("author=dependabot[bot]", "check-success=test")}, True),
        (workflow(), {"configs": mergify({"or": ["label=ship", "author~=^dependabot"]})}, True),
        (workflow(), {"configs": mergify("-label=wip")}, True),
        (workflow(), {"configs": mergify("author = dependabot[bot]", "#approved-reviews-by>=1")}, False),
        (workflow(), {"configs": mergify("label=ship")}, False),
        (workflow(), {"configs": {".kodiak.toml": KODIAK}}, True),
        (workflow(), {"configs": {".kodiak.toml": "version = 1"}}, False),
        (workflow(), {"configs": {".kodiak.toml": "version = 1"}, "labels": ["automerge"]}, True),
        (workflow(), {"configs": {".bulldozer.yml": "merge: {trigger: {labels: [ship]}}"}, "labels": ["ship"]}, True),
    ],
)
def test_other_automation_that_would_merge_our_commit_needs_approval(document, keys, merges):
    assert ("merged unreviewed" in reasons(document, **keys)) == merges


def test_only_the_log_of_a_job_with_the_default_token_tells_of_the_default():
    assert shows_default_token(check(), files_of(workflow()))
    assert not shows_default_token(check(), files_of(workflow(permissions={})))
    assert not shows_default_token(check(), files_of(workflow(top={"permissions": "read-all"})))
    log = "1Z ##[group]GITHUB_TOKEN Permissions\n2Z Contents: {}\n3Z ##[endgroup]\n4Z Secret source: {}\nA: write"
    said = [("write", "Actions"), ("read", "Actions"), ("read", "Dependabot")]
    assert [is_token_writable(log.format(*each)) for each in said] == [True, False, None]


@pytest.mark.parametrize(
    ("pattern", "fitting", "other"),
    [
        ("*.jsx?", "page.js", "page.jsxx"),
        ("v[12].[0-9]+", "v1.10", "v3.1"),
        ("**/README.md", "README.md", "README.mdx"),
        ("docs/**/*.md", "docs/a/b/c.md", "src/docs/c.md"),
        ("feature/*", "feature/a", "feature/a/b"),
    ],
)
def test_filters_are_read_as_github_documents_them(pattern, fitting, other):
    assert (passes((pattern,), fitting), passes((pattern,), other)) == (True, False)


_KEYS = st.sampled_from(["on", "jobs", "steps", "if", "needs", "uses", "secrets", "permissions", "with", "run", "push"])
_VALUES = st.recursive(
    st.sampled_from([None, True, "push", "inherit", CALLED, "${{ secrets", "(", "a/b@c"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_KEYS, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.dictionaries(_KEYS, _VALUES), _VALUES)
def test_no_other_job_or_file_hides_a_secret(other_job, other_file):
    document = workflow(top={"jobs": {"other": other_job, "test": job(env=KEY)}})
    assert "DEPLOY_KEY" in reasons(document, yaml.safe_dump(other_file))
