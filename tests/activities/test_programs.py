"""The order in which sources are tried. The installers here are shell scripts that record how they were called."""

import json
import os
import shutil
from pathlib import Path

import pytest

from activities import programs
from activities.programs import ensure_sandbox_programs, ensure_temporal
from regreen.values import UserError


@pytest.fixture
def machine(settings, tmp_path, monkeypatch):
    """A PATH that holds every program but socat and the Temporal CLI, and no installer."""
    real, folder = ensure_sandbox_programs(settings), tmp_path / "bin"
    folder.mkdir()
    for name in ("node", "npm", "bwrap", "rg", "setpriv", "unshare"):
        (folder / name).symlink_to(getattr(real, name))
    (tmp_path / "programs").mkdir()
    (tmp_path / "programs" / real.srt.parents[2].name).symlink_to(real.srt.parents[2])
    monkeypatch.setenv("PATH", str(folder))
    return folder


@pytest.fixture
def fresh(settings, tmp_path):
    return settings.but(data_dir=tmp_path)


def script(path, body):
    path.unlink(missing_ok=True)
    path.write_text(f'#!/bin/sh\nPATH=/usr/bin:/bin\necho "$@" >>"$0.calls"\n{body}\n')
    path.chmod(0o755)


def calls(path):
    return Path(f"{path}.calls").read_text().splitlines()


def test_what_is_missing_comes_from_conda_forge_once(machine, fresh):
    script(machine / "micromamba", 'mkdir -p "$4/bin"; cp /bin/true "$4/bin/$(echo "$8" | sed s/io-cli//)"')
    found, temporal = ensure_sandbox_programs(fresh), ensure_temporal(fresh)
    assert (found, temporal) == (ensure_sandbox_programs(fresh), ensure_temporal(fresh))
    assert found.bwrap == machine / "bwrap"
    assert found.socat.is_relative_to(fresh.data_dir / "programs")
    assert [call.split()[-2:] for call in calls(machine / "micromamba")] == [
        ["conda-forge", "socat"],
        ["conda-forge", "temporalio-cli"],
    ]


def test_root_falls_back_on_apt(machine, fresh, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    script(machine / "conda", 'mkdir -p "$4/bin"; cp /bin/true "$4/bin/socat"; exit 1')
    script(machine / "apt-get", f'[ "$1" = update ] || cp /bin/true {machine}/socat')
    assert ensure_sandbox_programs(fresh).socat == machine / "socat"
    assert calls(machine / "apt-get")[-1].endswith(" socat")


def test_anyone_else_gets_the_line_to_run(machine, fresh, monkeypatch):
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    script(machine / "apt-get", "")
    script(machine / "node", """echo '["18.19.0", "/usr/bin/node"]'""")
    with pytest.raises(UserError, match=r"`sudo apt-get install nodejs socat`.*Node must be 20\.11"):
        ensure_sandbox_programs(fresh)


def test_a_failed_install_says_why_and_is_tried_again(machine, fresh):
    next((fresh.data_dir / "programs").iterdir()).unlink()
    script(machine / "socat", "")
    script(machine / "npm", "echo no network; exit 1")
    for _ in range(2):
        with pytest.raises(UserError, match=r"(?s)regreen setup.*no network"):
            ensure_sandbox_programs(fresh)


def test_temporal_falls_back_on_the_sdks_download(settings, tmp_path, monkeypatch):
    from temporalio.testing import WorkflowEnvironment

    async def offline(**_):
        raise RuntimeError("no route")

    monkeypatch.setenv("PATH", "bin")  # a relative entry is never searched
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bin").mkdir()
    shutil.copy("/bin/true", tmp_path / "bin" / "temporal")
    monkeypatch.setattr(WorkflowEnvironment, "start_local", offline)
    with pytest.raises(UserError, match=r"could not be downloaded \(no route\)"):
        ensure_temporal(settings.but(data_dir=tmp_path))


def test_an_unwritable_data_folder_is_explained(machine, settings):
    with pytest.raises(UserError, match="Set data_dir"):
        ensure_temporal(settings.but(data_dir=machine / "rg" / "below"))


def test_every_npm_package_is_pinned_by_its_hash_and_names_no_host():
    lock = json.loads((Path(programs.__file__).with_name("srt") / "package-lock.json").read_text())
    packages = [package for name, package in lock["packages"].items() if name]
    assert packages
    assert all("integrity" in package and "resolved" not in package for package in packages)
