"""Every command's arguments and help. Each imports its work when it runs, so help and completion load none of it."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from commands.options import (
    AnyTarget,
    Check,
    Concurrency,
    Config,
    Drain,
    HealthAddress,
    Json,
    MetricsAddress,
    PlainSwitches,
    Pull,
    Reason,
    Target,
    WebhookAddress,
    Yes,
    owner_filter,
    policy_flags,
    release,
    secret_file,
    switch,
)

TRY, ACT, LOOK, HOST = "Try it", "Act on repositories", "See what happened", "Run and check the service"

app = typer.Typer(
    cls=PlainSwitches,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="New here? Run `regreen demo`, then `regreen init`.",
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from regreen.version import VERSION

        print(f"regreen {VERSION}")
        raise typer.Exit


@app.callback()
def regreen(
    version: Annotated[bool, switch("--version", does="Print the version.", callback=_print_version)] = False,
) -> None:
    """Merges green Dependabot and Renovate pull requests, gets conflicted ones rebased, and repairs red ones."""


@app.command(rich_help_panel=TRY)
def demo(
    keep: Annotated[bool, switch("--keep", does="Leave Temporal's UI up afterwards, until Ctrl-C.")] = False,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Watch the whole product at work on a stand-in for GitHub. Needs no account."""
    from commands.demo import demo
    from commands.runtime.session import Session, run

    run(demo(Session(config), keep=keep, as_json=as_json))


@app.command(rich_help_panel=TRY)
def init(
    target: AnyTarget = None,
    as_app: Annotated[bool, switch("--app", does="Create a GitHub App instead of using a token.")] = False,
    token_file: Annotated[Path | None, secret_file("A GitHub token; with --app, one for Dependabot.")] = None,
    gemini_key_file: Annotated[Path | None, secret_file("The Gemini API key.")] = None,
    webhook_url: Annotated[str, typer.Option(metavar="URL", help="Where GitHub sends the App's webhooks.")] = "",
    public: Annotated[bool, switch("--public", does="Let the App be installed for other owners too.")] = False,
    port: Annotated[int, typer.Option(min=1, max=65_535, metavar="N", help="Of the page that creates an App.")] = 8234,
) -> None:
    """Set up credentials and settings in this folder, check them, and make a first dry run."""
    from commands.init.steps import InitOptions, init
    from commands.runtime.session import run

    run(init(InitOptions(target, as_app, token_file, gemini_key_file, webhook_url.strip(), public, port)))


@app.command(rich_help_panel=TRY)
def rehearse(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A scenario, in TOML: see docs/rehearse.md.")],
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Try a policy: run the real workflows on the pull requests of a scenario file."""
    from commands.rehearse import rehearse
    from commands.runtime.session import Session, run

    run(rehearse(Session(config), file, as_json=as_json))


@app.command(rich_help_panel=TRY)
@policy_flags("hint", "model", "max_attempts")
def fix(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A git checkout, on the branch of the update.")],
    flags: dict[str, Any],
    base: Annotated[
        str, typer.Option(metavar="BRANCH", help="What the update is for; the default branch unless given.")
    ] = "",
    apply: Annotated[bool, switch("--apply", does="Write the patch into the checkout.")] = False,
    brief: Annotated[bool, switch("--brief", does="Stop at what the model would be told.")] = False,
    patch: Annotated[
        str | None, typer.Option(metavar="FILE", help="Put this patch through the gates; - for standard input.")
    ] = None,
    job: Annotated[str, typer.Option(metavar="NAME", help="Run only this CI job, by its id or its check's name.")] = "",
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Repair a local checkout of an update, with no GitHub, and print the patch."""
    from commands.fix import fix_checkout
    from commands.runtime.session import run

    run(fix_checkout(path, base, flags, config, apply=apply, brief=brief, patch_file=patch, job=job, as_json=as_json))


@app.command(rich_help_panel=TRY)
def digest(
    log: Annotated[str, typer.Argument(metavar="LOG", help="A log file, or - for standard input.")],
    as_json: Json = False,
) -> None:
    """Show what the model would see of a CI log."""
    from commands.digest import print_digest

    print_digest(log, as_json=as_json)


@app.command(rich_help_panel=ACT)
@policy_flags()
def triage(
    target: Target,
    flags: dict[str, Any],
    yes: Yes = False,
    check: Check = False,
    concurrency: Concurrency = None,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Make one pass now: merge, ask for rebases and repair. Waits for the repairs."""
    from commands.runtime.session import Session, run
    from commands.triage import triage

    session = Session(config, concurrency=concurrency, writes=True)
    run(triage(session, session.target(target), flags, yes=yes, check=check, as_json=as_json))


@app.command(rich_help_panel=ACT)
@policy_flags()
def watch(
    target: Target,
    flags: dict[str, Any],
    every: Annotated[str, typer.Option(metavar="DURATION", help="The time between passes.")] = "15m",
    include: Annotated[list[str] | None, owner_filter("PATTERN", "Only these repositories, such as 'api-*'.")] = None,
    exclude: Annotated[list[str] | None, owner_filter("PATTERN", "Not these repositories.")] = None,
    topic: Annotated[list[str] | None, owner_filter("NAME", "Only repositories with one of these topics.")] = None,
    no_dry_run: Annotated[bool, release("--no-dry-run", "Start writing to GitHub.")] = False,
    sandbox: Annotated[bool, release("--sandbox", "Undo --no-sandbox.")] = False,
    no_verify_all: Annotated[bool, release("--no-verify-all", "Undo --verify-all.")] = False,
    no_include: Annotated[list[str] | None, release("--no-include", "Undo an --include.", "PATTERN")] = None,
    no_exclude: Annotated[list[str] | None, release("--no-exclude", "Undo an --exclude.", "PATTERN")] = None,
    no_topic: Annotated[list[str] | None, release("--no-topic", "Undo a --topic.", "NAME")] = None,
    yes: Yes = False,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Triage on a Schedule. Run it again to change the interval or the flags; brakes stay until released."""
    from commands.runtime.session import Session, run
    from commands.watch import read_watch_options, watch

    session = Session(config)
    watched = session.target(target)
    releases = {"dry_run": no_dry_run, "sandbox": sandbox, "verify_all": no_verify_all}
    filters = {"include": include, "exclude": exclude, "topics": topic}
    filters |= {"no_include": no_include, "no_exclude": no_exclude, "no_topics": no_topic}
    order = read_watch_options(watched, every, flags, filter(releases.get, releases), **filters)
    run(watch(session, watched, order, yes=yes, as_json=as_json))


@app.command(rich_help_panel=ACT)
def unwatch(target: Target, config: Config = None, as_json: Json = False) -> None:
    """Remove Schedules, and cancel their running repairs."""
    from commands.runtime.session import Session, run
    from commands.unwatch import unwatch

    session = Session(config)
    run(unwatch(session, session.target(target), as_json=as_json))


@app.command(rich_help_panel=ACT)
def pause(target: Target, reason: Reason = "", config: Config = None, as_json: Json = False) -> None:
    """Stop every write to a repository, or to all of an owner's."""
    from commands.pause import pause
    from commands.runtime.session import Session, run

    session = Session(config, despite_mistakes=True)
    run(pause(session, session.target(target), reason, as_json=as_json))


@app.command(rich_help_panel=ACT)
def resume(target: Target, reason: Reason = "", config: Config = None, as_json: Json = False) -> None:
    """Lift a pause. Repairs carry on where they were."""
    from commands.pause import resume
    from commands.runtime.session import Session, run

    session = Session(config)
    run(resume(session, session.target(target), reason, as_json=as_json))


@app.command(rich_help_panel=ACT)
@policy_flags("hint", "model", "max_attempts", "dry_run", "auto_merge", "standalone_fix", "review_wait")
def retry(pull: Pull, flags: dict[str, Any], config: Config = None, as_json: Json = False) -> None:
    """Repair one pull request again, with a fresh budget of attempts."""
    from commands.retry import retry
    from commands.runtime.session import Session, run

    session = Session(config, writes=True)
    run(retry(session, session.pull(pull), flags, as_json=as_json))


@app.command(rich_help_panel=ACT)
def approve(
    pull: Pull,
    patch: Annotated[str, typer.Option(metavar="HASH", help="Approve only the fix with this hash.")] = "",
    reason: Reason = "",
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Let a fix that awaits approval be pushed."""
    from commands.approve import approve
    from commands.runtime.session import Session, run

    session = Session(config)
    run(approve(session, session.pull(pull), patch, reason, as_json=as_json))


@app.command(rich_help_panel=LOOK)
def status(
    target: AnyTarget = None,
    since: Annotated[str, typer.Option(metavar="DURATION", help="How far back merges and repairs are listed.")] = "1d",
    check: Check = False,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Show what needs a person, what a dry run would do, what waits, and what was done."""
    from commands.runtime.session import Session, duration_option, run
    from commands.status import status

    session = Session(config, despite_mistakes=True)
    within = None if target is None else session.target(target)
    run(status(session, within, duration_option(since, "--since"), check=check, as_json=as_json))


@app.command(rich_help_panel=LOOK)
def explain(
    target: Annotated[str, typer.Argument(metavar="TARGET", help="OWNER/REPO, OWNER/REPO#N or a GitHub URL.")],
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Show a repository's mode and the source of each setting; for a pull request, every rule's verdict."""
    from commands.explain import explain
    from commands.runtime.session import Session, run

    session = Session(config)
    run(explain(session, session.on_our_host(target), as_json=as_json))


@app.command(rich_help_panel=LOOK)
def show(
    pull: Pull,
    no_transcript: Annotated[bool, switch("--no-transcript", does="Leave out what the model said and did.")] = False,
    config: Config = None,
    as_json: Json = False,
) -> None:
    """Show one pull request's attempts, diffs, test output, transcripts and cost."""
    from commands.runtime.session import Session, run
    from commands.show import show

    session = Session(config)
    run(show(session, session.pull(pull), transcripts=not no_transcript, as_json=as_json))


@app.command(rich_help_panel=HOST)
@policy_flags()
def serve(
    flags: dict[str, Any],
    port: Annotated[int, typer.Option(min=1, max=65_535, metavar="N", help="Temporal's port, if it is free.")] = 7233,
    ui_port: Annotated[int, typer.Option(min=1, max=65_535, metavar="N", help="The UI's port, if it is free.")] = 8233,
    concurrency: Concurrency = None,
    drain: Drain = "25s",
    metrics_address: MetricsAddress = "",
    health_address: HealthAddress = "",
    webhook_address: WebhookAddress = "",
    config: Config = None,
) -> None:
    """Run an embedded Temporal server, its UI and a worker, until stopped."""
    from commands.runtime.server import Ports
    from commands.runtime.session import Session, run
    from commands.serve import WorkerOptions, serve

    session = Session(config, concurrency=concurrency, overrides=flags, is_worker=True)
    options = WorkerOptions(None, drain, metrics_address, health_address, webhook_address)
    run(serve(session, options, Ports(service=port, ui=ui_port)))


@app.command(rich_help_panel=HOST)
@policy_flags()
def worker(
    flags: dict[str, Any],
    kind: Annotated[
        Literal["triage", "repair"] | None,
        typer.Option(case_sensitive=False, help="Serve one task queue instead of both.", show_default=False),
    ] = None,
    concurrency: Concurrency = None,
    drain: Drain = "25s",
    metrics_address: MetricsAddress = "",
    health_address: HealthAddress = "",
    webhook_address: WebhookAddress = "",
    config: Config = None,
) -> None:
    """Run a worker for an existing Temporal, until stopped."""
    from commands.runtime.session import Session, run
    from commands.serve import WorkerOptions, work

    session = Session(config, concurrency=concurrency, overrides=flags, is_worker=True)
    run(work(session, WorkerOptions(kind, drain, metrics_address, health_address, webhook_address)))


@app.command(rich_help_panel=HOST)
def setup(config: Config = None, as_json: Json = False) -> None:
    """Install the programs that Regreen needs and this machine lacks."""
    from commands.setup import install_programs

    install_programs(config, as_json=as_json)


@app.command(rich_help_panel=HOST)
def doctor(target: AnyTarget = None, config: Config = None, as_json: Json = False) -> None:
    """Check the programs, the sandbox, Temporal and the credentials; with a TARGET, the permissions too."""
    from commands.doctor import doctor
    from commands.runtime.session import Session, run

    session = Session(config)
    run(doctor(session, None if target is None else session.target(target), as_json=as_json))
