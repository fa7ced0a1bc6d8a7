import pytest

from activities.releases.registries import list_releases
from regreen.settings.policy import Policy, parse_flags
from regreen.values import UserError


def test_the_workers_own_registries_date_real_releases(settings):
    yanked = list_releases(settings, Policy(), "python", "Requests").find("2.32.0")
    scoped = list_releases(settings, Policy(), "node", "@octokit/tsconfig").find("2.0.0")
    assert (str(yanked.published.date()), yanked.withdrawn[:7]) == ("2024-05-20", "yanked:")
    assert (scoped.published.year, scoped.withdrawn) == (2023, "")


@pytest.mark.parametrize(
    ("ecosystem", "name"), [("python", "Oak_Tree"), ("node", "@acme/oak"), ("cargo", "oak"), ("gradle", "org.acme:oak")]
)
def test_each_kind_of_registry_is_read(stand_ins, ecosystem, name):
    stand_ins.github.catalogue.publish(name, "1.2.3")
    policy = stand_ins.settings.policy_for("acme/api", {})
    assert list_releases(stand_ins.settings, policy, ecosystem, name, version="1.2.3").find("1.2.3").published
    assert list_releases(stand_ins.settings, policy, ecosystem, f"{name}s", version="1.2.3") is None


@pytest.mark.parametrize("name", ["../admin", "oak?x=1", "@acme/../oak", ""])
def test_what_is_no_name_is_not_asked_about(stand_ins, name):
    assert list_releases(stand_ins.settings, stand_ins.settings.policy_for("acme/api", {}), "node", name) is None
    assert stand_ins.registry.requests == []


def test_the_setting_forgives_case_and_spaces_and_refuses_a_password():
    assert parse_flags({"registries": " Python = https://a.example/simple/ , node=None"}) == {
        "registries": ["python=https://a.example/simple", "node=none"]
    }
    with pytest.raises(UserError, match="must be NAME=URL with no password"):
        parse_flags({"registries": ["python=https://sam:secret@a.example"]})
