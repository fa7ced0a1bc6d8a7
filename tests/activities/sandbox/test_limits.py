import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from activities.sandbox.job import open_job
from activities.sandbox.limits import MAX_OUTPUT_BYTES, Output
from activities.scratch import scratch_folder
from activities.settings.loading import LocalSettings

WORKER = """
import sys
from activities.sandbox.job import open_job
from activities.settings.loading import LocalSettings
with open_job(LocalSettings(cache_dir=sys.argv[1])) as job:
    job.run(sys.argv[2])
"""


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    with open_job(
        LocalSettings(cache_dir=tmp_path_factory.mktemp("cache"), memory_limit_mb=128, process_limit=32)
    ) as job:
        yield job


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def descendants(pid):
    found = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            found += [grown for child in listing.read_text().split() for grown in (child, *descendants(child))]
    return found


def is_running(pid):
    with suppress(OSError):
        return "\nState:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    return False


def test_a_time_out_is_never_green(job):
    ran = job.run("trap 'exit 0' TERM; sleep 60 & wait", timeout=0.5)
    assert (ran.ok, ran.timed_out) == (False, True)
    assert "time limit of 0.5 seconds" in ran.output


def test_a_daemon_ends_with_its_command(job):
    assert job.run("exec 9>held; flock 9; setsid sleep 600 >/dev/null 2>&1 & ! flock -n held true").ok
    assert job.run("flock -w 30 held true").ok


def test_processes_are_limited(job):
    assert job.run("for n in {1..10}; do sleep 0.3 & done; wait").ok
    ran = job.run("for n in {1..40}; do sleep 60 & done; wait")
    assert not ran.ok
    assert "limit of 32 processes" in ran.output


def test_memory_is_limited_for_one_process_for_all_together_and_for_files_in_memory(job):
    def hold(megabytes, seconds):
        return f"python -c 'import time; held = b\"x\" * ({megabytes} << 20); time.sleep({seconds})'"

    assert job.run(hold(60, 0.3)).ok
    assert "MemoryError" in job.run(hold(200, 0)).output
    assert "memory limit of 128 MB" in job.run(f"{hold(60, 60)} & {hold(60, 60)} & {hold(60, 60)}").output
    assert "memory limit of 128 MB" in job.run("head -c 80M /dev/zero | tee /tmp/a >/dev/shm/b; sleep 60").output


def test_long_output_keeps_its_start_and_end(job):
    output = job.run("echo start; yes 'a line of filler' | head -c 30M; echo end").output
    assert output.startswith("start\n")
    assert output.endswith("end\n")
    assert "bytes of output left out" in output
    assert len(output) < MAX_OUTPUT_BYTES + 100


@given(st.lists(st.text("abc", max_size=30)))
def test_output_is_the_same_however_it_arrives(pieces):
    output, whole = Output(20), "".join(pieces)
    for piece in pieces:
        output.add(piece.encode())
    left_out = f"{whole[:10]}\n[{len(whole) - 20} bytes of output left out]\n{whole[-10:]}"
    assert output.text() == (whole if len(whole) <= 20 else left_out)


def test_a_full_disk_is_a_fault_and_never_a_red_test(tmp_path):
    def on_a_small_disk(command):
        mount = 'mount -t tmpfs -o size=120M small "$0" && exec "$@"'
        worker = [sys.executable, "-c", WORKER, tmp_path, command]
        words = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, tmp_path, *worker]
        return subprocess.run(words, capture_output=True, text=True)

    assert on_a_small_disk("head -c 1M /dev/zero >big").stderr == ""
    assert "The worker's disk is full" in on_a_small_disk("head -c 40M /dev/zero >big").stderr


def test_a_killed_worker_leaves_no_process_and_no_workspace(tmp_path):
    command = "mkdir -p a/b; chmod 500 a; setsid sleep 600 & touch started; sleep 600"
    with subprocess.Popen([sys.executable, "-c", WORKER, tmp_path, command]) as worker:
        try:
            eventually(lambda: list(tmp_path.glob("jobs/*/work/repo/started")))
            started = descendants(worker.pid)
        finally:
            worker.send_signal(signal.SIGKILL)
    assert len(started) > 5
    eventually(lambda: not any(map(is_running, started)))
    assert list((tmp_path / "jobs").iterdir()) == []


def test_a_workspace_left_by_a_crash_is_swept_and_one_in_use_is_not(settings, tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside" / "kept").touch()
    with scratch_folder(settings) as in_use:
        left = in_use.with_name("left")
        left.mkdir()
        (left / "link").symlink_to(tmp_path / "outside")
        subprocess.run(["mkdir", "-p", "d/" * 1_500], cwd=left, check=True)
        with scratch_folder(settings):
            assert (in_use.exists(), left.exists()) == (True, False)
    assert (tmp_path / "outside" / "kept").exists()
    assert not in_use.exists()
