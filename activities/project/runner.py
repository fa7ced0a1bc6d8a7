"""What a hosted runner and the usual set-up actions give a job, for the commands that count on it."""

import json
import platform
from datetime import UTC, date, datetime
from pathlib import Path

from activities.git.checkout import Checkout
from activities.sandbox.job import Job
from regreen.packages.node import release_behind
from regreen.packages.tree import Tree
from regreen.recipe.toolchains import following_update
from regreen.records.messages import Case, Source

_OWN_PROGRAMS = (".local/bin", ".local/share/pnpm", ".cargo/bin", "go/bin", ".bun/bin", ".yarn/bin")


def own_programs(job: Job) -> list[Path]:
    """Where a job's steps install programs for the later ones."""
    return [job.home / folder for folder in _OWN_PROGRAMS]


def variables(job: Job, source: Source) -> dict[str, str]:
    repo = f"owner/{job.repo.name}" if source.is_local else source.repo
    sides = {"head": {"sha": source.head, "ref": "update"}, "base": {"sha": source.base, "ref": "main"}}
    event = job.tmp / "github-event.json"
    event.write_text(json.dumps({"number": 1, "pull_request": {"number": 1, "labels": [], **sides}}))
    files = ("ENV", "PATH", "OUTPUT", "STATE", "STEP_SUMMARY")
    return {f"GITHUB_{name}": str(job.tmp / f"github-{name.lower()}") for name in files} | {
        "GITHUB_ACTIONS": "true",
        "GITHUB_WORKSPACE": str(job.repo),
        "GITHUB_REPOSITORY": repo,
        "GITHUB_REPOSITORY_OWNER": repo.partition("/")[0],
        "GITHUB_EVENT_NAME": "pull_request",
        "GITHUB_EVENT_PATH": str(event),
        "GITHUB_SHA": source.head,
        "GITHUB_REF": "refs/pull/1/merge",
        "GITHUB_REF_NAME": "1/merge",
        **dict.fromkeys(("GITHUB_RUN_ID", "GITHUB_RUN_NUMBER", "GITHUB_RUN_ATTEMPT"), "1"),
        "RUNNER_OS": "Linux",
        "RUNNER_ARCH": "ARM64" if platform.machine() == "aarch64" else "X64",
        "RUNNER_TEMP": str(job.tmp),
        "RUNNER_TOOL_CACHE": str(job.home / ".cache" / "tools"),
        "XDG_CONFIG_HOME": str(job.home / ".config"),
        "PNPM_HOME": str(job.home / ".local" / "share" / "pnpm"),
        "POETRY_VIRTUALENVS_PATH": str(job.home / ".virtualenvs"),
        "npm_config_prefix": str(job.home / ".local"),
    }


def versions_for(wanted: dict[str, str], case: Case, checkout: Checkout) -> dict[str, str]:
    """What the set-up actions would make of the recipe's versions in this checkout. A patch has no say."""
    if checkout.side == "update":
        changed = frozenset(case.changed_files)
        before = Tree(changed, lambda path: checkout.read(path, "base"))
        wanted = following_update(wanted, before, Tree(changed, lambda path: checkout.read(path, "update")))
    if wanted.get("node", "")[:1].isalpha():
        return wanted | {"node": release_behind(wanted["node"], _day_of_ci(checkout))}
    return wanted


def _day_of_ci(checkout: Checkout) -> date:
    seconds = checkout.git.line("log", "-1", "--format=%ct", checkout.source.head, "--")
    return datetime.fromtimestamp(min(int(seconds), datetime.now(UTC).timestamp()), UTC).date()
