"""What a repair learns of a failed check."""

import pytest
from temporalio.testing import ActivityEnvironment

from activities.context import activity_context
from activities.github.logs import MAX_DIGESTS, FailedChecks, fetch_logs
from activities.github.pull_status import read_pull_status
from regreen.triage.snapshot import PullRef


@pytest.fixture
def failures_of(stand_ins):
    def fetch(**pull):
        stand_ins.github.add("acme/api", pull=[pull])
        with activity_context(stand_ins.settings):
            checks = ActivityEnvironment().run(read_pull_status, PullRef(repo="acme/api", number=1)).ci.checks
            return ActivityEnvironment().run(fetch_logs, FailedChecks(repo="acme/api", checks=checks))

    return fetch


def failed(name="test", **more):
    return {"name": name, "conclusion": "failure", **more}


def test_a_long_log_becomes_a_short_digest_without_secrets(failures_of, stand_ins):
    filler = "".join(f"Collecting package-{number}\n" for number in range(5_000))
    [failure] = failures_of(checks=[failed(log=f"{filler}ValueError: bad key {stand_ins.gemini.key}\n{filler}")])
    assert "ValueError: bad key" in failure.digest
    assert stand_ins.gemini.key not in failure.digest
    assert len(failure.digest) <= 8_000


@pytest.mark.parametrize("check", [{"log_expired": True}, {"app": "circleci"}])
def test_without_a_log_the_summary_and_annotations_serve(failures_of, check):
    [failure] = failures_of(
        checks=[failed(summary="2 tests failed", annotations=["TypeError: no such field"], **check)]
    )
    assert "2 tests failed" in failure.digest
    assert "TypeError: no such field" in failure.digest


def test_a_status_has_only_its_description(failures_of):
    [failure] = failures_of(statuses=[{"context": "jenkins", "state": "failure", "description": "Build 7 failed"}])
    assert (failure.name, failure.digest.strip()) == ("jenkins", "Build 7 failed")


def test_each_job_is_read_before_a_second_leg_of_any_matrix(failures_of):
    legs = [failed(f"test (3.{minor})", log="Error: a leg") for minor in range(MAX_DIGESTS + 2)]
    failures = failures_of(checks=[*legs, failed("types", log="Error: a type")])
    assert len(failures) == len(legs) + 1
    assert [failure.name for failure in failures if failure.digest] == ["test (3.0)", "types", "test (3.1)"]


def test_a_private_registrys_refusal_names_the_secret_that_the_job_uses(stand_ins):
    workflow = "name: CI\njobs:\n  test:\n    env:\n      NODE_AUTH_TOKEN: ${{ secrets.NPM_READ }}\n"
    pull = {"checks": [failed(log="npm error code E401")]}
    stand_ins.github.add("acme/api", contents={".github/workflows/ci.yml": workflow}, pull=[pull])
    with activity_context(stand_ins.settings):
        checks = ActivityEnvironment().run(read_pull_status, PullRef(repo="acme/api", number=1)).ci.checks
        [failure] = ActivityEnvironment().run(fetch_logs, FailedChecks(repo="acme/api", checks=checks))
    assert "Add NPM_READ under Settings" in failure.advice
