"""A job: a throwaway workspace, and the one way in which a repository's or the model's commands run."""

import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from activities import host
from activities.programs import ensure_sandbox_programs
from activities.sandbox.limits import Supervision, supervise
from activities.sandbox.mounts import build_mounts, write_etc
from activities.sandbox.registries import find_registries
from activities.sandbox.srt import SYSTEM_PATH, Broker, SandboxFault, namespaces, srt_settings
from activities.scratch import scratch_folder
from regreen.settings.worker import Settings
from regreen.text.redaction import redact
from regreen.values import UserError

MAX_FILE_KB = 4 << 20
KILLED = 137
_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_STARTED = "regreen: the command started"
# Standard error carries only the sandbox's own messages, so that its failure is never taken for a red test.
# srt starts its end of the proxy beside the command, and a quick command could get there first.
_LAUNCHER = """\
until (: <>/dev/tcp/127.0.0.1/3128) 2>/dev/null; do
  ((SECONDS < 30)) || {{ echo "socat, which leads to the proxy, does not run in it." >&2; exit 1; }}
  sleep 0.005
done
ulimit -c 0 -d {memory_kb} -f {file_kb} -u {processes} 2>/dev/null
echo 1000 >/proc/self/oom_score_adj  # when memory runs out, the kernel ends this and not the worker
export YARN_HTTP_PROXY=$HTTP_PROXY YARN_HTTPS_PROXY=$HTTPS_PROXY  # Yarn 2 and later read no other
echo {started} >&2
exec 2>&1
cd -- {directory} && exec env -- {variables} /bin/bash -c {command}
"""


@dataclass(frozen=True)
class RunResult:
    exit_code: int
    output: str  # both streams, bounded and redacted
    timed_out: bool = False

    @property
    def ok(self) -> bool:
        return self.exit_code == 0 and not self.timed_out


class Job:
    def __init__(self, settings: Settings, folder: Path, name: str = "repo", host_names: Sequence[str] = ()) -> None:
        """`name` is that of the checkout's folder. `host_names` lead to the sandbox's own loopback."""
        self.settings = settings
        self.work = folder / "work"  # all that a command can write to
        self.repo = self.work / _folder_name(name)
        self.home = self.work / "home"
        self.tmp = self.work / "tmp"
        self.private = folder / "private"  # out of the sandbox's sight
        self._shown = folder / "bin"  # the toolchains' commands and our launchers, read-only
        for made in (self.repo, self.home, self.tmp, self.private, self._shown):
            made.mkdir(parents=True)

        self._node_proxy = shutil.copy(Path(__file__).with_name("node_proxy.cjs"), self._shown / ".node_proxy.cjs")
        self._programs = ensure_sandbox_programs(settings)
        self._view = build_mounts(settings, self._programs, self._shown)
        registries = find_registries(settings, self._programs)
        for path, text in registries.home_files.items():
            (self.home / path).parent.mkdir(exist_ok=True)
            (self.home / path).write_text(text)
        self._host_names = [each for each in host_names if re.fullmatch(r"[\w.-]{1,63}", each, re.ASCII)]
        write_etc(self.private / "etc", self.home, self._host_names)
        own_etc = (self.private / "etc").iterdir()
        self._binds = [word for file in own_etc for word in ("--ro-bind", str(file), f"/etc/{file.name}")]
        self._git_binds: list[str] = []
        rules = srt_settings(settings, self._programs, registries.hosts)
        self.env = self._view.env | registries.env | self._own_variables([*registries.hosts, *settings.sandbox_domains])
        self._broker = Broker(self._programs, rules, self.private)

    def run(
        self,
        command: str,
        *,
        directory: str = ".",
        env: Mapping[str, str] | None = None,
        timeout: float | timedelta | None = None,
        stdin: str = "",
        readable: Iterable[Path] = (),
        writable: Iterable[Path] = (),
    ) -> RunResult:
        """Runs `command` with bash in `directory` of the repository. `env` adds to `self.env`."""
        limit = self.settings.command_timeout if timeout is None else timeout
        seconds = limit.total_seconds() if isinstance(limit, timedelta) else limit
        with tempfile.NamedTemporaryFile("w", dir=self._shown, prefix=".", errors="replace") as launcher:
            launcher.write(self._launcher(command, directory, self.env | dict(env or {})))
            launcher.flush()
            with self._placeholder(self.repo / ".env"):
                rules = self._file_rules(readable, writable)
                line = self._broker.wrap(
                    shlex.join(["exec", "bash", launcher.name]), rules, self._binds + self._git_binds
                )
                exit_code, ended = self._execute(line, stdin, seconds)
        output = redact(ended.output.text(), self.settings.secrets())
        if ended.exceeded:
            return RunResult(
                KILLED, f"{output}\nError: the command was stopped at {ended.exceeded}.\n", ended.timed_out
            )
        if _STARTED not in ended.messages.text():
            raise SandboxFault(f"The sandbox did not start: {ended.messages.text().strip()}")
        if exit_code < 0:
            raise SandboxFault(f"The sandbox was ended from outside by signal {-exit_code}.")
        return RunResult(exit_code, output)

    def copy_git_folder(self) -> None:
        """From now on commands get a new .git of their own, for `git add` and the like. The worker never reads it."""
        real, objects = self.repo / ".git", self._shown / ".objects"
        copy = Path(tempfile.mkdtemp(dir=self.private)) / "git"
        shutil.copytree(real, copy, ignore=lambda folder, _: ["objects"] if Path(folder) == real else [])
        (copy / "objects" / "info").mkdir(parents=True)
        (copy / "objects" / "info" / "alternates").write_text(f"{objects}\n")
        objects.mkdir(exist_ok=True)
        self._git_binds = ["--ro-bind", str(real / "objects"), str(objects), "--bind", str(copy), str(real)]

    def close(self) -> None:
        self._broker.close()

    def _own_variables(self, hosts: list[str]) -> dict[str, str]:
        # The sandbox's loopback is its own, so a mirror on the worker's loopback is reached only through the proxy.
        loopback = [name for name in _LOOPBACK if not any(each.startswith(name) for each in hosts)]
        direct = ",".join([*loopback, *self._host_names])
        return {
            "HOME": str(self.home),
            "TMPDIR": str(self.tmp),
            "MAVEN_OPTS": f"-Duser.home={self.home}",  # Java does not look at HOME
            "USER": "runner",
            "SHELL": "/bin/bash",
            "NODE_OPTIONS": f'--require "{self._node_proxy}"',
            "REGREEN_UNDICI": str(self._programs.srt.parents[1].resolve() / "undici"),
            "LANG": "C.UTF-8",
            "CI": "true",
            "NO_PROXY": direct,
            "no_proxy": direct,
        }

    def _launcher(self, command: str, directory: str, env: dict[str, str]) -> str:
        """The repository's variables are set in here, where LD_PRELOAD or BASH_ENV can no longer do harm."""
        return _LAUNCHER.format(
            memory_kb=self.settings.memory_limit_mb << 10,
            file_kb=MAX_FILE_KB,
            # Threads count too, and `supervise` should stop it first, since that can name the limit.
            processes=self.settings.process_limit * 4,
            started=shlex.quote(_STARTED),
            directory=shlex.quote(str(self.repo / directory)),
            variables=shlex.join(f"{name}={value}" for name, value in env.items()),
            command=shlex.quote(command),
        ).replace("\0", "")

    def _file_rules(self, readable: Iterable[Path], writable: Iterable[Path]) -> dict[str, list[str]]:
        rules = {
            "denyRead": [Path("/"), *self._view.hidden],
            "allowRead": [*self._view.readable, self._shown, *readable],
            "allowWrite": [self.work, *(path.resolve() for path in writable)],
            "denyWrite": [path for path in (self.repo / ".git", self.repo / ".env") if not path.is_symlink()],
        }
        return {name: [str(path) for path in paths if path.exists()] for name, paths in rules.items()}

    @contextmanager
    def _placeholder(self, path: Path) -> Iterator[None]:
        """Only what exists can be made read-only. srt's own placeholder is a device, which trips many tools."""
        missing = not path.is_symlink() and not path.exists()
        if missing:
            path.touch(exist_ok=False)
        try:
            yield
        finally:
            if missing:
                path.unlink(missing_ok=True)

    def _execute(self, line: str, stdin: str, seconds: float) -> tuple[int, Supervision]:
        dies_with_worker = [str(self._programs.setpriv), "--pdeathsig", "KILL", *namespaces(self._programs)]
        with tempfile.TemporaryFile(dir=self.private) as given:
            given.write(stdin.encode(errors="replace"))
            given.seek(0)
            with subprocess.Popen(
                [*dies_with_worker, "/bin/sh", "-c", line],
                cwd="/",
                env={"PATH": SYSTEM_PATH},
                stdin=given,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                start_new_session=True,
            ) as process:
                try:
                    ended = supervise(process, seconds, self.settings)
                    return KILLED if ended.exceeded else process.wait(), ended
                finally:
                    process.kill()


@contextmanager
def open_job(settings: Settings, name: str = "repo", host_names: Sequence[str] = ()) -> Iterator[Job]:
    with scratch_folder(settings) as folder, closing(Job(settings, folder, name, host_names)) as job:
        yield job


def _folder_name(name: str) -> str:
    """A space or a colon would break PATH and many scripts, and no repository on GitHub has one."""
    plain = re.sub(r"[^\w.-]", "-", name, flags=re.ASCII)[:100]
    return f"{plain}-repo" if plain in ("", ".", "..", "home", "tmp") else plain


def why_no_sandbox(settings: Settings) -> str:
    """For a command that can do without repairs. Empty if the sandbox works."""
    try:
        check_sandbox(settings)
    except UserError as error:
        return str(error)
    return ""


def check_sandbox(settings: Settings) -> None:
    """Raises UserError unless a command runs, and finds the worker's own files out of its reach."""
    try:
        with open_job(settings) as job:
            canary = job.private / "canary"
            canary.touch()
            ran = job.run(f"touch control && test ! -e {shlex.quote(str(canary))}", timeout=120)
    except SandboxFault as fault:
        advice = host.for_the_administrator(ensure_sandbox_programs(settings).unshare) or host.likely_cause()
        raise UserError(f"{fault}\n{advice}") from None
    except OSError as error:
        raise UserError(f"The sandbox's folders cannot be used: {error}. Check cache_dir and data_dir.") from None
    if not ran.ok:
        cause = ran.output.strip() or "A command could see the worker's files; narrow allowRead in srt_settings."
        raise UserError(f"The sandbox failed its check. {cause}")
