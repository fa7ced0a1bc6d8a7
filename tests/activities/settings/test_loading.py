from datetime import timedelta
from pathlib import Path

import pytest

from activities.settings.environment import read_environment
from activities.settings.loading import known_files, load_settings
from regreen.values import UserError

SECRET = "hunter2-s3cret"
PEM = f"-----BEGIN RSA PRIVATE KEY-----\n{SECRET}\n-----END RSA PRIVATE KEY-----"


@pytest.fixture
def load(tmp_path):
    def load(toml="", dotenv="", **environ):
        (tmp_path / "regreen.toml").write_bytes(toml.encode())
        (tmp_path / ".env").write_bytes(dotenv.encode())
        return load_settings(tmp_path, environ)

    return load


def test_each_layer_outranks_the_one_below(load):
    defaults = "max_attempts = 1\n"
    table = defaults + '[repos."acme/api"]\nmax_attempts = 2\n'
    dotenv = "REGREEN_MAX_ATTEMPTS=4"

    def attempts(settings, repo="acme/api", **flags):
        return settings.policy_for(repo, flags).max_attempts

    assert attempts(load()) == 3
    assert attempts(load(table), "acme/web") == 1
    assert attempts(load(table)) == 2
    assert attempts(load(table, dotenv)) == 4
    assert attempts(load(table, dotenv, REGREEN_MAX_ATTEMPTS="5")) == 5
    assert attempts(load(table, dotenv, REGREEN_MAX_ATTEMPTS="5"), max_attempts=6) == 6


def test_defaults_may_stand_under_a_header(load):
    assert load("concurrency = 5\n[defaults]\ndry_run = true") == load("concurrency = 5\ndry_run = true")


def test_the_usual_names_work(load):
    settings = load(
        GH_TOKEN="gh",
        GITHUB_API_URL="https://git.example/api/v3/",
        GOOGLE_API_KEY="google",
        GOOGLE_GEMINI_BASE_URL="https://model.example",
        GOOGLE_GENAI_USE_VERTEXAI="True",
        GOOGLE_CLOUD_PROJECT="acme",
        GOOGLE_CLOUD_LOCATION="europe-west4",
    )
    assert settings.secrets() == ("gh", "google")
    assert (settings.github_api_url, settings.gemini_base_url) == (
        "https://git.example/api/v3",
        "https://model.example",
    )
    assert (settings.vertex, settings.vertex_project, settings.vertex_location) == (True, "acme", "europe-west4")


def test_any_name_in_the_environment_outranks_any_in_dotenv(load):
    assert load(dotenv="GITHUB_TOKEN=file", GH_TOKEN="shell").secrets() == ("shell",)


def test_an_empty_variable_counts_as_unset(load):
    settings = load(dotenv="GITHUB_TOKEN=file\nGEMINI_API_KEY=\n", GITHUB_TOKEN=" ", REGREEN_CONCURRENCY="")
    assert (settings.secrets(), settings.has_model, settings.concurrency) == (("file",), False, 2)


def test_files_as_people_save_and_type_them_read_like_clean_ones(load):
    clean = load('merge_up_to = "minor"\n[repos."acme/api"]\nmin_age = "3d"\nbots = ["a[bot]"]', "GITHUB_TOKEN=abc")
    typed = load(
        '\ufeffMerge-Up-To = " Minor "\r\n[repos." Acme/API "]\r\nmin_age = "3 Days"\r\nbots = [" a[bot] ", ""]\r\n',
        '\ufeff# ours\r\nexport github_token = "abc " # expires soon\r\n',
    )
    assert typed == clean
    assert typed.policy_for("ACME/api", {}).min_age == timedelta(days=3)


@pytest.mark.parametrize("written", ["lint, test (3.11, linux)", '["lint", "test (3.11, linux)"]'])
def test_a_list_in_a_variable_keeps_a_matrix_name_whole(load, written):
    policy = load(REGREEN_REQUIRED_CHECKS=written).policy_for("a/b", {})
    assert policy.required_checks == ("lint", "test (3.11, linux)")


def test_dotenv_reaches_libraries_that_read_variables_themselves(tmp_path):
    (tmp_path / ".env").write_text("TEMPORAL_ADDRESS=${HOST}:7233\nTEMPORAL_NAMESPACE=file")
    merged = read_environment(tmp_path, {"HOST": "temporal.example", "TEMPORAL_NAMESPACE": "shell"})
    assert (merged["TEMPORAL_ADDRESS"], merged["TEMPORAL_NAMESPACE"]) == ("temporal.example:7233", "shell")


def test_an_apps_key_is_the_same_from_a_file_or_a_variable(load, tmp_path):
    (tmp_path / "app.pem").write_text(PEM)
    assert load("github_app_id = 12", GITHUB_APP_PRIVATE_KEY=PEM.replace("\n", "\\n")).secrets() == (PEM,)
    assert load(dotenv=f'GITHUB_APP_PRIVATE_KEY="{PEM}"', GITHUB_APP_ID="12").secrets() == (PEM,)
    older = f'GITHUB_APP_PRIVATE_KEY="{PEM}old"'
    assert load(dotenv=older, GITHUB_APP_ID="12", GITHUB_APP_PRIVATE_KEY_FILE="app.pem").secrets() == (PEM,)


def test_a_named_file_replaces_the_folders_and_anchors_its_paths(load, tmp_path):
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/other.toml").write_text('cache_dir = "cache"\ndata_dir = "~/state"')
    settings = load("concurrency = 9", REGREEN_CONFIG="etc/other.toml")
    assert (settings.concurrency, settings.cache_dir) == (2, tmp_path / "etc/cache")
    assert settings.data_dir == Path.home() / "state"


def test_without_a_folder_no_file_is_read(load, tmp_path, monkeypatch):
    assert load("concurrency = 9", "GITHUB_TOKEN=abc").secrets()
    monkeypatch.chdir(tmp_path)
    settings = load_settings(None, {})
    assert (settings.concurrency, settings.secrets()) == (2, ())


def test_other_programs_variables_are_left_alone(load):
    links = {"REGREEN_SERVICE_HOST": "10.0.0.1", "REGREEN_PORT": "tcp://10.0.0.1:80", "REGREEN_PORT_80_TCP_PORT": "80"}
    assert load(dotenv="DATABASE_URL=x\nGITHUB_OWNER=acme\nTEMPORAL_TLS=true", **links) == load()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"toml": "automerge = true"}, r"regreen.toml: 'automerge' is not known. Did you mean auto_merge\?"),
        ({"toml": '[repo."a/b"]'}, r"Did you mean repos\?"),
        ({"toml": '[[repos]]\nname = "a/b"'}, r'write \[repos."OWNER/REPO"\]'),
        ({"toml": "[repos.api]"}, "'api' is not a repository"),
        ({"toml": "dry_run = true\nDRY-RUN = false"}, "dry_run is set twice"),
        ({"toml": "dry_run = true\n[defaults]\ndry_run = false"}, "dry_run is set both"),
        ({"toml": "min_age = 3"}, "regreen.toml: min_age must be a duration with a unit"),
        ({"toml": 'ignored_dependencies = "django boto3"'}, "ignored_dependencies must be a list with one name"),
        ({"toml": 'allowed_dependencies = ["django, boto3"]'}, "allowed_dependencies must be a list with one name"),
        ({"REGREEN_IGNORED_DEPENDENCIES": "django;boto3"}, "REGREEN_IGNORED_DEPENDENCIES must be a list"),
        ({"toml": '[repos."*/api"]'}, "is not a repository"),
        ({"toml": "min_age = 3d"}, "regreen.toml is not valid TOML.*line 1"),
        ({"toml": "max_attempts = true"}, "max_attempts must be a whole number"),
        ({"toml": "max_attempts = 11"}, "max_attempts must be less than or equal to 10"),
        ({"toml": f'merge_up_to = "{SECRET}"'}, "merge_up_to must be 'patch', 'minor' or 'major'"),
        ({"toml": 'working_directory = "../up"'}, "working_directory must be a folder inside"),
        ({"toml": f'github_token = "{SECRET}"'}, "github_token is a secret. Set GITHUB_TOKEN"),
        ({"toml": "a = " + "[" * 5_000}, "nested too deeply"),
        ({"toml": "a." * 50_000 + "a = 1"}, "nested too deeply"),
        ({"toml": "#" * 2_000_001}, "larger than the limit"),
        ({"dotenv": f"A=1\n\n{SECRET}\n"}, r".env, line 3: write NAME=value"),
        ({"dotenv": f'GITHUB_TOKEN="{SECRET}\n'}, r".env, line 1"),
        ({"dotenv": f"GITHUB_TOKN={SECRET}"}, r".env: 'GITHUB_TOKN' is not known. Did you mean GITHUB_TOKEN\?"),
        ({"dotenv": f"REGREEN_DRY_RUN={SECRET}"}, ".env: REGREEN_DRY_RUN must be true or false"),
        ({"REGREEN_DRYRUN": "1"}, r"The environment: 'REGREEN_DRYRUN' is not known. Did you mean REGREEN_DRY_RUN\?"),
        ({"REGREEN_MIN_AGE": SECRET}, "REGREEN_MIN_AGE must be a duration"),
        ({"REGREEN_CONFIG": "gone.toml"}, "Cannot read .*gone.toml"),
        ({"GITHUB_TOKEN": f"Bearer {SECRET}"}, "GITHUB_TOKEN must be the bare token"),
        ({"GITHUB_API_URL": f"https://me:{SECRET}@git.example"}, "GITHUB_API_URL must be an address"),
        ({"GITHUB_APP_ID": "1"}, "needs its key too"),
        ({"GITHUB_APP_PRIVATE_KEY": PEM}, "needs its id too"),
        ({"GITHUB_APP_PRIVATE_KEY": SECRET}, "use GITHUB_APP_PRIVATE_KEY_FILE"),
        ({"GITHUB_APP_PRIVATE_KEY_FILE": PEM}, "must be the path of the App's .pem file"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_bad_input_names_its_place_and_mend_but_no_value(load, given, message):
    with pytest.raises(UserError, match=message) as refusal:
        load(**given)
    assert SECRET not in str(refusal.value)


def test_a_file_that_is_not_utf_8_is_named(tmp_path):
    (tmp_path / "regreen.toml").write_text("dry_run = true", encoding="utf-16")
    with pytest.raises(UserError, match="Save it as UTF-8"):
        load_settings(tmp_path, {})


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("dryrun = true", r'\[repos."acme/api"\]: .* Did you mean dry_run\?'),
        ("min_age = 3", "min_age must be a duration"),
        ("concurrency = 3", "Move it above the first table"),
        ('[repos."ACME/api"]', "has two tables"),
    ],
)
def test_a_bad_table_stops_its_repository_alone(load, table, message):
    settings = load(f'[repos."acme/web"]\nmax_merges = 1\n[repos."acme/api"]\n{table}')
    assert settings.policy_for("acme/web", {}).max_merges == 1
    with pytest.raises(UserError, match=message):
        settings.policy_for("Acme/API", {})


@pytest.mark.parametrize(("name", "line"), [("regreen.toml", "dry_run = {}"), (".env", "REGREEN_DRY_RUN={}")])
@pytest.mark.parametrize("left", [None, "", "\ufeff\r\n# dry_run = true\n"])
def test_a_file_that_held_settings_is_missed_even_after_a_restart(tmp_path, name, line, left):
    def start():
        known = known_files({"REGREEN_CACHE_DIR": str(tmp_path / "cache")}, learns=True)
        return load_settings(tmp_path, {}, known=known).policy_for("acme/api", {})

    assert not start().dry_run
    (tmp_path / name).write_text(line.format("true"))
    assert start().dry_run
    (tmp_path / name).unlink() if left is None else (tmp_path / name).write_text(left)
    with pytest.raises(UserError, match=f"{name} held settings"):
        start()
    (tmp_path / name).write_text(line.format("false"))
    assert not start().dry_run
