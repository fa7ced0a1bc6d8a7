from datetime import timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from activities.settings.loading import LocalSettings, load_settings
from regreen.values import UserError
from rehearsal.github.stand_in import GitHubStandIn
from rehearsal.scenario import read_scenario
from rehearsal.stand_ins import open_stand_ins

REPO = '[[repo]]\nname = "acme/api"\n'
PULL = f"{REPO}[[repo.pull]]\n"


@pytest.fixture
def read(tmp_path):
    def written(text):
        (tmp_path / "scenario.toml").write_bytes(text.encode())
        return read_scenario(tmp_path / "scenario.toml")

    return written


def test_a_file_as_people_save_and_type_it_reads_like_a_clean_one(read):
    clean = PULL + 'mergeable = "UNKNOWN"\nage = "2h"\nchecks = [{ name = "test", conclusion = "failure" }]\n'
    untidy = clean.replace("UNKNOWN", " unknown").replace("2h", "2 Hours").replace("failure", "FAILURE ")

    assert read("\ufeff" + untidy.replace("\n", "\r\n")) == read(clean)
    assert read(clean).repo[0].pull[0].age == timedelta(hours=2)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "names no repository"),
        ("[[repo]", "not valid TOML"),
        ('[repo]\nname = "acme/api"', "repo must be a list"),
        ("[[repo]]", "repo #1, name is missing"),
        ('[[repo]]\nname = "api"', "must be OWNER/REPO"),
        (REPO + REPO.replace("api", "API"), "acme/api is listed 2 times"),
        (f"scans = 0\n{REPO}", "scans must be greater than or equal to 1"),
        (REPO + "policy = { merge_upto = 'minor' }", "policy of acme/api: 'merge_upto' .* Did you mean merge_up_to?"),
        (REPO + "policy = { merge_up_to = 'tiny' }", "'patch', 'minor' or 'major'"),
        (PULL + "mergable = 'UNKNOWN'", "repo #1, pull #1, 'mergable' is not known. Did you mean mergeable?"),
        (PULL + "age = 3", "age must be a duration with a unit"),
        (PULL + "checks = [{ name = 'test', conclusion = 'passed' }]", "conclusion must be 'success'"),
        (PULL + "files = ['../outside']", "inside the repository"),
        (PULL + "files = ['api', 'api/setup.py']", "both as a file and as a folder"),
        (PULL + "author = 'Sam <sam@example.com>'", "must be a login"),
        (PULL + "commits = []", "commits must hold at least one"),
        (PULL + "passing_checks = 1_000_000", "less than or equal to 10000"),
    ],
)
def test_a_bad_file_is_refused_with_the_place_and_the_mend(read, text, words):
    with pytest.raises(UserError, match=words) as refused:
        read(text)
    assert "scenario.toml" in str(refused.value)
    assert str(refused.value).count(" must ") <= 1


_FILES = ["requirements.txt", "web/package.json", "src/app.py", ".github/workflows/ci.yml", ".github/workflows/x.yml"]
_PULLS = st.fixed_dictionaries(
    {
        "title": st.text(max_size=20),
        "files": st.lists(st.sampled_from(_FILES), min_size=1, max_size=3),
        "mergeable": st.sampled_from(["MERGEABLE", "CONFLICTING"]),
        "behind": st.booleans(),
    }
)


@pytest.fixture(scope="module")
def shared_github():
    with GitHubStandIn(LocalSettings()) as github:
        yield github


@given(st.lists(_PULLS, max_size=3))
def test_the_git_data_says_what_the_scenario_says_however_many_have_merged(shared_github, written):
    repo = shared_github.add("acme/api", pull=written)

    for pull, spec in zip(repo.pulls.values(), written, strict=True):
        assert set(repo.store.changes(pull.base, pull.head)) == set(spec["files"])
        assert (repo.store.merged(pull.base, pull.head) is None) == (spec["mergeable"] == "CONFLICTING")
        if spec["mergeable"] == "MERGEABLE":
            shared_github.merge(pull)


@pytest.mark.parametrize("auth", ["token", "app_and_user"])
def test_the_variables_of_the_stand_ins_give_their_settings(settings, auth):
    with open_stand_ins(settings, auth) as stand_ins:
        stand_ins.set_policy(auto_merge=True, ignored_checks=["lint (3.11, linux)"], settle_time="0")
        loaded = load_settings(None, stand_ins.environ)

    assert loaded.policy_for("acme/api", {}) == stand_ins.settings.policy_for("acme/api", {})
    assert loaded.but(overrides={}, override_sources={}) == stand_ins.settings.but(defaults={})


def test_the_stand_ins_keep_none_of_the_operators_credentials_or_policy(settings):
    own = LocalSettings(**dict(settings) | {"github_token": "own-1", "github_user_token": "own-2", "vertex": True})

    with open_stand_ins(own.but(overrides={"dry_run": True})) as stand_ins:
        assert not {"own-1", "own-2"} & set(stand_ins.settings.secrets())
        assert not stand_ins.settings.vertex
        assert not stand_ins.settings.policy_for("acme/api", {}).dry_run
