"""Keeps docs/settings.md complete and true."""

import re
import tomllib
from pathlib import Path

import pytest

from activities.settings.environment import USUAL_NAMES
from activities.settings.loading import LocalSettings, load_settings
from regreen.settings.policy import Policy
from regreen.settings.repository import COMBINED, tighten
from regreen.settings.validation import read_fields
from regreen.settings.worker import WORKER_FIELDS

PAGE = (Path(__file__).parents[3] / "docs/settings.md").read_text()
ROWS = {
    name: (default.strip(" `"), last.strip())
    for name, default, last in re.findall(r"^\| `(\w+)` \|([^|]*)\|[^|]+\|([^|]*)\|$", PAGE, re.MULTILINE)
}


def test_every_setting_has_a_row_and_every_row_a_setting():
    assert ROWS.keys() == {*Policy.model_fields, *WORKER_FIELDS}


@pytest.mark.parametrize("model", [Policy, LocalSettings])
def test_the_defaults_are_the_real_ones(model):
    stated = tomllib.loads("\n".join(f"{name} = {default}" for name, (default, _) in ROWS.items() if default))
    assert read_fields(model, stated, "The page").model_dump() == model().model_dump()


def test_the_last_columns_are_true():
    assert {name for name in Policy.model_fields if ROWS[name][1]} == COMBINED.keys()
    listed = {name: tuple(re.findall(r"\w+", ROWS[name][1])) for name in WORKER_FIELDS if ROWS[name][1]}
    assert listed == USUAL_NAMES


def test_the_examples_load(tmp_path):
    operator_file, repository_file = re.findall(r"```toml\n(.*?)```", PAGE, re.DOTALL)
    (tmp_path / "regreen.toml").write_text(operator_file)
    policy = tighten(load_settings(tmp_path, {}).policy_for("acme/payments", {}), repository_file)
    assert (policy.merge_up_to, policy.test_command) == ("patch", "make test")
