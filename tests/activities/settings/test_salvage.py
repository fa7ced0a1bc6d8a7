import pytest

from activities.settings.salvage import salvage_settings, salvage_variables


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("regreen.toml", '\ufeffdata_dir = "state"\r\n# data_dir = "old"\r\n[repos'),
        (".env", "what is this\nREGREEN_DATA_DIR=state\n"),
    ],
)
def test_the_embedded_server_is_found_in_a_broken_file(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    assert salvage_settings(tmp_path, {}, None).data_dir == tmp_path / "state"


def test_a_cluster_is_found_in_a_broken_dotenv(tmp_path):
    (tmp_path / ".env").write_text("GITHUB_TOKEN\nTEMPORAL_ADDRESS=temporal.example:7233\n")
    assert salvage_variables(tmp_path, {}) == {"TEMPORAL_ADDRESS": "temporal.example:7233"}
