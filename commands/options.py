"""Options that several commands share. Like app.py, this imports nothing heavy, so help and completion are quick."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup


class PlainSwitches(TyperGroup):
    """Help would show `<bool>` after every switch, Typer's own included, as if a value had to follow."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        for command in (self, *self.commands.values()):
            for parameter in command.get_params(ctx):
                if getattr(parameter, "is_flag", False):
                    parameter.metavar = ""
        return super().parse_args(ctx, args)


def switch(*names: str, does: str, **options: Any) -> Any:
    return typer.Option(*names, help=does, show_default=False, **options)


def secret_file(holds: str) -> Any:
    """Other accounts can read a command line, so a secret is never an argument."""
    return typer.Option(metavar="FILE", help=f"{holds} Use - for standard input.", show_default=False)


Json = Annotated[bool, switch("--json", does="Print the result as JSON.")]
Config = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="The settings file, instead of regreen.toml in this folder.", show_default=False),
]
Concurrency = Annotated[
    int | None, typer.Option(min=1, max=256, metavar="N", help="How many repairs work at once.", show_default=False)
]
Yes = Annotated[bool, switch("--yes", "-y", does="Do not ask before acting on a whole owner.")]
Check = Annotated[bool, switch("--check", does="Exit with 3 if anything needs a person.")]
Target = Annotated[str, typer.Argument(metavar="TARGET", help="OWNER, OWNER/REPO or a GitHub URL.", show_default=False)]
AnyTarget = Annotated[
    str | None, typer.Argument(metavar="[TARGET]", help="OWNER, OWNER/REPO or a GitHub URL.", show_default=False)
]
Pull = Annotated[str, typer.Argument(metavar="OWNER/REPO#N", help="Or the pull request's URL.", show_default=False)]
Reason = Annotated[str, typer.Option(metavar="TEXT", help="Shown by status and in the Temporal UI, with your name.")]

Drain = Annotated[str, typer.Option(metavar="DURATION", help="How long running work may take to finish on SIGTERM.")]
MetricsAddress = Annotated[str, typer.Option(metavar="[IP:]PORT", help="Serve Prometheus metrics at /metrics.")]
HealthAddress = Annotated[str, typer.Option(metavar="[IP:]PORT", help="Serve /livez and /readyz.")]
WebhookAddress = Annotated[
    str, typer.Option(metavar="[IP:]PORT", help="Take GitHub's webhook deliveries. Needs GITHUB_WEBHOOK_SECRET.")
]


def owner_filter(metavar: str, does: str) -> Any:
    return typer.Option(metavar=metavar, help=does, show_default=False, rich_help_panel="For an owner (repeatable)")


def release(name: str, does: str, metavar: str = "") -> Any:
    return typer.Option(name, metavar=metavar, help=does, show_default=False, rich_help_panel="Release a brake")


def _switch(*names: str, does: str) -> Any:
    return Annotated[bool | None, switch(*names, does=does, rich_help_panel="Policy")]


def _value(kind: type, metavar: str, does: str) -> Any:
    return Annotated[
        kind | None, typer.Option(metavar=metavar, help=does, show_default=False, rich_help_panel="Policy")
    ]


POLICY_OPTIONS = {
    "dry_run": _switch("--dry-run", does="Do everything but write to GitHub."),
    "auto_merge": _switch("--automerge", "--auto-merge", does="Merge our own fix once CI is green on it."),
    "max_attempts": _value(int, "N", "Model attempts per update (3 by default)."),
    "model": _value(str, "NAME", "The Gemini model."),
    "hint": _value(str, "TEXT", "Advice for the model."),
    "no_sandbox": _switch("--no-sandbox", does="Merge and rebase only: run no repository's code."),
    "verify_all": _switch("--verify-all", does="Test green PRs locally before merging them."),
    "standalone_fix": _switch("--standalone-fix", does="Deliver a fix as a separate PR."),
    "fix_base": _switch("--fix-base", does="Open one PR that repairs a red base branch."),
    "review_wait": _value(str, "DURATION", "Take up review comments on a fix for this long, such as 2h."),
}


def policy_flags(*names: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Gives a command the named policy options, or all of them. Those that were used reach it, checked, as `flags`."""
    offered = names or tuple(POLICY_OPTIONS)

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def with_flags(**arguments: Any) -> None:
            from commands.runtime.session import flags_from

            given = {name: value for name in offered if (value := arguments.pop(name)) is not None}
            command(flags=flags_from(given), **arguments)

        keyword = inspect.Parameter.KEYWORD_ONLY
        own = [each.replace(kind=keyword) for each in inspect.signature(command).parameters.values()]
        added = [inspect.Parameter(name, keyword, default=None, annotation=POLICY_OPTIONS[name]) for name in offered]
        parameters = [each for each in (*own, *added) if each.name != "flags"]
        with_flags.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        with_flags.__annotations__ = {each.name: each.annotation for each in parameters}
        return with_flags

    return decorate
