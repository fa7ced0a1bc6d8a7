import pytest

from regreen.digest.log import digest_text
from regreen.triage.withheld import what_to_configure
from rehearsal.github.joblog import StepResult, job_log
from rehearsal.github.state import DEPENDABOT, TOKEN_USER

NO_TOKEN = "##[error]Input required and not supplied: token"


def digest(output, actor=DEPENDABOT):
    return digest_text(job_log("test", actor, [StepResult("make check", output, exit_code=1)]))


@pytest.mark.parametrize(
    ("output", "advice"),
    [
        (NO_TOKEN, "Add the secret"),
        ("##[error]Username and password required", "Add the secret"),
        ("Error: SONAR_TOKEN is not set", "Add the secret"),
        ("E   KeyError: 'STRIPE_API_KEY'", "Add the secret"),
        ("npm error code ENEEDAUTH", "Add the secret"),
        ("npm error code E401", "Add the secret"),
        ("Authentication is required for gems.example.test.", "Add the secret"),
        ("HTTP status client error (401 Unauthorized) for url (https://example.test/simple/oak/)", "Add the secret"),
        ("##[error]HttpError: Resource not accessible by integration", "`permissions`"),
    ],
)
def test_what_github_withholds_from_dependabot_is_named_with_advice(output, advice):
    said = what_to_configure([digest(output), ""])
    assert advice in said
    assert output.removeprefix("##[error]").split()[-1] in said


@pytest.mark.parametrize(
    "digests",
    [
        [],
        [digest(NO_TOKEN, TOKEN_USER)],
        [digest("TypeError: connect() missing 1 required positional argument: 'token'")],
        [digest("ImportError: cannot import name 'AUTH_TOKEN' from 'oak'")],
        [digest("AssertionError: expected 200, got 401 Unauthorized")],
        [digest(NO_TOKEN), digest("AssertionError: 1 != 2")],
    ],
    ids=[
        "no-log",
        "had-every-secret",
        "changed-signature",
        "removed-name",
        "a-tests-401",
        "another-check-really-fails",
    ],
)
def test_a_failure_that_the_update_may_have_caused_goes_on_to_repair(digests):
    assert what_to_configure(digests) == ""
