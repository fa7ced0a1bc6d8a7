"""`fix PATH`: the repair workflow on a local checkout, on a throwaway Temporal server."""

import os
import sys
from pathlib import Path

from activities.git.checkout import MAX_CHANGED_BYTES
from activities.git.local import LocalUpdate, apply_to_checkout, read_local
from activities.repair.generated import with_generated
from activities.sandbox.job import check_sandbox
from commands.runtime.server import throwaway_server
from commands.runtime.session import Session
from commands.terminal.output import Exit, err, print_json, print_patch, say, tell, text, warn
from commands.terminal.progress import Progress
from commands.terminal.reports import spent
from regreen.names import Queues
from regreen.packages.files import is_generated_path
from regreen.packages.manifests import updates_between
from regreen.packages.updates import Update, read_updates
from regreen.records.messages import MAX_PATCH_BYTES, Case, LocalRepair, Outcome, RepairResult
from regreen.settings.policy import Flags
from regreen.settings.repository import tighten
from regreen.text.patches import split_by_file
from regreen.text.wording import clip
from regreen.values import UserError
from worker import running_workers
from workflows.repair.local import RepairCheckout

_SUCCESSES = (Outcome.FIXED, Outcome.BRIEF, Outcome.NOT_REPRODUCED)


async def fix_checkout(
    path: Path,
    base: str,
    flags: Flags,
    config: Path | None,
    *,
    apply: bool,
    brief: bool,
    patch_file: str | None,
    job: str,
    as_json: bool,
) -> int:
    if brief and (apply or patch_file is not None):
        raise UserError("--brief stops before there is a patch, so it goes with neither --patch nor --apply.")
    supplied = None if patch_file is None else read_patch(patch_file)
    local = read_local(path, base)
    if supplied and len(supplied.encode()) > MAX_PATCH_BYTES:  # here, since Temporal could not carry it to the gates
        reason = f"The patch is oversized: the limit is {MAX_PATCH_BYTES:,} bytes."
        return _report(RepairResult(repo=local.source.repo, outcome=Outcome.REJECTED, reason=reason), as_json=as_json)
    is_inside = Path.cwd().is_relative_to(local.source.repo)
    session = Session(config, trust_folder=not is_inside)
    policy = tighten(session.settings.policy_for(local.source.repo, flags), local.base_config)
    if not policy.sandbox:
        raise UserError("`fix` runs the repository's code, which the setting sandbox = false forbids. Remove it.")
    if local.uncommitted:
        warn(f"Only commits are repaired, so changes to {clip(', '.join(local.uncommitted), 300)} are not seen.")

    description = clip("\n\n".join(local.messages), 30_000)
    case = Case(source=local.source, policy=policy, updates=updates_of(local), description=description)
    case = case.but(job=job.strip(), seeks_culprits=supplied is None)
    result = await _repair(session, LocalRepair(case=case, brief_only=brief, patch=supplied))
    result = result.but(patch=with_generated(session.settings, result.patch, result.generated))
    if result.outcome == Outcome.NEEDS_MODEL and is_inside:
        result = result.but(reason=f"{result.reason} A .env inside the checkout under repair is never read.")
    exit_code = _report(result, as_json=as_json)
    if apply and result.outcome == Outcome.FIXED:
        apply_to_checkout(path, local.source, result.patch)
        tell(f"Applied to {local.source.repo}. Review it, then commit.")
    return exit_code


def read_patch(name: str) -> str:
    """No further than it takes to find it oversized. One that is goes on without its generated files."""
    try:
        source = sys.stdin.fileno() if name == "-" else os.path.expanduser(name)  # noqa: PTH111
        with open(source, encoding="utf-8-sig", newline="") as stream:  # noqa: PTH123
            patch = stream.read(MAX_CHANGED_BYTES)
    except OSError as error:
        raise UserError(f"Cannot read the patch {name}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UserError(f"{name} is not UTF-8 text. Write it with `git diff --output=FILE`.") from None
    parts = split_by_file(patch) if len(patch.encode()) > MAX_PATCH_BYTES and len(patch) < MAX_CHANGED_BYTES else {}
    if not (generated := list(filter(is_generated_path, parts))):
        return patch
    warn(f"The patch's changes to {clip(', '.join(generated), 300)} are left out. What CI rebuilds is regenerated.")
    return "".join(part for path, part in parts.items() if path not in generated)


def updates_of(local: LocalUpdate) -> tuple[Update, ...]:
    """What a bot's commit names; else, since anyone may word a commit anyhow, what the manifests show."""
    title, _, body = "".join(local.messages[:1]).partition("\n")
    named, changed = read_updates(title, body, local.messages), updates_between(local.manifests)
    return named if named and all(update.old and update.new for update in named) else changed or named


async def _repair(session: Session, request: LocalRepair) -> RepairResult:
    check_sandbox(session.settings)
    queues = Queues()
    async with throwaway_server(session.settings) as client, running_workers(client, session.read_settings, queues):
        repair = await client.start_workflow(RepairCheckout.run, request, id="fix", task_queue=queues.triage)
        with Progress() as progress:
            return await progress.follow(repair, Path(request.case.source.repo).name)


def _report(result: RepairResult, *, as_json: bool) -> int:
    if as_json:
        print_json({**result.model_dump(), "model_calls": result.usage.calls})
    else:
        _print(result)
    return 0 if result.outcome in _SUCCESSES else Exit.FAILED


def _print(result: RepairResult) -> None:
    """The patch or the brief alone goes to stdout, so that it can be piped."""
    if result.outcome == Outcome.BRIEF:
        say(result.brief)
    elif result.patch:
        print_patch(result.patch)
    colour = "green" if result.outcome in _SUCCESSES else "red"
    heading = text(str(result.outcome).replace("_", " ").capitalize() + ": ", f"bold {colour}")
    err.print(heading + text(result.reason), soft_wrap=True)
    if result.culprits:
        tell(f"The group's culprits: {', '.join(result.culprits)}.")
    for concern in result.concerns:
        err.print(text("Concern: ", "bold yellow") + text(concern), soft_wrap=True)
    if result.usage.calls:
        tell(f"Spent {spent(result.usage)}.")
