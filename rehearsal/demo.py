"""The demo's scenario, and what its scripted model says. The script errs on purpose, to show the gates at work."""

from pathlib import Path

from rehearsal.gemini import GeminiStandIn
from rehearsal.replies import edit, finish, give_up, read
from rehearsal.scenario import CheckSpec, PullSpec, Scenario

SCENARIO_FILE = Path(__file__).with_suffix(".toml")
LATECOMER = "acme/stock"  # left out of the first scan, so that it is never the one to ask the model
_BROKEN = ("marshmallow", "itsdangerous", "group")

_RENAME_THE_ARGUMENT = edit("orders.py", 'missing="EUR"', 'load_default="EUR"') + finish(
    "marshmallow 4 removed the `missing` argument of fields.", "Use `load_default` instead of `missing`."
)
_RAISE_FROM_THE_VALIDATOR = (
    edit("orders.py", "import Schema, fields", "import Schema, fields, validate")
    + edit("orders.py", "lambda n: n >= 1", "validate.Range(min=1)")
    + finish(
        "marshmallow 4 removed the `missing` argument, and ignores a validator that returns False.",
        "Use `load_default` instead of `missing`, and `validate.Range`, which raises, instead of the lambda.",
    )
)

_SWAP_THE_SERIALIZER = [
    read("licences.py"),
    edit("licences.py", "import JSONWebSignatureSerializer", "import URLSafeSerializer")
    + edit("licences.py", "JSONWebSignatureSerializer(signing_key).dumps", "URLSafeSerializer(signing_key).dumps")
    + edit("licences.py", "JSONWebSignatureSerializer(signing_key).loads", "URLSafeSerializer(signing_key).loads"),
    finish("itsdangerous 2.1 removed `JSONWebSignatureSerializer`.", "Sign with `URLSafeSerializer` instead."),
]
_OLD_LICENCE_TEST = "def test_reads_a_licence_that_was_already_sold"
_SKIP_THE_TEST = [
    edit("test_licences.py", "from licences", "import pytest\n\nfrom licences")
    + edit("test_licences.py", _OLD_LICENCE_TEST, f"@pytest.mark.skip\n{_OLD_LICENCE_TEST}"),
    finish("The new serializer cannot read old licences.", "Skip the test that still fails."),
]
_HAND_OVER = [
    read("test_licences.py"),
    give_up(
        "Licences already sold are JWS, which itsdangerous no longer reads. "
        "Someone must choose between a JWT library and reissuing them."
    ),
]


def script_the_model(gemini: GeminiStandIn) -> None:
    gemini.script("acme/orders", attempts=[[_RENAME_THE_ARGUMENT, _RAISE_FROM_THE_VALIDATOR]])
    gemini.script("acme/licences", attempts=[_SWAP_THE_SERIALIZER, _SKIP_THE_TEST, _HAND_OVER])


def without_a_sandbox(scenario: Scenario) -> Scenario:
    """The stand-in's CI runs in the sandbox too, so what it would find is stated."""
    repos = []
    for repo in scenario.repo:
        pulls = tuple(pull.but(checks=(_stated_check(pull),)) for pull in repo.pull)
        repos.append(repo.but(ci="pass", pull=pulls, policy=repo.policy | {"sandbox": False}))
    return scenario.but(repo=tuple(repos))


def _stated_check(pull: PullSpec) -> CheckSpec:
    return CheckSpec(name="test", conclusion="failure" if any(word in pull.title for word in _BROKEN) else "success")
