"""No snapshot merges with a failing, unfinished or foreign element, whatever else it holds and whatever the policy."""

from datetime import timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from regreen.packages.changes import DiffAccount, PackageChange
from regreen.packages.updates import Update
from regreen.records.breakages import Breakage
from regreen.records.ledger import Record
from regreen.records.messages import Outcome
from regreen.triage.accounts import Account
from regreen.triage.report import MERGES, Action
from regreen.triage.rules import decide
from regreen.triage.snapshot import GITHUB, BaseChanges, Requirement, State
from tests.regreen.triage.test_releases import UNFIT
from tests.support.views import BASE, BOT, HEAD, NOW, check, commit, view

HARMLESS = (State.PASSED, State.SKIPPED)
NOT_PASSING = st.sampled_from([state for state in State if state not in HARMLESS])
NAMES = st.sampled_from(["test", "lint", "build (3.12)"])

CHORES = [
    check("DCO", app="dco"),
    check("label"),
    check("CodeQL"),
    check("codecov/patch", app=""),
    check(workflow="New"),
]
BASE_FAULTS = [
    {"pull": {"base_changes": None}},
    {"pull": {"base_changes": BaseChanges(tip="", is_complete=False)}},
    {"pull": {"base_changes": BaseChanges(tip="", paths=["uv.lock"])}},
    {"base": {"checks": (check("unit", State.FAILED),)}},
]

POLICIES = st.fixed_dictionaries(
    {
        "approve": st.booleans(),
        "auto_merge": st.booleans(),
        "fix_base": st.booleans(),
        "sandbox": st.booleans(),
        "merge_up_to": st.sampled_from(["patch", "minor", "major"]),
        "ci_timeout": st.sampled_from(["1m", "2h", "30d"]),
        "ignored_checks": st.sampled_from([[], ["coverage"]]),
    }
)


def jobs(states, ids=range(1, 99)):
    places = {"workflow": st.sampled_from(["CI", "Docs"]), "event": st.sampled_from(["push", "pull_request"])}
    return st.builds(check, NAMES, states, id=st.sampled_from(ids), run_id=st.integers(1, 3), **places)


@st.composite
def mergeable_views(draw):
    """Green in many ways: with skips, ignored failures, failures that a later run replaced, and long branches."""
    latest = draw(st.lists(jobs(st.sampled_from(HARMLESS), range(50, 99)), max_size=4))
    replaced = [each.but(id=1, state=draw(NOT_PASSING)) for each in latest if each.state == State.PASSED]
    policy = draw(POLICIES)
    ignored = [check("coverage", draw(NOT_PASSING))] if policy["ignored_checks"] else []
    return view(
        policy,
        {"checks": draw(st.lists(jobs(st.sampled_from(State)), max_size=2))},
        checks=draw(st.permutations([check("unit", id=100), *latest, *replaced, *ignored])),
        commits=[*(commit(f"{number:040}") for number in range(draw(st.integers(0, 3)))), commit()],
        merge_state=draw(st.sampled_from(["CLEAN", "HAS_HOOKS", ""])),
        has_merge_queue=draw(st.booleans()),
        ledger=draw(
            st.none() | st.builds(Record, head=st.just(HEAD), base=st.just(BASE), outcome=st.sampled_from(Outcome))
        ),
    )


def added_to(field, items):
    """Anywhere ahead of the last item, which for commits is the head."""

    def spoiler(item, place):
        def spoil(pull):
            present = getattr(pull, field)
            at = place % max(len(present), 1)
            return pull.but(**{field: (*present[:at], item, *present[at:])})

        return spoil

    return st.builds(spoiler, items, st.integers(0, 9))


def replacing(**strategies):
    changes = st.one_of(values.map(lambda value, name=name: {name: value}) for name, values in strategies.items())
    return changes.map(lambda change: lambda pull: pull.but(**change))


STATUSES = jobs(NOT_PASSING).map(lambda job: job.but(id=0, app="", workflow="", event="", run_id=0))
FOREIGN_COMMITS = st.one_of(
    st.builds(commit, st.just("f" * 40), st.sampled_from(["sam", "dependabot", "renovate[bot]", "regreen[bot]", ""])),
    st.builds(commit, st.just("f" * 40), committer=st.sampled_from(["sam", "github", ""])),
    st.builds(
        commit,
        st.just("f" * 40),
        committer=st.sampled_from([GITHUB, BOT.login]),
        signature_valid=st.sampled_from([False, None]),
    ),
)
VERSIONS = st.tuples(*[st.integers(0, 12)] * 3)


@st.composite
def wrong_steps(draw):
    """Down, or to a prerelease."""
    low, high = (".".join(map(str, each)) for each in sorted(draw(st.sets(VERSIONS, min_size=2, max_size=2))))
    old, new = draw(st.sampled_from([(high, low), (low, f"{high}rc1"), (low, f"{high}-beta.2")]))
    prefix = draw(st.sampled_from(["", "v", "^", ">="]))
    return PackageChange(name="oak", old=prefix + old, new=prefix + new)


WRONG_WAY = wrong_steps()
NOT_RUN = st.sampled_from([".github/workflows/release.yml", "Dockerfile", "deploy/compose.yaml"])
FOR_A_PERSON = st.one_of(
    WRONG_WAY,
    st.just(PackageChange(name="elm", new="1.0")),
    NOT_RUN.map(lambda path: PackageChange(name="oak", old="3", new="4", paths=[path])),
)
FLAWED_DIFFS = st.one_of(
    st.none(),
    st.builds(DiffAccount, changes=st.tuples(FOR_A_PERSON)),
    st.builds(DiffAccount, strays=st.tuples(st.sampled_from(["app.py", ".github/regreen.toml", "Makefile"]))),
    st.just(DiffAccount(stale_locks=["uv.lock"])),
    st.just(DiffAccount(install_scripts=["oak"])),
)
FLAWS = st.one_of(
    added_to("checks", jobs(NOT_PASSING, ids=[200])),
    added_to("checks", STATUSES),
    added_to("runs", jobs(NOT_PASSING).map(lambda run: run.but(id=0, run_id=9))),
    added_to("commits", FOREIGN_COMMITS),
    added_to("commits", FOREIGN_COMMITS.map(lambda foreign: foreign.but(is_disposable=True))),
    replacing(
        author=st.sampled_from([Account(), Account(login="dependabot"), BOT.but(is_app=False)]),
        head=st.just("e" * 40),
        is_fork=st.just(True),
        is_draft=st.just(True),
        is_open=st.just(False),
        labels=st.tuples(st.sampled_from(["regreen:hold", "do-not-merge", "DO NOT MERGE", "status: blocked"])),
        diff=FLAWED_DIFFS,
        arrivals=st.none() | st.tuples(UNFIT),
        updates=st.tuples(WRONG_WAY | st.just(Update(name="oak", successor="elm"))),
        branch=st.just("revert-1-dependabot/pip/attrs-23.1.1"),
        merged_before=st.integers(1, 9),
        body=st.sampled_from(
            ["<summary>Install script changes</summary>postinstall", "a matching PR was automerged previously"]
        ),
        unreadable=st.just("A page is missing."),
        ledger_tampered=st.just(True),
        changes_requested=st.just(True),
        mergeable=st.sampled_from(["CONFLICTING", "UNKNOWN", "NEW_WORD"]),
        merge_state=st.sampled_from(["DIRTY", "UNKNOWN", "NEW_WORD"]),
        opened_at=st.integers(-60, 119).map(lambda seconds: NOW - timedelta(seconds=seconds)),
        checks=st.sampled_from([(), (check(state=State.SKIPPED),), (check("renovate/stability-days"),)]),
    ),
)


@given(mergeable_views())
def test_without_a_flaw_every_snapshot_merges_and_names_its_evidence(green):
    decision = decide(green)
    assert decision.action in MERGES
    assert "unit" in decision.reason
    assert "coverage" not in decision.reason


@settings(max_examples=400)
@given(mergeable_views(), st.lists(FLAWS, min_size=1, max_size=2))
def test_with_any_flaw_none_merges_and_each_gets_a_reason(green, flaws):
    pull = green.pull
    for spoil in flaws:
        pull = spoil(pull)
    decision = decide(green.but(pull=pull))
    assert decision.action not in MERGES
    assert decision.reason.endswith(".")


@given(mergeable_views(), NOT_PASSING, st.integers(1, 3))
def test_no_skip_hides_a_job_that_did_not_pass(green, state, skips):
    job = check("e2e", state, id=300)
    later = [job.but(state=State.SKIPPED, id=301 + number, run_id=20 + number) for number in range(skips)]
    assert decide(green.but(pull=green.pull.but(checks=(*green.pull.checks, job, *later)))).action not in MERGES


@given(mergeable_views(), st.lists(st.sampled_from(CHORES), min_size=1))
def test_no_number_of_chores_is_evidence(green, chores):
    assert decide(green.but(pull=green.pull.but(checks=chores, ledger=None))).action not in MERGES


@given(mergeable_views(), st.sets(st.sampled_from(["app.py", "web/package.json"])), st.sampled_from(BASE_FAULTS))
def test_only_a_merge_queue_takes_one_whose_checks_are_stale(green, harmless, fault):
    changes = BaseChanges(tip="d" * 40, paths=harmless)
    behind = green.but(base=green.base.but(tip=changes.tip, checks=()), pull=green.pull.but(base_changes=changes))
    stale = behind.but(base=behind.base.but(**fault.get("base", {})), pull=behind.pull.but(**fault.get("pull", {})))
    assert decide(behind).action in MERGES
    assert decide(stale).action != Action.MERGE
    assert (decide(stale).action == Action.ENQUEUE) == green.pull.has_merge_queue


@given(mergeable_views(), st.booleans(), st.sampled_from(["base", "policy", "breakages"]))
def test_a_broken_base_a_held_version_or_the_window_stops_every_merge_and_refresh(green, is_stale, cause):
    held = Breakage(repo="acme/web", number=2, versions=[PackageChange(name="attrs", new="23.1.1")])
    base = green.base.but(tip="d" * 40) if is_stale else green.base
    causes = {
        "base": base.but(stop="Broken."),
        "policy": green.policy.but(merge_window="Sun UTC"),
        "breakages": (held,),
    }
    assert decide(green.but(**{"base": base, cause: causes[cause]})).action in (Action.WAIT, Action.HOLD)


@given(mergeable_views(), st.integers(3, 900))
def test_none_merges_on_checks_that_outlived_the_first(green, days):
    then = NOW - timedelta(days=days)
    old = green.pull.but(opened_at=then, commits=(commit().but(date=then),), ledger=None)
    assert decide(green.but(pull=old)).action == Action.REBASE


@given(mergeable_views(), st.booleans())
def test_none_merges_without_a_required_check(green, is_githubs_rule):
    by_rule = green.but(base=green.base.but(required=(Requirement(name="e2e"),)))
    by_policy = green.but(policy=green.policy.but(required_checks=("e2e",)))
    assert decide(by_rule if is_githubs_rule else by_policy).action not in MERGES


@given(mergeable_views(), added_to("commits", FOREIGN_COMMITS))
def test_a_foreign_commit_is_never_rebased_away(green, spoil):
    conflicted = green.pull.but(mergeable="CONFLICTING")
    assert decide(green.but(pull=conflicted)).action == Action.REBASE
    assert decide(green.but(pull=spoil(conflicted))).action == Action.HOLD
