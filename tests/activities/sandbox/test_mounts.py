"""What the sandbox sees of the machine. Canaries lie in a mount namespace of the test's own, never on the machine."""

import subprocess
import sys
from pathlib import Path

from activities.programs import ensure_sandbox_programs
from activities.sandbox import mounts
from activities.sandbox.job import open_job

PLANT_AND_LOOK = """
import subprocess, sys
from pathlib import Path
from activities.sandbox.job import open_job
from activities.settings.loading import LocalSettings

places = ["/etc/default", "/usr/src", "/usr/local/etc"]
for place in places:
    subprocess.run(["mount", "-t", "tmpfs", "canaries", place], check=True)
with open_job(LocalSettings(cache_dir=sys.argv[1])) as job:
    for canary, mode in [(Path(place, "app", f"{mode:o}.env"), mode) for place in places for mode in (0o644, 0o600)]:
        canary.parent.mkdir(exist_ok=True)
        canary.write_text("CANARY")
        canary.chmod(mode)
    look = f"grep -rs CANARY {' '.join(places)} | wc -l"
    print(job.run(look).output, job.run(look, readable=map(Path, places)).output)
"""


def test_secrets_under_etc_and_usr_are_hidden_whatever_their_mode_even_from_a_root_worker(settings):
    as_root = [ensure_sandbox_programs(settings).unshare, "--map-root-user", "--mount"]
    command = [*as_root, sys.executable, "-c", PLANT_AND_LOOK, settings.cache_dir]
    hidden, control = subprocess.check_output(command, cwd=Path(__file__).parents[3], text=True).split()[-2:]
    assert (hidden, control) == ("0", "6")


def test_only_listed_and_public_parts_of_etc_are_shown(settings, tmp_path, monkeypatch):
    etc = tmp_path / "etc"
    for name in ("regreen/app.pem", "secrets/token", "maven/settings.xml", "ssl/certs/key.pem", "ssl/certs/ca.pem"):
        (etc / name).parent.mkdir(parents=True, exist_ok=True)
        (etc / name).write_text(f"{name}\n")
    (etc / "ssl/certs/key.pem").chmod(0o600)
    monkeypatch.setattr(mounts, "ETC", etc)
    with open_job(settings) as job:
        assert job.run(f"grep -rhs . {etc}").output == "ssl/certs/ca.pem\n"
        assert "secrets/token" in job.run(f"grep -rhs . {etc}", readable=[etc]).output


def test_a_toolchain_is_shown_without_the_settings_that_lie_in_its_folder(tmp_path):
    for name in ("bin/node", "lib/x", "etc/npmrc", ".condarc", "envs/other/token"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    shown = [part.name for part in mounts.installation_of(tmp_path / "bin/node") if part.exists()]
    assert shown == ["bin", "lib"]


def test_a_job_has_its_own_account_host_names_and_folder_name(settings):
    with open_job(settings, "my app", ["db", "bad name"]) as job:
        ran = job.run('whoami; uname -n; getent hosts db | cut -d" " -f1; basename "$PWD"; wc -l </etc/passwd')
    assert ran.output.split() == ["runner", "runner", "127.0.0.1", "my-app", "2"]
