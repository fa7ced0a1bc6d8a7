"""GitHub Actions: which checks a push starts, and how they end."""

import threading
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from datetime import timedelta

from regreen.settings.worker import Settings
from rehearsal.github.joblog import StepResult, job_log
from rehearsal.github.project import TEST_COMMAND
from rehearsal.github.runner import RunnerJob, jobs_of, run_job
from rehearsal.github.state import (
    PASSING,
    WEB_FLOW,
    Actor,
    CheckSuite,
    Pull,
    Repository,
    StoredCheckRun,
    When,
    moment,
    next_id,
    now,
)
from rehearsal.http_server import Refusal
from rehearsal.scenario import CheckSpec

_SCRIPTED = {
    "pass": CheckSpec(name="test", conclusion="success"),
    "fail": CheckSpec(name="test", conclusion="failure"),
    "pending": CheckSpec(name="test", status="in_progress"),
}


def add_checks(repo: Repository, sha: str, checks: Iterable[CheckSpec], when: When, actor: Actor) -> None:
    """Checks that are stated rather than run. A skip of a job that has run, or another age, means another run."""
    suites: dict[tuple[object, ...], CheckSuite] = {}
    for check in checks:
        key, created = (check.app, check.workflow, check.event, check.age), when if check.age is None else check.age
        is_repeat = key in suites and any(run.name == check.name for run in suites[key].runs)
        if key not in suites or (is_repeat and check.conclusion == "skipped"):
            suites[key] = CheckSuite(sha, check.app, check.workflow, check.event, created=created, actor=actor)
            repo.suites.setdefault(sha, []).append(suites[key])
        conclusion = check.conclusion if check.status == "completed" else None
        step = StepResult(TEST_COMMAND, check.log, exit_code=int(conclusion == "failure"))
        log = None if check.log_expired else job_log(check.name, actor, [step], repo.spec.default_token)
        started = created if check.status in ("in_progress", "completed") else None
        run = StoredCheckRun(check.name, check.status, conclusion, started, log, check.summary, check.annotations)
        run.may_fail = check.continue_on_error
        suites[key].runs.append(run)
    repo.suites.setdefault(sha, [])


def _add_scripted_base_checks(repo: Repository, actor: Actor) -> None:
    """From a merge on, `test` does what the pull request's `on_base` says, until that is reverted."""
    merged, tip = [pull for pull in repo.pulls.values() if pull.merged], repo.tip()
    is_broken = any(pull.on_base == "fails" and all(each.reverts is not pull for each in merged) for pull in merged)
    is_flaky = any(pull.on_base == "flaky" and pull.merge_commit == tip for pull in merged)
    checks = list(repo.spec.base_checks)
    if merged and (is_broken or is_flaky or any(check.name == "test" for check in checks)):
        test = next((check for check in checks if check.name == "test"), _SCRIPTED["pass"])
        ending = test.but(status="completed", conclusion="failure" if is_broken or is_flaky else "success")
        checks = [*(check for check in checks if check.name != "test"), ending]
    add_checks(repo, tip, [check.but(event="push", age=None) for check in checks], now(), actor)
    for _, run in repo.checks(tip):
        if run.name == "test" and (is_broken or is_flaky):
            run.on_rerun = "failure" if is_broken else "success"


def _again(run: StoredCheckRun) -> StoredCheckRun:
    if run.on_rerun is None:
        return StoredCheckRun(run.name)
    started = max(now(), moment(run.started or now()) + timedelta(seconds=1))  # GitHub gives times to the second
    return replace(run, conclusion=run.on_rerun, started=started, id=next_id())


class Actions:
    def __init__(self, lock: threading.RLock, settings: Settings) -> None:
        self._settings = settings
        self._started: list[Future[None]] = []
        self._lock = lock
        self._pool = ThreadPoolExecutor(max_workers=2, thread_name_prefix="stand-in-ci")

    def stop(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def wait(self) -> None:
        """Until every job that has been started has ended."""
        wait(list(self._started))

    def on_pull_request(self, pull: Pull, actor: Actor) -> None:
        """CI tests the head merged into the base, and does not start while they conflict."""
        repo, store = pull.repo, pull.repo.store
        tree = store.merged(pull.base, pull.head)
        if tree is None:
            return
        merge = store.add_commit(tree, (pull.base, pull.head), actor.identity, WEB_FLOW, now(), f"Merge {pull.head}")
        store.refs[f"refs/pull/{pull.number}/merge"] = merge
        if repo.spec.ci == "run":
            self._start(repo, pull.head, merge, "pull_request", actor)
        else:
            add_checks(repo, pull.head, [_SCRIPTED[repo.spec.ci]], now(), actor)

    def on_push_to_base(self, repo: Repository, actor: Actor) -> None:
        if repo.spec.ci == "run":
            self._start(repo, repo.tip(), repo.tip(), "push", actor)
        else:
            _add_scripted_base_checks(repo, actor)

    def rerun_failed(self, repo: Repository, suite: CheckSuite) -> None:
        self.rerun(repo, suite, {run.name for run in suite.latest if run.conclusion not in PASSING})

    def rerun(self, repo: Repository, suite: CheckSuite, jobs: set[str]) -> None:
        """A re-run tests the original commit again. One of a scripted check stays queued, unless `on_base` ends it."""
        if suite.status != "completed":
            raise Refusal(403, "This workflow is already running")
        if now() - moment(suite.created) > timedelta(days=30):
            raise Refusal(403, "Unable to retry this workflow run because it was created over a month ago")
        if not jobs:
            raise Refusal(403, "This workflow run cannot be retried")
        suite.attempt, suite.rerun_at = suite.attempt + 1, now()
        if suite.tested:
            for job in jobs_of(repo.store, suite.tested, suite.event):
                if job.workflow == suite.workflow and job.name in jobs:
                    self._queue(repo, suite, job)
        else:
            suite.runs += [_again(run) for run in suite.latest if run.name in jobs]

    def _start(self, repo: Repository, sha: str, tested: str, event: str, actor: Actor) -> None:
        jobs = jobs_of(repo.store, tested, event)
        suites = {
            job.workflow: CheckSuite(sha, workflow=job.workflow, event=event, actor=actor, tested=tested)
            for job in jobs
        }
        repo.suites.setdefault(sha, []).extend(suites.values())
        for job in jobs:
            self._queue(repo, suites[job.workflow], job)

    def _queue(self, repo: Repository, suite: CheckSuite, job: RunnerJob) -> None:
        repo.store.write_out()
        suite.runs.append(StoredCheckRun(job.name))
        self._started.append(self._pool.submit(self._run, repo, suite, suite.runs[-1], job))

    def _run(self, repo: Repository, suite: CheckSuite, run: StoredCheckRun, job: RunnerJob) -> None:
        with self._lock:
            run.status, run.started = "in_progress", run.started or now()
        try:
            steps = run_job(self._settings, job, repo.store.folder, suite.tested)
        except Exception as error:  # a runner that breaks must still end its job, or whoever watches waits for ever
            steps = [StepResult("Set up job", f"The stand-in's runner failed: {error}", exit_code=1)]
        with self._lock:
            run.log = job_log(job.name, suite.actor, steps, repo.spec.default_token)
            run.conclusion = "failure" if any(step.exit_code for step in steps) else "success"
            run.status = "completed"
