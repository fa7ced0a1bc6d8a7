"""A checkout in a job, with the toolchains and the environment that its recipe needs."""

import shlex
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import timedelta
from functools import cached_property
from pathlib import Path

from activities.context import current_settings
from activities.faults import CannotRun
from activities.git.checkout import Checkout, Side, check_out
from activities.project import caches, installed, runner
from activities.project.hooks import fetch_hooks
from activities.project.installed import Installed
from activities.project.results import PROBES, Recorder
from activities.project.toolchains import RegistryFault, Toolset, assemble, server_programs
from activities.sandbox.job import KILLED, Job, RunResult, open_job
from regreen.digest.log import digest_text
from regreen.packages.ecosystems import ECOSYSTEMS
from regreen.packages.files import is_test, name_of
from regreen.packages.tree import folder_of, upwards
from regreen.recipe import services
from regreen.recipe.jobs import RUNNER_TEMP, WORKSPACE
from regreen.recipe.obstacles import is_network_fault
from regreen.recipe.script import command_script, read_closing, steps_script
from regreen.recipe.toolchains import HELPERS
from regreen.records.messages import Case, Recipe, Service, Step
from regreen.text.wording import clip
from regreen.verification.proof import InstalledVersion
from regreen.verification.reports import CheckRun

# What `python -m venv` makes, in a tenth of the time. Debian's Python has no wheels of its own to seed it with.
_NEW_ENVIRONMENT = """
cd && uv venv --quiet --no-config --python {python} {folder} || exit
seed() {{ uv pip install --quiet --no-config --link-mode=copy --python {folder} "$@"; }}
seed --no-index {library}/ensurepip/_bundled/*.whl 2>/dev/null || seed pip 'setuptools<80'
"""
_TEST_CODE_SUFFIXES = (".py", ".js", ".cjs", ".mjs", ".jsx", ".ts", ".tsx", ".go", ".rs", ".java", ".snap", ".ambr")
_UNATTENDED = {name: value for each in ECOSYSTEMS for name, value in each.env.items()}


class Workbench:
    def __init__(self, job: Job, checkout: Checkout, case: Case, recipe: Recipe, *, is_trusted: bool) -> None:
        self.job = job
        self.checkout = checkout
        self.recipe = recipe
        self._case = case
        self._is_trusted = is_trusted
        self._shared_cache = caches.shared_cache(job.settings, case.source.repo)
        self._python = job.home / "python"  # plays the part of the runner's own Python

    def install(self) -> RunResult:
        ran = self._run_script(steps_script(self.recipe.install, self._places))
        log, failed = read_closing(ran.output)
        return replace(ran, output=self._as_in_ci(log), exit_code=ran.exit_code or int(failed != ()))

    def check(self, steps: Sequence[Step] = ()) -> CheckRun:
        """Unlike CI, it goes on after a step that fails, so one failure does not hide the next."""
        recorder = Recorder(self.job, self.site_packages())
        script = steps_script(steps or self.recipe.check, self._places, recorder.prologue, keep_going=True)
        ran = self._run_script(script)
        log, failed = read_closing(ran.output)
        report = recorder.read(log)
        log, ok = self._as_in_ci(log), ran.ok and failed == ()
        return CheckRun(
            ok=ok,
            failure="" if ok else digest_text(log),
            tests=tuple(report.tests),
            failed_steps=failed,
            imported=report.imported,
            log=log,
            altered=tuple(report.altered),
        )

    def install_and_check(self) -> CheckRun:
        """A download that failed by chance says nothing about the code, so it raises."""
        before = self._test_file_stamps()
        ran = self.install()
        if ran.ok:
            run = self.check()
            rewritten = sorted(path for path, _ in before - self._test_file_stamps())
            return replace(run, altered=(*run.altered, *rewritten))
        failure = digest_text(ran.output)
        if is_network_fault(ran.output):
            # Someone is waiting for a local run, and Temporal's retries would take most of an hour.
            fault = CannotRun if self._case.source.is_local else RegistryFault
            raise fault(f"A package registry could not be reached:\n{digest_text(ran.output, 1_000)}")
        steps = None if ran.exit_code == KILLED else ()
        return CheckRun(ok=False, failure=failure, failed_steps=steps, log=ran.output, is_installed=False)

    def run(self, command: str, *, directory: str | None = None, timeout: float | timedelta | None = None) -> RunResult:
        """As if it were one of the checks: by default in their folder, and with their variables."""
        like = self.recipe.check[-1] if self.recipe.check else Step(command="")
        step = like.but(command=command, directory=directory or like.directory)
        own_programs = [f"{self.job.repo / folder}/node_modules/.bin" for folder in upwards(step.directory)]
        own_programs += [f"{site.parents[2]}/bin" for site in self.site_packages()[:1]]
        prologue = f"PATH={shlex.quote(':'.join(own_programs))}:$PATH"
        ran = self._run_script(command_script(step, self._places, prologue), timeout)
        return replace(ran, output=self._as_in_ci(ran.output))

    def commit(self, paths: Collection[str]) -> str:
        """So that a check for uncommitted changes finds none there. Returns all that is committed, as a patch."""
        patch = self.checkout.commit(paths)
        self.job.copy_git_folder()
        return patch

    def installed(self, name: str) -> Installed | None:
        return next(iter(self.copies(name)), None)

    def copies(self, name: str) -> list[Installed]:
        """Every installed copy of a package, the one that the project uses first."""
        python = list(installed.python_copies(self.job, self.site_packages(), name))
        node = list(installed.node_copies(self.job, self._project_folders, name))
        is_node_update = any(path.endswith("package.json") for path in self._case.changed_files)
        found = node + python if is_node_update else python + node
        return found or list(installed.compiled_copies(self.job, self._project_folders, name))

    def installed_versions(self, run: CheckRun, created: Collection[str] = ()) -> dict[str, InstalledVersion]:
        """Of each updated dependency that is installed. `created` are the files that the patch adds."""
        own_files = {self.job.repo / path for path in set(self._files) - set(created)}
        imported = {module: Path(path) for module, path in run.imported.items() if Path(path) not in own_files}
        found = {update.name: self.copies(update.name) for update in self._case.updates}
        return {name: installed.version_in_use(self.job, copies, imported) for name, copies in found.items() if copies}

    @property
    def stand_ins(self) -> tuple[str, ...]:
        """In words, the toolchain versions that CI has and that could not be had here."""
        return self._toolset.stand_ins

    def site_packages(self) -> list[Path]:
        """An environment that the recipe made for the project comes before ours, which may hold only tools."""
        tops = [self._project_folders[0], self.job.repo, self.job.home / ".virtualenvs", self._python, self.job.home]
        committed = {(self.job.repo / path).parent for path in self._files if name_of(path) == "pyvenv.cfg"}
        found = [site for site in installed.site_packages(self.job, tops) if site.parents[2] not in committed]
        return sorted(found, key=lambda site: site.parents[2].name in (".pkg", ".tox"))  # tox's own

    def _test_file_stamps(self) -> set[tuple[str, int]]:
        """No program can set a file's change time back, so a test that is rewritten and then restored still shows."""
        stamps = set()
        for path in self._files:
            if path.endswith(_TEST_CODE_SUFFIXES) and is_test(path):
                with suppress(OSError):
                    stamps.add((path, (self.job.repo / path).lstat().st_ctime_ns))
        return stamps

    @cached_property
    def _files(self) -> list[str]:
        return self.checkout.files()

    @cached_property
    def _project_folders(self) -> list[Path]:
        """Where the update's manifests are and where the steps run, the deepest first."""
        steps = self.recipe.check + self.recipe.install
        named = [*map(folder_of, self._case.changed_files[:100]), *(step.directory for step in steps), "."]
        folders = dict.fromkeys(folder for name in named for folder in upwards(name) if ".." not in name.split("/"))
        deepest_first = sorted(folders, key=lambda folder: -len(upwards(folder)))
        return [self.job.repo / folder for folder in deepest_first if not folder.startswith("/")]

    @property
    def _places(self) -> dict[str, str]:
        return {WORKSPACE: str(self.job.repo), RUNNER_TEMP: str(self.job.tmp)}

    def _as_in_ci(self, output: str) -> str:
        """Without this job's folder, which is long and means nothing in any other job."""
        return output.replace(f"{self.job.repo}/", "").replace(str(self.job.repo), ".").replace(str(self.job.home), "~")

    def _run_script(self, script: str, timeout: float | timedelta | None = None) -> RunResult:
        starting = (
            services.start_script(service, f"{prefix}/bin", f"{self.job.home}/service-{number}")
            for number, (service, prefix) in enumerate(self._servers)
        )
        ran = self.job.run(
            "".join([*starting, script]),
            env=self._environment,
            timeout=timeout,
            readable=[*self._toolset.readable, *(prefix for _, prefix in self._servers), *self._hooks, PROBES],
            writable=[self._shared_cache] if self._is_trusted else [],
        )
        if self._is_trusted and ran.output.startswith(services.FAILED):  # elsewhere a patch may be the cause
            raise CannotRun(f"The checks cannot run. {clip(ran.output, 1_500)}")
        return ran

    @cached_property
    def _servers(self) -> list[tuple[Service, Path]]:
        return [(service, server_programs(self.job.settings, service)) for service in self.recipe.services]

    @cached_property
    def _hooks(self) -> list[Path]:
        return fetch_hooks(self.job, self.checkout, self.recipe)

    @cached_property
    def _toolset(self) -> Toolset:
        wanted = runner.versions_for(self.recipe.toolchains, self._case, self.checkout)
        clients = {program.name for _, prefix in self._servers for program in (prefix / "bin").iterdir()} & set(HELPERS)
        return assemble(self.job.settings, {name: version for name, version in wanted.items() if name not in clients})

    @cached_property
    def _environment(self) -> dict[str, str]:
        """Set up when first needed, since many fixes need only an edit."""
        job, toolset = self.job, self._toolset
        cache = self._shared_cache if self._is_trusted else job.home / ".cache" / "packages"
        path = [*runner.own_programs(job), self._python / "bin", *toolset.path]
        path += [prefix / "bin" for _, prefix in self._servers]
        env = _UNATTENDED | caches.point_to(cache, job.home) | runner.variables(job, self._case.source) | toolset.env
        env |= {
            "PATH": ":".join([*map(str, path), job.env["PATH"]]),
            "pythonLocation": str(self._python),
            "UV_PYTHON": toolset.python_version,
        }
        job.copy_git_folder()
        self._set_up(cache, env)
        return env

    def _set_up(self, cache: Path, env: dict[str, str]) -> None:
        # A copy that is cut short, or that meets a running install, costs only downloads.
        copy = shlex.join(["cp", "-a", "--reflink=auto", f"{self._shared_cache}/.", str(cache)])
        lines = [] if self._is_trusted else [f"{copy} || true"]
        if python := self._toolset.python:
            library = python.parents[1] / "lib" / f"python{self._toolset.python_version}"
            paths = {"python": python, "folder": self._python, "library": library}
            lines.append(_NEW_ENVIRONMENT.format_map({name: shlex.quote(str(path)) for name, path in paths.items()}))
        if lines:
            apart = env | {"UV_CACHE_DIR": str(self.job.tmp / "uv")}
            ran = self.job.run("\n".join(lines), env=apart, readable=[*self._toolset.readable, self._shared_cache])
            if not ran.ok:
                raise CannotRun(
                    f"No Python environment could be made on this worker:\n{digest_text(ran.output, 1_000)}"
                )


@contextmanager
def open_workbench(
    case: Case, recipe: Recipe, *, side: Side = "update", patch: str = "", is_trusted: bool = False
) -> Iterator[Workbench]:
    """Only a trusted one fills the repository's package cache. Any other works on a copy, which is thrown away."""
    settings = current_settings()
    with open_job(settings, Path(case.source.repo).name, [service.name for service in recipe.services]) as job:
        checkout = check_out(settings, case.source, job, side, patch)
        yield Workbench(job, checkout, case, recipe, is_trusted=is_trusted and not patch)
