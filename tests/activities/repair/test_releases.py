"""The release check, for the versions that a patch chooses."""

import pytest

from activities.context import activity_context
from activities.repair.releases import check_releases, fit_to_choose
from regreen.guard.changes import FileChange
from regreen.packages.updates import Update
from regreen.records.messages import Case, Source


@pytest.fixture
def case(stand_ins):
    states = {"1.1": "withdrawn", "1.2": "malware", "1.3": "vulnerable", "1.4": "undated", "1.5": "ok"}
    for version, state in states.items():
        stand_ins.github.catalogue.publish("oak", version, state=state)
    stand_ins.github.catalogue.publish("oak", "1.6", age="2h")
    with activity_context(stand_ins.settings):
        yield Case(source=Source(repo="acme/api", head="a", base="b"), policy=stand_ins.settings.policy_for("a/b", {}))


def choosing(version):
    return [FileChange("requirements.txt", "oak==1.0\n", f"oak=={version}\n")]


def test_a_patch_may_choose_only_an_old_and_sound_version(case):
    verdicts = {version: check_releases(case, choosing(version)) for version in ("1.2", "1.4", "1.5", "1.6")}
    assert "Listed as malware: oak 1.2" in verdicts["1.2"].violations[0]
    assert (verdicts["1.4"].passed, verdicts["1.4"].concerns) == (True, ("It brings in oak 1.4, of unknown age.",))
    assert (verdicts["1.5"].passed, verdicts["1.5"].concerns) == (True, ())
    assert verdicts["1.6"].violations == ("oak 1.6 was published 2h ago. Pin a release that is at least 3d old.",)


def test_a_lock_file_may_catch_up_with_the_update_itself(case):
    assert check_releases(case.but(updates=(Update(name="Oak", new="1.6"),)), choosing("1.6")).passed


def test_a_remedy_passes_over_unfit_releases(case):
    assert fit_to_choose(case, "python", "oak", "1.0", [f"1.{number}" for number in range(1, 7)]) == ["1.4", "1.5"]
