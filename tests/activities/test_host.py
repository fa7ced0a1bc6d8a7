"""What only an administrator can do. The kernel's switches are files of the test's own."""

import subprocess

import pytest

from activities import host
from activities.programs import ensure_sandbox_programs
from regreen.values import UserError


@pytest.fixture
def switch(tmp_path, monkeypatch):
    monkeypatch.setattr(host, "SYSCTL", tmp_path)

    def set_to(name, value):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"{value}\n")

    return set_to


def test_a_sound_machine_needs_nothing(switch, tmp_path):
    switch("user/max_user_namespaces", 15_000)
    assert host.for_the_administrator(tmp_path / "unshare") == ""


def test_everything_is_in_one_message_with_the_profile_before_the_machine_wide_switch(
    switch, settings, tmp_path, monkeypatch
):
    installed = ensure_sandbox_programs(settings)
    (tmp_path / "bin").mkdir()
    for name in ("node", "npm", "bwrap", "socat", "rg", "unshare"):
        (tmp_path / "bin" / name).symlink_to(getattr(installed, name))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    switch("kernel/apparmor_restrict_unprivileged_userns", 1)
    switch("user/max_user_namespaces", 0)
    with pytest.raises(UserError) as refusal:
        ensure_sandbox_programs(settings.but(data_dir=tmp_path / "the data"))

    said = str(refusal.value)
    order = ["install git", "max_user_namespaces=15000", "apparmor_parser", "apparmor_restrict_unprivileged_userns=0"]
    assert sorted(order, key=said.index) == order
    printing = next(line for line in said.splitlines() if "printf" in line).partition("|")[0]
    own = tmp_path / "the data/programs/own-unshare/unshare"
    assert f'"{own}" flags=(unconfined) {{\n  userns,\n}}' in subprocess.check_output(printing, shell=True, text=True)
    assert own.read_bytes() == installed.unshare.read_bytes()
