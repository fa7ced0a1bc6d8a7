import pytest

from activities.programs import ensure_sandbox_programs
from activities.sandbox import registries
from activities.sandbox.job import open_job
from activities.sandbox.registries import find_registries, urls_in


@pytest.fixture
def programs(settings):
    return ensure_sandbox_programs(settings)


@pytest.mark.parametrize(
    ("text", "urls"),
    [
        ("url='https://me:p@ss@mirror.test/simple?token=x'", ["https://mirror.test/simple"]),
        ("https://a.test,http://b.test:81/x|direct", ["https://a.test", "http://b.test:81/x"]),
        ("https://a.test:port/ https:///nothing off", []),
    ],
)
def test_addresses_lose_their_logins(text, urls):
    assert urls_in(text) == urls


def test_real_packages_install_with_no_configuration(settings):
    with open_job(settings) as job:
        ran = job.run("uv pip install --target py six && echo {} >package.json && npm install --no-audit is-number")
        assert ran.ok, ran.output
        assert (job.repo / "py/six.py").exists()
        assert (job.repo / "node_modules/is-number").exists()


def test_the_operators_mirrors_are_passed_on_without_their_logins(settings, programs, tmp_path, monkeypatch):
    (tmp_path / "npmrc").write_text("@acme:registry=https://scoped.test/\n//scoped.test/:_authToken=CANARY\n")
    (tmp_path / "config.toml").write_text(
        '[source.crates-io]\nreplace-with = "ours"\n[source.ours]\nregistry = "sparse+https://me:CANARY@crates.test/"\n'
    )
    monkeypatch.setenv("NPM_CONFIG_USERCONFIG", str(tmp_path / "npmrc"))
    monkeypatch.setenv("CARGO_HOME", str(tmp_path))
    monkeypatch.setenv("PIP_EXTRA_INDEX_URL", "http://me:CANARY@extra.test:8080/simple")
    monkeypatch.setattr(registries, "_maven", registries.Registries)  # starting Java takes seconds
    settings = settings.but(data_dir=tmp_path)

    found = find_registries(settings, programs)

    assert {"scoped.test:443", "crates.test:443", "extra.test:8080"} < set(found.hosts)
    assert found.env["PIP_EXTRA_INDEX_URL"] == "http://extra.test:8080/simple"
    assert "CANARY" not in found.model_dump_json()
    monkeypatch.setattr(registries, "_ask_all", lambda _: registries.Registries())
    assert find_registries(settings, programs) == found
    monkeypatch.delenv("PIP_EXTRA_INDEX_URL")
    assert find_registries(settings, programs) != found
