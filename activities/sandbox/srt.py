"""srt, the sandbox runtime: its settings, and the helper process that turns a command into a sandboxed one."""

import json
import os
import platform
import select
import shlex
import subprocess
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from activities.programs import SandboxPrograms
from activities.sandbox import seccomp
from regreen.settings.worker import Settings
from regreen.text.wording import clip
from regreen.values import UserError

SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
_BROKER = Path(__file__).parents[1] / "srt" / "broker.mjs"
_ANSWER_SECONDS = 60
NOBODY = 65534
HOST_NAME = "runner"
_PROXY_VARIABLES = {"http_proxy", "https_proxy", "no_proxy"}
_OWN_PROC = " --proc /proc "
# The kernel lets root change these whatever its capabilities, and srt has no setting that covers them.
_READ_ONLY_KERNEL = "".join(f"--ro-bind-try /proc/{name} /proc/{name} " for name in ("sys", "fs", "acpi", "scsi"))

Json = dict[str, Any]


class SandboxFault(Exception):
    """The sandbox itself failed, which says nothing about the command."""


def namespaces(programs: SandboxPrograms) -> list[str]:
    """A command prefix. Whatever runs behind it ends with its first process, since that is PID 1 of a namespace.

    Root is mapped to another user, or its commands would keep every capability inside the sandbox.
    """
    user = [f"--map-user={NOBODY}", f"--map-group={NOBODY}"] if os.geteuid() == 0 else ["--map-current-user"]
    return [str(programs.unshare), *user, "--pid", "--fork", "--mount-proc", "--kill-child", "--"]


def srt_settings(settings: Settings, programs: SandboxPrograms, hosts: Iterable[str]) -> Json:
    ours = {
        "network": {
            "allowedDomains": [*hosts, *settings.sandbox_domains],
            "deniedDomains": [],
            # Python's multiprocessing and many Node tools need them. The folders that hold the machine's are hidden.
            "allowAllUnixSockets": True,
        },
        "filesystem": {"denyRead": [], "allowRead": [], "allowWrite": [], "denyWrite": []},
        "bwrapPath": str(programs.bwrap),
        "socatPath": str(programs.socat.resolve()),  # it runs inside too, where a link on the way may be hidden
        "ripgrep": {"command": str(programs.rg)},
    }
    return merge(ours, _operators_settings(settings.srt_settings)) if settings.srt_settings else ours


def merge(ours: Json, theirs: Json) -> Json:
    """Tables are merged and lists joined, so an operator adds to our rules without having to repeat them."""
    merged = ours | theirs
    for key in ours.keys() & theirs.keys():
        if isinstance(ours[key], dict) and isinstance(theirs[key], dict):
            merged[key] = merge(ours[key], theirs[key])
        elif isinstance(ours[key], list) and isinstance(theirs[key], list):
            merged[key] = ours[key] + theirs[key]
    return merged


def _operators_settings(path: Path) -> Json:
    try:
        found = json.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError, RecursionError) as error:
        raise UserError(f"srt_settings: {path} cannot be read as JSON: {error}") from None
    if not isinstance(found, dict):
        raise UserError(f'srt_settings: {path} must hold one JSON object, such as {{"network": {{...}}}}.')
    if isinstance(found.get("filesystem"), dict) and found["filesystem"].get("disabled"):
        raise UserError(f"srt_settings: remove filesystem.disabled from {path}. It would expose the worker's secrets.")
    return found


class Broker:
    """Starts at once and is first waited for in `wrap`, so that it gets ready while the checkout is made."""

    def __init__(self, programs: SandboxPrograms, settings: Json, folder: Path) -> None:
        self._programs = programs
        self._settings = settings
        self._turn = threading.Lock()
        self._errors = folder / "srt.log"
        # srt puts placeholder files into a starting folder that the sandbox can write to.
        self._start_in = folder / "empty"
        self._start_in.mkdir()
        self._blank = folder / "blank"
        self._blank.touch()
        self._filter = folder / "seccomp.bpf"
        self._filter.write_bytes(seccomp.compiled(platform.machine()))
        self._start()

    def _start(self) -> None:
        proxies = {name: value for name, value in os.environ.items() if name.lower() in _PROXY_VARIABLES}
        with self._errors.open("wb") as errors:
            self._process = subprocess.Popen(
                [*namespaces(self._programs), self._programs.node, _BROKER, self._programs.srt],
                cwd=self._start_in,
                env={"PATH": SYSTEM_PATH, "HOME": str(Path.home()), **proxies},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                start_new_session=True,
            )
        self._ready = False
        self._send(self._settings)

    def wrap(self, command: str, filesystem: Json, binds: Sequence[str] = ()) -> str:
        """The shell line that runs `command` in the sandbox. `binds` are options of bwrap, applied after srt's."""
        with self._turn:
            try:
                return self._wrap(command, filesystem, binds)
            except SandboxFault:  # srt gives its own helpers one second to start, which a busy machine can miss
                self.close()
                self._start()
                return self._wrap(command, filesystem, binds)

    def close(self) -> None:
        try:
            self._process.communicate(timeout=10)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.communicate()

    def _wrap(self, command: str, filesystem: Json, binds: Sequence[str]) -> str:
        if not self._ready:
            self._receive()
            self._ready = True
        self._send({"command": command, "filesystem": merge(filesystem, self._settings["filesystem"])})
        before, found, after = str(self._receive()["wrapped"]).rpartition(_OWN_PROC)
        if not found:
            raise UserError("srt_settings: remove enableWeakerNestedSandbox. It would expose the worker's environment.")
        # srt hides a file behind a device that cannot be opened, and Yarn stops at a settings file like that.
        before = before.replace(" --ro-bind /dev/null ", f" --ro-bind {shlex.quote(str(self._blank))} ")
        ours = shlex.join([*binds, "--unshare-ipc", "--unshare-uts", "--hostname", HOST_NAME, "--seccomp", "9"])
        return f"{before}{found}{_READ_ONLY_KERNEL}{ours} {after} 9<{shlex.quote(str(self._filter))}"

    def _send(self, message: Json) -> None:
        assert self._process.stdin
        with suppress(BrokenPipeError):  # `_receive` reports why it has gone
            self._process.stdin.write(json.dumps(message).encode() + b"\n")
            self._process.stdin.flush()

    def _receive(self) -> Json:
        assert self._process.stdout
        deadline = time.monotonic() + _ANSWER_SECONDS
        arrival = select.poll()
        arrival.register(self._process.stdout)
        while not arrival.poll(100):
            if time.monotonic() > deadline:
                raise SandboxFault(f"srt did not answer in {_ANSWER_SECONDS} seconds.")
        line = self._process.stdout.readline()
        answer: Json = json.loads(line) if line else {"error": self._errors.read_text(errors="replace")}
        if "invalid" in answer:
            raise UserError(f"srt refuses sandbox_domains or the srt_settings file: {'; '.join(answer['invalid'])}")
        if "error" in answer:
            raise SandboxFault(f"srt did not start: {clip(answer['error'].strip(), 1_000)}")
        return answer
