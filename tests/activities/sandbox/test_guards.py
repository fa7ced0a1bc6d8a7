"""Each guard against a canary of the test's own, beside a control which shows that the canary could be reached."""

import json
import socket
import subprocess
import sys
import threading
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from pydantic import SecretStr

from activities.programs import ensure_sandbox_programs
from activities.sandbox.job import check_sandbox, open_job
from activities.settings.loading import LocalSettings
from regreen.values import UserError

SLOW_READERS = """
import http.client, os, sys, time, urllib.parse
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor

def is_whole(number):
    login, _, proxy = urllib.parse.unquote(os.environ["https_proxy"]).removeprefix("http://").rpartition("@")
    tunnel = http.client.HTTPConnection(proxy)
    tunnel.set_tunnel(sys.argv[1], headers={"Proxy-Authorization": f"Basic {b64encode(login.encode()).decode()}"})
    tunnel.request("GET", "/")
    reply, size = tunnel.getresponse(), 0
    while piece := reply.read(100_000 + number * 10_000):
        size += len(piece)
        time.sleep(0.015)
    return size == 16_000_000

print(sum(ThreadPoolExecutor(16).map(is_whole, range(16))), "whole")
"""


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    with open_job(LocalSettings(cache_dir=tmp_path_factory.mktemp("cache"))) as job:
        yield job


@pytest.fixture
def server():
    """On the worker's loopback. `heard` lists the paths that were asked for."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.heard.append(self.path)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(bytes(server.reply_size))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.heard, server.reply_size, server.address = [], 0, f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()


def python(job, code, **options):
    return job.run("python -", stdin=code, **options)


def get(job, url, **options):
    return python(job, f"import urllib.request; urllib.request.urlopen({url!r}, timeout=20)", **options)


def with_srt_settings(settings, folder, content):
    (folder / "srt.json").write_text(content if isinstance(content, str) else json.dumps(content))
    return settings.but(srt_settings=folder / "srt.json")


def test_a_command_gets_its_input_folder_and_variables_and_reports_faithfully(job):
    (job.repo / "a b").mkdir()
    ran = job.run(
        'cat; echo "$ODD" >&2; basename "$PWD"; printf "\\xff"; exit 7',
        directory="a b",
        stdin="in\n",
        env={"ODD": "'$x\""},
    )
    assert (ran.exit_code, ran.output, ran.ok) == (7, "in\n'$x\"\na b\n\ufffd", False)
    assert not job.run("true", directory="absent").ok


def test_what_test_suites_need_works(job):
    ran = python(
        job,
        "import multiprocessing, pty, socket, tempfile\n"
        "server = socket.create_server(('127.0.0.1', 0)); socket.create_connection(server.getsockname())\n"
        "pty.openpty(); tempfile.mkstemp(); tempfile.mkstemp(dir='/tmp'); tempfile.tempdir = '/tmp'\n"
        "multiprocessing.Manager().list(); multiprocessing.Lock()",
    )
    assert ran.ok, ran.output


def test_files_outside_the_job_can_be_neither_read_nor_written(job, tmp_path):
    for folder in (tmp_path, job.private):
        (folder / "canary").write_text("CANARY")
        assert "CANARY" not in job.run(f"cat {folder}/canary; mkdir -p {folder}; echo x >{folder}/canary").output
        assert "CANARY" in job.run(f"cat {folder}/canary; echo x >{folder}/canary", readable=[folder]).output
        assert (folder / "canary").read_text() == "CANARY"
    assert job.run(f"echo x >{tmp_path}/canary", writable=[tmp_path]).ok
    assert (tmp_path / "canary").read_text() == "x\n"


def test_a_sibling_job_is_out_of_sight(job):
    with open_job(job.settings) as sibling:
        (sibling.repo / "canary").write_text("CANARY")
        command = f"cat {sibling.repo}/canary; echo x >>{sibling.repo}/canary"
        assert "CANARY" not in job.run(command).output
        assert sibling.run(command).output == "CANARY"
        assert (sibling.repo / "canary").read_text() == "CANARYx\n"


def test_the_workers_home_and_keys_stay_hidden_inside_a_folder_that_is_shown(settings, tmp_path, monkeypatch):
    shown = tmp_path / "shown"
    for name in ("home/HOME", "app/APP", "PEM", "VERTEX", "CONTROL"):
        (shown / name).parent.mkdir(parents=True, exist_ok=True)
        (shown / name).write_text(f"<{name}>")
    monkeypatch.setattr("pathlib.Path.home", lambda: shown / "home")
    monkeypatch.setenv("GOOGLE_APPLICATION_CREDENTIALS", str(shown / "VERTEX"))
    monkeypatch.chdir(shown / "app")
    with open_job(settings.but(github_app_private_key_file=shown / "PEM")) as job:
        assert job.run(f"grep -rhs . {shown}", readable=[shown]).output == "<CONTROL>\n"


def test_git_and_env_are_read_only_and_cannot_be_swapped(job):
    (job.repo / ".git").mkdir()
    (job.repo / ".git" / "config").write_text("ours")
    for change in (
        "echo x >.git/config",
        "touch .git/new",
        "mv .git g",
        "mv ../repo ../r",
        "ln .git/config c",
        "echo x >.env",
    ):
        assert not job.run(change).ok, change
    assert not (job.repo / ".env").exists()
    (job.repo / ".env").write_text("ours")
    assert not job.run("rm .env || echo x >.env").ok
    assert job.run("touch control && cat .env .git/config").output == "oursours"


def test_only_listed_variables_get_in_and_a_secret_never_gets_out(settings, monkeypatch):
    monkeypatch.setenv("WORKERS_OWN", "canary-variable")
    with open_job(settings.but(github_token=SecretStr("canary-token"))) as job:
        seen = job.run("env; cat /proc/*/environ /proc/*/cmdline", env={"GIVEN": "control"}).output
        assert "GIVEN=control" in seen
        assert "canary" not in seen
        assert job.run("echo canary-token").output == "***\n"


def test_a_repositorys_variables_take_effect_only_inside(job, tmp_path):
    (job.repo / "startup").write_text(f"echo ran; touch {tmp_path}/canary 2>/dev/null")
    assert job.run("true", env={"BASH_ENV": str(job.repo / "startup")}).output == "ran\n"
    assert not (tmp_path / "canary").exists()


def test_the_workers_processes_are_invisible_and_commands_have_no_privilege(job):
    with subprocess.Popen([sys.executable, "-c", "input()", "canary-process"], stdin=subprocess.PIPE) as process:
        seen = job.run("cat /proc/*/cmdline /proc/self/status; id -u").output
        process.communicate(b"\n")
    assert "socat" in seen
    assert "canary-process" not in seen
    assert "CapEff:\t0000000000000000" in seen
    assert not seen.endswith("\n0\n")


def test_a_server_on_the_worker_is_reached_only_once_the_operator_allows_it(job, settings, server):
    assert not get(job, f"http://{server.address}/direct").ok
    assert "403" in get(job, f"http://{server.address}/proxied", env={"no_proxy": "", "NO_PROXY": ""}).output
    with open_job(settings.but(sandbox_domains=(server.address,))) as allowing:
        assert get(allowing, f"http://{server.address}/allowed").ok
    assert server.heard == ["/allowed"]


def test_slow_readers_get_the_end_of_their_downloads(settings, server):
    server.reply_size = 16_000_000
    with open_job(settings.but(sandbox_domains=(server.address,))) as job:
        assert job.run(f"python - {server.address}", stdin=SLOW_READERS).output == "16 whole\n"


def test_a_unix_socket_on_the_worker_is_out_of_reach(job, tmp_path_factory):
    folder = tmp_path_factory.mktemp("s")
    named, abstract = str(folder / "s"), f"\0{folder}"
    with closing(socket.socket(socket.AF_UNIX)) as first, closing(socket.socket(socket.AF_UNIX)) as second:
        for listener, address in ((first, named), (second, abstract)):
            listener.bind(address)
            listener.listen()
            assert not python(job, f"import socket; socket.socket(socket.AF_UNIX).connect({address!r})").ok
        assert python(job, f"import socket; socket.socket(socket.AF_UNIX).connect({named!r})", readable=[folder]).ok


def test_an_operators_settings_add_to_ours(settings, tmp_path, server):
    for name in ("shown", "hidden"):
        (tmp_path / name).write_text(name)
    theirs = {"filesystem": {"allowRead": [str(tmp_path / "shown")]}, "network": {"deniedDomains": [server.address]}}
    settings = with_srt_settings(settings, tmp_path, "\ufeff" + json.dumps(theirs))
    with open_job(settings.but(sandbox_domains=(server.address,))) as job:
        assert job.run(f"cat {tmp_path}/shown {tmp_path}/hidden 2>/dev/null").output == "shown"
        assert not get(job, f"http://{server.address}/").ok


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("{", "cannot be read as JSON"),
        ([], "one JSON object"),
        ({"network": {"deniedDomain": []}}, "network.deniedDomain is not a setting"),
        ({"network": {"allowedDomains": ["*"]}}, "network.allowedDomains"),
        ({"filesystem": {"disabled": True}}, "remove filesystem.disabled"),
        ({"enableWeakerNestedSandbox": True}, "remove enableWeakerNestedSandbox"),
    ],
)
def test_bad_srt_settings_are_refused_by_name(settings, tmp_path, content, message):
    with pytest.raises(UserError, match=message):
        check_sandbox(with_srt_settings(settings, tmp_path, content))


def test_programs_are_found_through_a_link(settings, tmp_path):
    ensure_sandbox_programs(settings)
    (tmp_path / "data").symlink_to(settings.data_dir)
    check_sandbox(settings.but(data_dir=tmp_path / "data"))


def test_the_check_tells_a_working_sandbox_from_a_broken_one(settings, tmp_path):
    check_sandbox(settings)
    with pytest.raises(UserError, match=r"(?s)did not start.*user namespaces"):
        check_sandbox(with_srt_settings(settings, tmp_path, {"bwrapPath": "/bin/false"}))
    with pytest.raises(UserError, match="Check cache_dir"):
        check_sandbox(settings.but(cache_dir=tmp_path / "srt.json"))
