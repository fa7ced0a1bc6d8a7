"""Really runs a workflow's jobs, in the sandbox.

It reads workflow files by itself rather than through `regreen.recipe`, so that the two do not share their mistakes.
It knows `run` steps, `env` and `working-directory`; `uses` steps are passed over. Of a Windows runner it has only the
variable `OS`.
"""

import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from activities.sandbox.job import open_job
from regreen.settings.worker import Settings
from rehearsal.github.joblog import StepResult
from rehearsal.github.store import Store, run_git
from rehearsal.github.version_lines import WORKFLOWS

# A hosted runner's Python is its own to install into. uv stands in for pip, which takes ten times as long.
_PRELUDE = """\
[ -d ~/venv ] || uv venv --quiet {seed} ~/venv
. ~/venv/bin/activate
pip() {{ uv pip "$@"; }}
set -e
"""


@dataclass(frozen=True)
class RunnerStep:
    script: str
    directory: str
    env: dict[str, str]


@dataclass(frozen=True)
class RunnerJob:
    workflow: str
    name: str
    steps: tuple[RunnerStep, ...]


def jobs_of(store: Store, sha: str, event: str) -> list[RunnerJob]:
    files = {path: store.content(entry) for path, entry in store.tree(sha).items() if path.startswith(WORKFLOWS)}
    return [job for path, text in files.items() for job in _jobs_in(path, text, event)]


def _jobs_in(path: str, text: bytes, event: str) -> list[RunnerJob]:
    """GitHub starts no job of a file that it cannot read."""
    try:
        workflow = yaml.load(text, yaml.BaseLoader)
        jobs = workflow["jobs"].items() if event in workflow["on"] else ()
        return [
            RunnerJob(workflow.get("name", path), job.get("name", key), _steps_of(workflow, job)) for key, job in jobs
        ]
    except (yaml.YAMLError, AttributeError, KeyError, TypeError):
        return []


def _steps_of(workflow: dict[str, Any], job: dict[str, Any]) -> tuple[RunnerStep, ...]:
    defaults = workflow.get("defaults", {}).get("run", {}) | job.get("defaults", {}).get("run", {})
    system = {"OS": "Windows_NT"} if "windows" in str(job.get("runs-on")) else {}
    env = system | workflow.get("env", {}) | job.get("env", {})
    return tuple(
        RunnerStep(step["run"], (defaults | step).get("working-directory", "."), env | step.get("env", {}))
        for step in job["steps"]
        if "run" in step
    )


def run_job(settings: Settings, job: RunnerJob, repository: Path, sha: str) -> list[StepResult]:
    """The steps that ran: all of them, or up to the first that failed."""
    cache = settings.cache_dir / "stand-in-ci"
    cache.mkdir(parents=True, exist_ok=True)
    caches = {"UV_CACHE_DIR": str(cache / "uv"), "UV_LINK_MODE": "copy", "npm_config_cache": str(cache / "npm")}
    prelude = _PRELUDE.format(seed="--seed" if any("-m pip" in step.script for step in job.steps) else "")
    results: list[StepResult] = []
    with open_job(settings) as sandbox:
        archive = run_git(repository, "archive", sha).stdout
        subprocess.run(["tar", "-x", "--no-same-owner", "-C", sandbox.repo], input=archive, check=True)
        for step in job.steps:
            ran = sandbox.run(prelude + step.script, directory=step.directory, env=caches | step.env, writable=[cache])
            results.append(StepResult(step.script, ran.output, ran.exit_code))
            if not ran.ok:
                break
    return results
