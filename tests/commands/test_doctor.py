import pytest

from rehearsal.stand_ins import open_stand_ins


@pytest.fixture(autouse=True)
def _against_stand_ins(regreen, stand_ins, temporal_environ):
    regreen.environ |= stand_ins.environ | temporal_environ


def details(ran, status):
    return {(check["name"], check["detail"]) for check in ran.json["checks"] if check["status"] == status}


def test_a_sound_machine_passes(regreen, stand_ins):
    stand_ins.github.add("acme/api", pull=[{}])
    ran = regreen("doctor", "acme")
    passed = [line.split()[1] for line in ran.out.splitlines() if line.startswith("✓")]
    assert (ran.code, passed) == (0, ["settings", "programs", "sandbox", "temporal", "github", "model"])
    assert "RegreenRepo (Keyword)" in ran.out
    assert stand_ins.github.writes == []


def test_every_fault_is_named_in_one_run(regreen, inline):
    (regreen.folder / "regreen.toml").write_text('sandbox = false\n[repos."acme/web"]\nmin_agee = "1d"')
    regreen.environ |= {"REGREEN_GEMINI_API_KEY": "not-the-key", "TEMPORAL_NAMESPACE": "absent"}
    ran = inline("doctor", "acme/api", "--json")
    failed = dict(details(ran, "failed"))
    assert (ran.code, ran.json["ok"]) == (1, False)
    assert "min_age" in failed["settings"]
    assert "TEMPORAL_NAMESPACE" in failed["temporal"]
    assert "acme/api does not exist" in failed["github"]
    assert "API key not valid" in failed["model"]
    assert "not-the-key" not in ran.out


def test_without_a_model_there_is_only_a_warning(regreen, inline):
    regreen.environ |= {"REGREEN_GEMINI_API_KEY": "", "REGREEN_SANDBOX": "false"}
    ran = inline("doctor", "--json")
    assert ran.code == 0
    assert "GEMINI_API_KEY" in dict(details(ran, "warning"))["model"]
    assert "may train on your code" in dict(details(ran, "warning"))["model"]


def test_each_missing_permission_is_named(regreen, inline, settings):
    with open_stand_ins(settings, auth="app") as stand_ins:
        regreen.environ |= stand_ins.environ | {"REGREEN_GITHUB_TOKEN": "", "REGREEN_SANDBOX": "false"}
        stand_ins.github.add("acme/api")
        stand_ins.github.access.app_permissions |= {"checks": "none", "workflows": "read"}
        ran = inline("doctor", "acme/api", "--json")
    assert sorted(detail.split()[0] for _, detail in details(ran, "failed")) == ["Checks", "Workflows"]
