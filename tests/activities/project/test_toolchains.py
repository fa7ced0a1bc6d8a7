"""Toolchains that the worker lacks, really installed from conda-forge, and what a runner gives a job."""

import os
import sys
import time
from pathlib import Path

import pytest

from activities import programs
from activities.faults import CannotRun
from activities.project import toolchains
from activities.project.workbench import open_workbench
from regreen.records.messages import Recipe
from regreen.values import UserError
from tests.support.projects import NODE_UPDATE, Project

FETCH = "fetch(process.env.npm_config_registry + '/is-number').then((reply) => console.log(reply.status))"


def run(folder, command, **wanted):
    case = Project(folder, NODE_UPDATE, {}).bump({}).case()
    with open_workbench(case, Recipe(install=(), check=(), origin="", toolchains=wanted)) as bench:
        return bench.run(command).output


@pytest.fixture
def offline(monkeypatch):
    """Lists what conda-forge, a test double that is out of reach, was asked for."""
    asked = []

    def install(_, specs, __):
        asked.extend(specs)
        raise UserError("No route.")

    monkeypatch.setattr(toolchains, "install_conda_packages", install)
    return asked


def test_a_job_gets_the_repositorys_name_pnpms_home_and_a_proxy_for_fetch(folder):
    command = f'basename "$PWD"; [[ :$PATH: == *:$PNPM_HOME:* ]] && echo on-path; node -e "{FETCH}"'
    assert run(folder, command).split() == ["project", "on-path", "200"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("wanted", "command", "said"),
    [
        ({"python": "3.9"}, "python -V && pip install -q six && python -c 'import ssl, six; print(7)'", "3.9"),
        ({"python": "3.14"}, "python -V && python -c 'import multiprocessing as m; m.Manager(); print(7)'", "3.14"),
        ({"node": "lts/krypton"}, f'node -v && node -e "{FETCH}" | grep -x 200 && npm -v && echo 7', "v24."),
        ({"node": "26"}, f'node -v && node -e "{FETCH}" | grep -x 200 && echo 7', "v26."),
        ({"cargo": "1.80"}, "cargo -V && cargo init -q --vcs none --name a && cargo run -q && echo 7", "1.80"),
        ({"java": "21", "mvn": ""}, "mvn -version && echo 7", "Java version: 21"),
        ({"just": ""}, "just --version && echo 7", "just 1."),
    ],
)
def test_a_version_is_brought(folder, wanted, command, said):
    output = run(folder, command, **wanted)
    assert said in output
    assert output.rstrip().endswith("7"), output


def test_without_conda_forge_the_nearest_version_stands_in_and_it_is_not_asked_again(settings, offline, monkeypatch):
    monkeypatch.setattr(toolchains, "_pythons", lambda: {"3.97": Path(sys.executable)})
    for _ in range(2):
        assert toolchains.assemble(settings, {"python": "3.98"}).stand_ins == ("python 3.98 (this worker has 3.97)",)
    with pytest.raises(CannotRun, match=r"(?s)No route.*conda_channel"):
        toolchains.assemble(settings, {"node": "99"})
    assert offline == ["python=3.98", "nodejs=99"]


def test_a_second_node_on_path_is_found_while_the_worker_runs(settings, offline, tmp_path, monkeypatch):
    assert "98" not in toolchains.available(settings)["node"]
    for part in ("bin", "lib"):
        (tmp_path / part).mkdir()
    (tmp_path / "bin/node").write_text("#!/bin/sh\necho v98.1.0\n")
    (tmp_path / "bin/node").chmod(0o755)
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{tmp_path / 'bin'}")
    assert tmp_path / "bin" in toolchains.assemble(settings, {"node": "98"}).path


def test_what_is_unused_is_evicted_but_never_what_a_job_may_be_using(tmp_path, monkeypatch):
    monkeypatch.setattr(programs, "MAX_KEPT", 2)
    for name, days in {"asked-again": 40, "an-hour": 0.04, "today": 0.5, "a-week": 7, "old": 40}.items():
        programs.install_once(tmp_path / name, name, (tmp_path / name).mkdir)
        os.utime(tmp_path / name / ".installed", (0, time.time() - days * 86_400))
    programs.install_once(tmp_path / "asked-again", "", pytest.fail)
    programs.evict_unused(tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir() if path.is_dir()) == ["an-hour", "asked-again", "today"]


def test_a_step_can_stage_files_but_only_in_a_copy_of_the_git_folder(folder):
    case = Project(folder, NODE_UPDATE, {"kept": "old"}).bump({}).case()
    with open_workbench(case, Recipe(install=(), check=(), origin="")) as bench:
        real = bench.job.repo / ".git"
        before = {path: path.read_bytes() for path in real.rglob("*") if path.is_file()}
        assert bench.run("echo new >kept && git add -A && git config core.hooksPath . && git repack -qad").ok
        assert bench.run("git diff --cached --name-only; git show HEAD:kept").output == "kept\nold"
        for change in ("mv .git moved", "mv ../project ../moved", "touch $(cat .git/objects/info/alternates)/new"):
            assert not bench.run(change).ok, change
        assert {path: path.read_bytes() for path in real.rglob("*") if path.is_file()} == before
