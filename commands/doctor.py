"""`doctor`: tries everything that a worker on this machine would need, and changes nothing on GitHub."""

import asyncio
from collections.abc import Awaitable, Callable
from enum import StrEnum
from functools import partial

from rich.text import Text
from temporalio.exceptions import ApplicationError

from activities.alerts import service_at
from activities.gemini.model import check_model
from activities.github.client import GitHub
from activities.github.owners import list_repositories, missing_permissions
from activities.github.renames import check_tables
from activities.programs import ensure_temporal, require_git
from activities.sandbox.job import check_sandbox
from activities.temporal.attributes import ATTRIBUTES, are_registered
from activities.temporal.codec import codec_of
from activities.temporal.runs import count_workers
from commands.runtime.connection import cluster_config, open_temporal
from commands.runtime.keys import NO_KEY
from commands.runtime.session import Session
from commands.terminal.output import Exit, Failure, out, print_json, text, working
from regreen.fleet.fleet import OwnerWatch
from regreen.fleet.targets import Target
from regreen.names import Kind, Queues, owner_of
from regreen.repair.wording import FREE_TIER_NOTICE
from regreen.settings.worker import Settings
from regreen.text.redaction import redact
from regreen.values import Frozen, UserError


class Health(StrEnum):
    OK = "ok"
    WARNING = "warning"  # Regreen works, but does less
    FAILED = "failed"


class Diagnostic(Frozen):
    name: str
    status: Health
    detail: str


_Findings = list[tuple[Health, str]]
_MARKS = {Health.OK: ("✓", "green"), Health.WARNING: ("!", "yellow"), Health.FAILED: ("✗", "red")}


async def doctor(session: Session, target: Target | None, *, as_json: bool) -> int:
    checks: dict[str, Callable[[Session], Awaitable[_Findings]]] = {
        "settings": _settings,
        "programs": _programs,
        "sandbox": _sandbox,
        "temporal": _temporal,
        "github": partial(_github, target=target),
        "model": _model,
        "notify": _notify,
    }
    findings = []
    for name, check in checks.items():
        with working(f"Checking {name}"):
            try:
                found = await check(session)
            except (UserError, Failure, OSError) as error:
                found = [(Health.FAILED, str(error))]
        for status, detail in found:
            findings.append(Diagnostic(name=name, status=status, detail=redact(detail, session.settings.secrets())))
            if not as_json:
                out.print(Text.assemble(_MARKS[status], f" {name:<10}", text(findings[-1].detail)), soft_wrap=True)
    is_well = all(finding.status != Health.FAILED for finding in findings)
    if as_json:
        print_json({"ok": is_well, "checks": findings})
    return 0 if is_well else Exit.FAILED


async def _settings(session: Session) -> _Findings:
    """Any other mistake in them has stopped this command already."""
    found = [(Health.FAILED, error) for error in session.settings.repo_errors.values()]
    for owner in sorted({owner_of(table) for table in session.settings.repos}):
        try:
            tables = await session.ask_github(check_tables, owner)
        except (UserError, Failure) as error:
            health = Health.FAILED if session.has_github else Health.WARNING
            found.append((health, f"The tables for {owner} could not be checked: {error}"))
        else:
            found += [(Health.FAILED, each) for each in tables.mistakes]
            found += [(Health.WARNING, each) for each in tables.renamed]
    return found or [(Health.OK, "No mistakes.")]


async def _programs(session: Session) -> _Findings:
    git = require_git()
    return [(Health.OK, git if cluster_config(session) else f"{git}, {ensure_temporal(session.settings)}")]


async def _sandbox(session: Session) -> _Findings:
    if not session.settings.allows_repairs({}):
        return [(Health.WARNING, "It is turned off, so Regreen merges and rebases but does not repair.")]
    await asyncio.to_thread(check_sandbox, session.settings)
    return [(Health.OK, "A command runs in it, and cannot see the worker's files.")]


async def _temporal(session: Session) -> _Findings:
    async with open_temporal(session) as temporal:
        client, kind = temporal.client, "The embedded server" if temporal.embedded else "The server"
        found = [(Health.OK, f"{kind} answers at {temporal.address}, namespace {client.namespace}.")]
        if missing := [kind for kind in Kind if not await count_workers(client, Queues().of(kind))]:
            found.append((Health.WARNING, f"{temporal.no_worker(missing)} Only `watch` needs that."))
        if codec_of(client.data_converter) is None:
            found.append((Health.WARNING, NO_KEY))
        if not await are_registered(client):
            names = ", ".join(f"{key.name} ({kind})" for key, kind in ATTRIBUTES.items())
            found.append((Health.WARNING, f"To filter by them in the UI, register the search attributes {names}."))
    return found


async def _github(session: Session, target: Target | None) -> _Findings:
    settings, hint = session.settings, "`regreen doctor OWNER/REPO` checks the permissions."
    if target is None and settings.github_app_id:
        return [(Health.WARNING, f"An App is tried only on a repository. {hint}")]
    if target is None:
        login = await session.ask_github(lambda github: github.login, GitHub(settings, ""))
        return [(Health.OK, f"Signed in to {settings.github_api_url} as {login}. {hint}")]
    repo = target.path if target.name else await _any_repository(session, target)
    missing = await session.ask_github(missing_permissions, repo)
    return [(Health.FAILED, lack) for lack in missing] or [(Health.OK, f"No permission is missing on {repo}.")]


async def _any_repository(session: Session, owner: Target) -> str:
    selection = OwnerWatch(owner=owner.owner).select(await session.ask_github(list_repositories, owner.owner))
    if not selection.repos:
        raise UserError(f"These credentials see no repository of {owner}, forks and archived ones aside.")
    return selection.repos[0]


async def _notify(session: Session) -> _Findings:
    """It sends nothing."""
    unknown = "is not one that apprise can use. Check its scheme and its tokens."
    return [
        (Health.OK, f"Address {number} is for {service.service_name}.")
        if (service := service_at(address)) is not None
        else (Health.FAILED, f"Address {number} in REGREEN_NOTIFY {unknown}")
        for number, address in enumerate(session.settings.notify, start=1)
    ]


async def _model(session: Session) -> _Findings:
    if not session.settings.has_model:
        lack = "There is no GEMINI_API_KEY, so red PRs get only the fixes that need no model."
        return [(Health.WARNING, f"{lack} {FREE_TIER_NOTICE}")]
    model = await try_model(session.settings)
    notice = "" if session.settings.vertex else f" {FREE_TIER_NOTICE}"
    return [(Health.OK, f"{model} accepts the credentials, our tools and our schema.{notice}")]


async def try_model(settings: Settings) -> str:
    """The name of the model that answered."""
    model = settings.policy_for("", {}).model
    try:
        await asyncio.to_thread(check_model, settings, model)
    except ApplicationError as error:
        raise Failure(error.message) from None
    except Exception as error:  # the library lets its HTTP client's errors through
        raise Failure(f"Gemini did not answer ({type(error).__name__}: {error}).") from None
    return model
