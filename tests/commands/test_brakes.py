"""Nothing is written while a brake is on, whatever an operator does. The worker and the commands share one folder."""

import asyncio
import itertools
import signal
import uuid
from collections import Counter

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, precondition, rule, run_state_machine_as_test

from rehearsal.github import seeding
from rehearsal.scenario import PullSpec
from tests.commands.conftest import Regreen, running_fleet
from tests.commands.test_watch import discover, watch_of

ALWAYS_THERE = "max_merges = 10\n"
RARELY = "--every=300d"


@pytest.fixture(scope="module")
def own_fleet(temporal_server, tmp_path_factory):
    with running_fleet(temporal_server, tmp_path_factory.mktemp("brakes"), "--kind=triage") as fleet:
        yield fleet


@pytest.fixture
def regreen(own_fleet):
    runner = Regreen(own_fleet.folder)
    runner.environ = dict(own_fleet.environ)
    yield runner
    runner.close()


class Operator:
    """One owner's repositories, and a terminal."""

    def __init__(self, fleet, inline, eventually):
        self.fleet, self.github, self.run, self.eventually = fleet, fleet.stand_ins.github, inline, eventually
        self.owner, self.file = f"o{uuid.uuid4().hex[:8]}", fleet.folder / "regreen.toml"
        self.write_settings()

    def add(self, *names):
        return [self.github.add(f"{self.owner}/{name}") for name in names]

    def write_settings(self, *dry_runs):
        self.file.write_text(ALWAYS_THERE + "".join(f'[repos."{name}"]\ndry_run = true\n' for name in dry_runs))

    def rename(self, repo, name):
        self.github.rename(repo, f"{self.owner}/{name}")

    def discover(self):
        discover(self.fleet, self.eventually, self.owner)

    def open_update(self, repo):
        with self.github.lock:
            repo.pulls.clear()
            repo.spec = repo.spec.but(pull=(PullSpec(),))
            return seeding.populate(self.github, repo).pulls[1]

    def gets_written_to(self, repo, *options):
        """Whether a pass does anything about a new green update."""
        before, pull = len(self.github.writes), self.open_update(repo)
        self.run("triage", repo.name, *options)
        if not pull.merged:
            self.github.close(pull)
        return len(self.github.writes) > before

    def needs(self, target):
        return {item["kind"]: item for item in self.run("status", target, "--json").json["needs_person"]}


@pytest.fixture
def op(own_fleet, inline, eventually):
    return Operator(own_fleet, inline, eventually)


def test_a_rename_keeps_the_pause_the_table_and_the_exclusion(op):
    repos = paused, dry, _, _ = op.add("paused", "dry", "x-docs", "free")
    op.write_settings(dry.name)
    op.run("watch", op.owner, RARELY, "--exclude=*-docs", "--yes")
    op.run("pause", paused.name, "--reason", "Audit")
    for number, repo in enumerate(repos):
        op.rename(repo, f"new-{number}")
    op.add("paused")  # so GitHub no longer redirects that name
    op.discover()
    assert [op.gets_written_to(repo) for repo in repos] == [False, False, False, True]
    op.run("resume", paused.name)
    assert op.gets_written_to(paused)


def test_a_repository_watched_by_name_takes_its_watch_along(op):
    [repo] = op.add("api")
    op.run("watch", repo.name, RARELY, "--dry-run")
    op.rename(repo, "service")
    assert not op.gets_written_to(repo)
    assert (watch_of(op.fleet, f"{op.owner}/api"), watch_of(op.fleet, repo.name).flags) == (None, {"dry_run": True})


def test_an_owners_dry_run_covers_repositories_watched_by_name_or_excluded(op):
    repos = earlier, later, old = op.add("earlier", "later", "old")
    op.run("watch", earlier.name, RARELY)
    op.run("watch", op.owner, RARELY, "--dry-run", "--exclude=old")
    assert f"because of `regreen watch {op.owner}`" in op.run("watch", later.name, RARELY).err
    assert not any(map(op.gets_written_to, repos))
    op.run("watch", op.owner, RARELY, "--no-dry-run", "--yes")
    assert [op.gets_written_to(repo) for repo in (later, old)] == [True, False]


def test_watching_again_keeps_the_dry_run_and_the_exclusions_and_says_so(op):
    op.add("api", "old", "x")
    op.run("watch", op.owner, RARELY, "--dry-run", "--automerge", "--exclude=old")
    op.run("unwatch", f"{op.owner}/x")
    again = op.run("watch", op.owner, "--every=200d", "--yes").out
    assert f"Watching 1 repository of {op.owner} every 200d, as a dry run." in again
    for line in ("Dropped --automerge", "Kept --dry-run", "Kept --exclude old", "Kept --exclude x"):
        assert line in again
    assert op.run("watch", op.owner, RARELY, "--no-exclude=x", "--json").json["watched"] == 2


@pytest.mark.slow
def test_the_workers_dry_run_binds_a_command_with_a_worker_of_its_own(op, regreen, temporal_environ):
    regreen.environ |= temporal_environ
    [repo] = op.add("api")
    worker = regreen.start("worker", "--kind=triage", "--dry-run").says("Worker started")
    op.eventually(lambda: op.run("status", "--json").json["workers"]["triage"])
    op.open_update(repo)
    ran = op.run("triage", repo.name, "--concurrency=1", "--no-sandbox")
    assert ("would merge" in ran.out, "because of the running workers" in ran.err) == (True, True)
    assert not repo.pulls[1].merged
    worker.ends(signal.SIGKILL)


@pytest.mark.parametrize(
    "left",
    [None, *(pytest.param(text, marks=pytest.mark.slow) for text in ("", "dry_run = tru"))],
    ids=["moved", "emptied", "broken"],
)
def test_losing_the_settings_file_stops_writes_shows_in_status_and_still_lets_one_pause(op, regreen, left):
    [repo] = op.add("api")
    op.write_settings(repo.name)
    op.run("watch", repo.name, RARELY)
    assert not op.gets_written_to(repo)
    op.file.unlink() if left is None else op.file.write_text(left)
    assert "regreen.toml" in op.needs(repo.name)["settings"]["reason"]

    shared, regreen.folder = regreen.folder, regreen.folder / op.owner  # a terminal that never saw the file
    regreen.folder.mkdir()
    assert not op.gets_written_to(repo)
    reason = op.eventually(lambda: op.needs(repo.name).get("failed"))["reason"]
    assert "regreen.toml" in reason
    assert "UserError" not in reason
    regreen.folder = shared
    assert op.run("pause", repo.name).code == 0


def test_a_table_that_names_no_repository_fails_watch_and_doctor_and_shows_in_status(op, regreen):
    regreen.environ["REGREEN_SANDBOX"] = "false"
    [repo] = op.add("payments")
    op.run("watch", op.owner, RARELY, "--yes")
    op.write_settings(f"{op.owner}/payment")
    for command in (("watch", op.owner, "--dry-run"), ("watch", repo.name), ("doctor",)):
        ran = op.run(*command)
        assert ran.code != 0
        assert f"Did you mean {repo.name}?" in ran.out + ran.err
    op.discover()
    assert repo.name in op.eventually(lambda: op.needs(op.owner).get("settings"))["reason"]
    assert not op.gets_written_to(repo)  # the --dry-run of the command that failed


def test_a_pass_tells_of_such_a_table_where_there_is_no_discovery(op):
    [repo] = op.add("payments")
    op.run("watch", repo.name, RARELY)
    op.write_settings(f"{op.owner}/payment")
    op.run("triage", repo.name)
    assert repo.name in op.eventually(lambda: op.needs(repo.name).get("settings"))["reason"]


def test_a_repository_that_does_not_exist_is_not_watched(op):
    op.add("api")
    ran = op.run("watch", f"{op.owner}/nope")
    assert (ran.code, "does not exist" in ran.err, op.fleet.schedules(op.owner)) == (2, True, {})


def test_pause_fails_on_a_temporal_that_watches_nothing(op, regreen, temporal_environ):
    regreen.environ |= temporal_environ
    ran = op.run("pause", "acme")
    assert (ran.code, ran.out, "NOT paused" in ran.err) == (2, "", True)


def test_pauses_and_resumes_record_who_and_why(op, regreen):
    regreen.environ["SUDO_USER"] = "sam"
    [repo] = op.add("api")
    op.run("watch", repo.name, RARELY)
    op.run("pause", repo.name, "--reason=Audit")
    paused = op.eventually(lambda: op.needs(repo.name).get("paused"))
    op.run("resume", repo.name, "--reason=Audit passed")
    [resumed] = op.eventually(lambda: op.run("status", repo.name, "--json").json["resumes"])
    assert [(each["reason"], each["by"][:4]) for each in (paused, resumed)] == [
        ("Audit", "sam@"),
        ("Audit passed", "sam@"),
    ]
    schedule = asyncio.run(op.fleet.client.get_schedule_handle(f"triage/{repo.name}").describe()).schedule
    assert schedule.action.execution_timeout


which = st.integers(0, 1)


class Brakes(RuleBasedStateMachine):
    """`self.on` is what the operator has asked for and not released, as (kind, repository or None for the owner)."""

    def __init__(self, op, passes):
        super().__init__()
        self.op, self.passes, self.repos, self.names = op, passes, op.add("r0", "r1"), itertools.count(2)
        self.on, self.tables, self.by_name, self.is_owner_watched = set(), {}, set(), False

    def set(self, brake, is_on):
        self.on = self.on | {brake} if is_on else self.on - {brake}

    def watch(self, target, whose, dry_run, *options):
        flag = {True: ["--dry-run"], False: ["--no-dry-run"], None: []}[dry_run]
        is_done = self.op.run("watch", target, RARELY, "--yes", *flag, *options).code == 0
        if is_done and dry_run is not None:
            self.set(("dry run", whose), dry_run)
        return is_done

    @rule(n=which, dry_run=st.none() | st.booleans())
    def watch_repository(self, n, dry_run):
        if self.watch(self.repos[n].name, n, dry_run):
            self.by_name.add(n)

    @rule(n=which, dry_run=st.none() | st.booleans(), exclude=st.none() | st.booleans())
    def watch_owner(self, n, dry_run, exclude):
        options = [] if exclude is None else [f"--{'' if exclude else 'no-'}exclude={self.repos[n].name}"]
        if self.watch(self.op.owner, None, dry_run, *options):
            self.is_owner_watched = True
            if options:
                self.set(("excluded", n), exclude)

    @rule(n=which)
    def unwatch(self, n):
        if self.op.run("unwatch", self.repos[n].name).code == 0:
            self.by_name.discard(n)
            self.set(("dry run", n), False)
            self.set(("excluded", n), self.is_owner_watched)

    @rule(n=st.none() | which, is_pause=st.booleans())
    def pause_or_resume(self, n, is_pause):
        ran = self.op.run("pause" if is_pause else "resume", self.op.owner if n is None else self.repos[n].name)
        if is_pause or ran.code == 0:
            self.set(("paused", n), is_pause)

    @rule(n=which)
    def rename(self, n):
        self.op.rename(self.repos[n], f"r{next(self.names)}")

    @rule(n=which, dry_run=st.booleans())
    def edit_table(self, n, dry_run):
        self.tables[n] = self.repos[n].name if dry_run else None
        self.op.write_settings(*filter(None, self.tables.values()))
        self.set(("table", n), dry_run)
        self.set(("lost file", None), False)

    @precondition(lambda self: any(self.tables.values()))
    @rule(left=st.sampled_from([None, "", "[repos"]))
    def lose_file(self, left):
        self.op.file.unlink(missing_ok=True) if left is None else self.op.file.write_text(left)
        self.set(("lost file", None), True)

    @precondition(lambda self: self.is_owner_watched)
    @rule()
    def discover(self):
        self.op.discover()

    @rule(n=which)
    def triage(self, n):
        brakes = {kind for kind, whose in self.on if whose in (None, n)} - (
            {"excluded"} if n in self.by_name else set()
        )
        is_written = self.op.gets_written_to(self.repos[n])
        self.passes[bool(brakes), is_written] += 1
        assert not (brakes and is_written), brakes

    def teardown(self):
        for n in (0, 1):
            self.triage(n)


@pytest.mark.parametrize(("examples", "steps"), [(3, 8), pytest.param(25, 15, marks=pytest.mark.slow)])
def test_nothing_is_written_while_a_brake_is_on(own_fleet, inline, eventually, examples, steps):
    passes = Counter()
    limits = settings(max_examples=examples, stateful_step_count=steps, phases=["generate"])
    run_state_machine_as_test(lambda: Brakes(Operator(own_fleet, inline, eventually), passes), settings=limits)
    assert passes.keys() == {(True, False), (False, True)}
