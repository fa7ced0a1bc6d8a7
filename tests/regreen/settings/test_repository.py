import json
from fnmatch import fnmatchcase

import pytest
from hypothesis import given, reject
from hypothesis import strategies as st

from regreen.settings.policy import Policy, parse_flags
from regreen.settings.repository import COMBINED, tighten
from regreen.values import UserError

DEPENDENCIES = ["a", "b", "ab", "ba", "abc", "c"]
NAMES = st.lists(st.sampled_from(["a", "b", "ab", "a*", "*b", "*a*", "*", "a?", "[ab]"]), max_size=3)
DURATIONS = st.sampled_from(["0", "1m", "3d"])
COMMANDS = st.sampled_from(["", "one", "two"])
SETTABLE = {
    **dict.fromkeys(["bots", "review_bots", "allowed_dependencies", "ignored_dependencies", "required_checks"], NAMES),
    **dict.fromkeys(["dry_run", "approve", "verify_all", "sandbox", "auto_merge", "fix_base"], st.booleans()),
    **dict.fromkeys(["max_merges", "max_repairs", "max_attempts", "token_budget"], st.integers(1, 10)),
    **dict.fromkeys(["min_age", "min_release_age", "settle_time"], DURATIONS),
    **dict.fromkeys(["install_command", "test_command", "working_directory", "hint"], COMMANDS),
    "merge_window": st.sampled_from(["", "Mon-Fri UTC", "9-17 Asia/Tokyo"]),
    "exposable_secrets": NAMES,
    "merge_up_to": st.sampled_from(["patch", "minor", "major"]),
    **dict.fromkeys(["bypass_rules", "fresh_checks", "prove_in_ci"], st.booleans()),
}
SETTINGS = st.fixed_dictionaries({}, optional=SETTABLE)


def allowed(policy, setting="allowed_dependencies"):
    patterns = getattr(policy, setting) or (["*"] if setting == "allowed_dependencies" else [])
    return {name for name in DEPENDENCIES if any(fnmatchcase(name, pattern) for pattern in patterns)}


def assert_no_looser(result, policy, names):
    sizes = ["patch", "minor", "major"]
    for name in names:
        got, limit = getattr(result, name), getattr(policy, name)
        match name:
            case "bots" | "review_bots":
                assert set(got) <= set(limit)
            case "ignored_dependencies" | "required_checks":
                assert set(got) >= set(limit)
            case "allowed_dependencies" | "exposable_secrets":
                assert allowed(result, name) <= allowed(policy, name)
            case "merge_up_to":
                assert sizes.index(got) <= sizes.index(limit)
            case "dry_run" | "verify_all" | "min_age" | "min_release_age" | "settle_time":
                assert got >= limit
            case "fresh_checks":
                assert got or not limit
            case "hint" | "merge_window":
                assert limit in got
            case "install_command" | "test_command" | "working_directory":
                assert got == limit or not limit
            case _:
                assert got <= limit


def test_the_property_below_covers_every_setting_that_a_repository_may_touch():
    assert SETTABLE.keys() == COMBINED.keys()


@given(SETTINGS, SETTINGS)
def test_the_result_is_as_strict_as_both_the_operator_and_the_repository(operator, repository):
    policy = Policy.model_validate(parse_flags(operator))
    try:
        result = tighten(policy, "".join(f"{name} = {json.dumps(value)}\n" for name, value in repository.items()))
    except UserError:
        reject()
    assert_no_looser(result, policy, SETTABLE)
    limits = repository.keys() - {"install_command", "test_command", "working_directory"}
    assert_no_looser(result, Policy.model_validate(parse_flags(repository)), limits)
    assert result.model_dump(exclude=set(repository)) == policy.model_dump(exclude=set(repository))


@pytest.mark.parametrize("name", [*sorted(Policy.model_fields.keys() - SETTABLE.keys()), "sandbox_domains"])
def test_every_other_setting_is_the_operators(name):
    with pytest.raises(UserError, match=f"only the operator can set {name}"):
        tighten(Policy(), f'{name} = "x"')


def test_a_repository_sets_commands_and_adds_a_hint():
    result = tighten(Policy(hint="Be brief."), '\ufefftest_command = "make test"\r\nhint = "Use the v2 API."\r\n')
    assert (result.test_command, result.hint) == ("make test", "Be brief.\n\nUse the v2 API.")


def test_allowed_dependencies_narrow_and_never_end_up_empty():
    policy = Policy(allowed_dependencies=("pytest*", "ruff"))
    assert tighten(policy, 'allowed_dependencies = ["pytest-cov", "django"]').allowed_dependencies == ("pytest-cov",)
    with pytest.raises(UserError, match="names nothing that the operator allows"):
        tighten(policy, 'allowed_dependencies = ["django"]')


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('merge_upto = "patch"', r"Did you mean merge_up_to\?"),
        ('[repos."a/b"]', "takes no tables"),
        ("dry_run = ", "not valid TOML"),
        ("#" * 32_001, "longer than the limit"),
    ],
    ids=["misspelt", "table", "syntax", "size"],
)
def test_a_bad_file_is_named(text, message):
    with pytest.raises(UserError, match=rf"^\.github/regreen\.toml.*{message}"):
        tighten(Policy(), text)
