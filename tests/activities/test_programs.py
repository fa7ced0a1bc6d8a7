"""What is installed, and when. conda-forge is a test double here, but for the slow test."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
import rattler

from activities import programs
from activities.programs import ensure_sandbox_programs, ensure_temporal
from regreen.values import UserError


@pytest.fixture
def machine(settings, tmp_path, monkeypatch):
    """A PATH that holds every program but socat and the Temporal CLI."""
    real, folder = ensure_sandbox_programs(settings), tmp_path / "bin"
    folder.mkdir()
    for name in ("node", "npm", "bwrap", "rg", "setpriv", "unshare"):
        (folder / name).symlink_to(getattr(real, name))
    (tmp_path / "programs").mkdir()
    (tmp_path / "programs" / real.srt.parents[2].name).symlink_to(real.srt.parents[2])
    (folder / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(folder))
    return folder


@pytest.fixture
def fresh(settings, tmp_path):
    return settings.but(data_dir=tmp_path)


def script(path, body):
    path.unlink(missing_ok=True)
    path.write_text(f"#!/bin/sh\nPATH=/usr/bin:/bin\n{body}\n")
    path.chmod(0o755)


@pytest.fixture
def asked(monkeypatch):
    """The packages that were asked of conda-forge."""
    asked = []

    def install(_, packages, prefix):
        asked.append(sorted(packages))
        (prefix / "bin").mkdir(parents=True)
        for name in prefix.name.split("-"):
            script(prefix / "bin" / name, f"""echo '["24.0.0", "{prefix}/bin/node"]'""")

    monkeypatch.setattr(programs, "install_conda_packages", install)
    return asked


def test_what_is_missing_comes_from_conda_forge_once(machine, fresh, asked):
    found, temporal = ensure_sandbox_programs(fresh), ensure_temporal(fresh)
    assert (found, temporal) == (ensure_sandbox_programs(fresh), ensure_temporal(fresh))
    assert found.bwrap == machine / "bwrap"
    assert found.socat.is_relative_to(fresh.data_dir / "programs")
    assert asked == [["socat"], ["temporalio-cli"]]


def test_an_old_node_is_passed_over(machine, fresh, asked):
    script(machine / "node", """echo '["18.19.0", "/usr/bin/node"]'""")
    assert ensure_sandbox_programs(fresh).node.is_relative_to(fresh.data_dir / "programs")
    assert asked == [["nodejs>=20.11", "socat"]]


def test_a_damaged_install_is_explained(machine, fresh, asked):
    ensure_temporal(fresh).unlink()
    with pytest.raises(UserError, match="Delete that folder"):
        ensure_temporal(fresh)


@pytest.mark.slow
def test_the_sandboxs_programs_are_really_installed(machine, fresh):
    for link in set(machine.iterdir()) - {machine / "git"}:
        link.unlink()
    found = ensure_sandbox_programs(fresh)
    for program in (found.node, found.bwrap, found.socat, found.rg, found.unshare):
        assert program.is_relative_to(fresh.data_dir)
        subprocess.run([program, "-V" if program == found.socat else "--version"], check=True)


def test_a_failed_install_says_why_and_is_tried_again(machine, fresh):
    next((fresh.data_dir / "programs").iterdir()).unlink()
    script(machine / "socat", "")
    script(machine / "npm", "echo no network; exit 1")
    for _ in range(2):
        with pytest.raises(UserError, match=r"(?s)tried again.*no network"):
            ensure_sandbox_programs(fresh)


def test_conda_forge_out_of_reach_is_explained(settings, tmp_path, monkeypatch):
    async def offline(*_, **__):
        raise RuntimeError("no route")

    monkeypatch.setenv("PATH", "bin")  # a relative entry is never searched
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bin").mkdir()
    shutil.copy("/bin/true", tmp_path / "bin" / "temporal")
    monkeypatch.setattr(rattler, "solve", offline)
    with pytest.raises(UserError, match=r"(?s)temporalio-cli failed.*no route"):
        ensure_temporal(settings.but(data_dir=tmp_path))


def test_an_unwritable_data_folder_is_explained(machine, settings):
    with pytest.raises(UserError, match="Set data_dir"):
        ensure_temporal(settings.but(data_dir=machine / "rg" / "below"))


def test_every_npm_package_is_pinned_by_its_hash_and_names_no_host():
    lock = json.loads((Path(programs.__file__).with_name("srt") / "package-lock.json").read_text())
    packages = [package for name, package in lock["packages"].items() if name]
    assert packages
    assert all("integrity" in package and "resolved" not in package for package in packages)
