"""Whether a check is evidence: whether it ran the project's own commands on the commit that it reports on."""

import re
from collections.abc import Iterable

from regreen.settings.policy import Policy
from regreen.text.patterns import matches
from regreen.triage import proving
from regreen.triage.conditions import Trigger, may_hold
from regreen.triage.snapshot import Check, WorkflowFile
from regreen.triage.workflow_jobs import WorkflowJob, jobs_behind, jobs_in

ACTIONS_APP = "github-actions"
_CI_SERVICE = re.compile(
    r"""^(?:ci[/:]|continuous-integration/|(?:unit[ -])?tests?$|build$)
    | \b(?: circleci | buildkite | travis | jenkins | appveyor | drone | woodpecker | teamcity | semaphore(?:ci)?
          | cirrus | azure[ .-]?(?:pipelines|devops) | gitlab | bitrise | codebuild | cloud[ -]?build | codefresh | prow
          | concourse | tekton | konflux | zuul | buildbot | taskcluster | codemagic | xcode[ -]cloud | garnix | bamboo
          | hercules-ci | harness | evergreen | buildbuddy | codeship )\b""",
    re.IGNORECASE | re.VERBOSE,
)


def is_evidence(
    check: Check, files: tuple[WorkflowFile, ...], policy: Policy, actor: str = "", branch: str = ""
) -> bool:
    """Whatever its result. `files` are the base branch's, and `actor` is the login that started it on `branch`."""
    if is_bots_own(check):
        return False
    if is_named(check, policy.required_checks):
        return True
    if is_named(check, policy.ignored_checks):
        return False
    if check.app != ACTIONS_APP:
        source = check.app or f"{check.name}\n{check.url.partition('//')[2].partition('/')[0]}"
        return any(map(_CI_SERVICE.search, source.split("\n"))) and proving.may_be_a_build(check.name)
    jobs = jobs_behind(check, files)
    return bool(jobs) and all(_proves(job, check, Trigger(check.event, actor, branch)) for job in jobs)


def is_deployment(check: Check, files: tuple[WorkflowFile, ...]) -> bool:
    """Whether running it again could ship something. A job that builds and deploys is evidence too."""
    return proving.is_shipping(check.name) or any(map(_ships, jobs_behind(check, files)))


def deployments_after(check: Check, files: tuple[WorkflowFile, ...]) -> list[WorkflowJob]:
    """Those that need its job, however indirectly."""
    before = {(job.path, key) for job in jobs_behind(check, files) for key in job.keys}
    return [job for job in jobs_in(files) if _ships(job) and any((job.path, key) in before for key in job.needs)]


def is_named(check: Check, patterns: Iterable[str]) -> bool:
    return any(matches(name, patterns) for name in (check.name, f"{check.workflow} / {check.name}"))


def is_bots_own(check: Check) -> bool:
    return check.name.lower().startswith("renovate/") or check.app in ("dependabot", "renovate")


def _ships(job: WorkflowJob) -> bool:
    """The steps of another repository's workflow are not known, so there its name and its caller's count."""
    names = (job.title, job.foreign.rpartition("/")[2], job.workflow if job.foreign else "")
    return job.has_environment or job.ships or any(map(proving.is_shipping, names))


def _proves(job: WorkflowJob, check: Check, trigger: Trigger) -> bool:
    names = check.name.split(" / ")
    is_in_a_chore = proving.is_chore(job.workflow) and not proving.tells_of_a_build(job.workflow)
    if proving.is_chore(names[-1].partition(" (")[0]) or (is_in_a_chore and not proving.tells_of_tests(check.name)):
        return False
    if not job.checks_out_the_update(trigger):
        return False
    if job.foreign:
        called = job.foreign.rpartition("/")[2]
        is_a_build = any(map(proving.tells_of_a_build, (job.workflow, called, *names)))
        return is_a_build and proving.may_be_a_build(called) and proving.may_be_a_build(names[-1])
    # Projects skip their tests for a bot that lacks secrets, and the job still passes.
    return any(may_hold(condition, trigger) for condition in job.proofs)
