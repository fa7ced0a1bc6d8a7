"""Every command's arguments and help. Each imports its work when it runs, so help and completion load none of it."""

from typing import Annotated

import typer

from commands.options import Config, Json

TRY, ACT, LOOK, HOST = "Try it", "Act on repositories", "See what happened", "Run and check the service"

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="New here? Run `regreen demo`, then `regreen triage OWNER/REPO --dry-run`.",
)


def _print_version(wanted: bool) -> None:
    if wanted:
        from regreen.version import VERSION

        print(f"regreen {VERSION}")
        raise typer.Exit


@app.callback()
def regreen(
    version: Annotated[
        bool, typer.Option("--version", help="Print the version.", callback=_print_version, is_eager=True)
    ] = False,
) -> None:
    """Merges green Dependabot and Renovate pull requests, gets conflicted ones rebased, and repairs red ones."""


@app.command(rich_help_panel=HOST)
def setup(config: Config = None) -> None:
    """Install the programs that Regreen needs and this machine lacks."""
    from commands.doctor import install_programs

    install_programs(config)


@app.command(rich_help_panel=TRY)
def digest(
    log: Annotated[str, typer.Argument(metavar="LOG", help="A log file, or - for standard input.")],
    as_json: Json = False,
) -> None:
    """Show what the model would see of a CI log."""
    from commands.digest import print_digest

    print_digest(log, as_json=as_json)
