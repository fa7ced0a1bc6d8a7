"""What every command starts with: its settings, its log and its target."""

import asyncio
import os
import signal
from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import typer
from temporalio.client import Client
from temporalio.exceptions import ApplicationError

from activities.context import activity_context
from activities.faults import Final
from activities.settings.environment import read_environment
from activities.settings.loading import known_files, load_settings
from activities.settings.salvage import salvage_settings, salvage_variables
from commands.terminal.logs import configure_logging
from commands.terminal.output import Failure
from regreen.fleet.targets import Target, check_host, parse_target
from regreen.settings.policy import Flags, Policy, as_flags, parse_duration
from regreen.settings.validation import read_fields
from regreen.settings.worker import Settings
from regreen.text.redaction import redact
from regreen.values import UserError

_In = TypeVar("_In")
_Out = TypeVar("_Out")


def run(command: Coroutine[Any, Any, int | None]) -> NoReturn:
    """Exits with what the command returns. SIGTERM unwinds it as Ctrl-C does, so that it cleans up after itself."""
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    # A shell starts a background job with SIGINT ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    raise typer.Exit(asyncio.run(command) or 0)


def flags_from(options: Mapping[str, Any]) -> Flags:
    values = {**options, "sandbox": False} if options.get("no_sandbox") else options
    spelling = {name: "--" + name.replace("_", "-") for name in values}
    return as_flags(read_fields(Policy, values, "The command line", spelling))


def duration_option(written: str, option: str) -> timedelta:
    try:
        return parse_duration(written)
    except ValueError as error:
        raise UserError(f"{option} {error}.") from None


class Session:
    def __init__(
        self,
        config: Path | None,
        *,
        trust_folder: bool = True,
        concurrency: int | None = None,
        overrides: Flags | None = None,
        is_worker: bool = False,
        writes: bool = False,
        despite_mistakes: bool = False,
    ) -> None:
        """Without `trust_folder`, the working folder's `.env` and `regreen.toml` are not read.

        A session that `writes` remembers its settings files, and no later one goes on without them. With
        `despite_mistakes`, broken settings give what can be saved of them, and a `mistake`.
        """
        self.folder = Path.cwd() if trust_folder else None
        self.config, self.concurrency, self.overrides = config, concurrency, overrides or {}
        self.mistake = ""
        self._known = known_files(os.environ, learns=writes or is_worker)
        try:
            self.settings = self.read_settings()
        except UserError as error:
            if not despite_mistakes:
                raise
            self.settings, self.mistake = salvage_settings(Path.cwd(), os.environ, config), redact(str(error))
        level = self.settings.log_level or ("info" if is_worker else "warning")
        configure_logging(level, lambda: self.settings.secrets(), is_worker=is_worker)

    def read_settings(self) -> Settings:
        """Anew each time, so that a worker follows an edit."""
        read = load_settings(self.folder, os.environ, self.config, self._known)
        read = read.overridden(self.overrides, dict.fromkeys(self.overrides, "the worker's command line"))
        self.settings = read.but(concurrency=self.concurrency or read.concurrency)
        return self.settings

    def variables(self) -> dict[str, str]:
        return salvage_variables(Path.cwd(), os.environ) if self.mistake else read_environment(self.folder, os.environ)

    def with_dry_run(self, repo: str, flags: Flags) -> Flags:
        """Workers elsewhere read their own settings, but must not write for someone whose settings say not to."""
        is_dry = self.settings.but(repo_errors={}).policy_for(repo, {}).dry_run
        return flags | {"dry_run": True} if is_dry else flags

    def target(self, written: str) -> Target:
        """An owner or a repository. One pull request is refused: the command would act on all its neighbours too."""
        target = self.on_our_host(written)
        if target.number:
            raise UserError(f"{target} is one pull request, and this acts on a whole repository. Write {target.path}.")
        return target

    def pull(self, written: str) -> Target:
        target = self.on_our_host(written)
        if not target.number:
            example = target.path if target.name else f"{target.owner}/REPO"
            raise UserError(f"Name a pull request, as {example}#12 or by its URL.")
        return target

    def on_our_host(self, written: str) -> Target:
        target = parse_target(written)
        # Without credentials this machine only talks to Temporal, and cannot know which GitHub the workers use.
        if self.has_github:
            check_host(target, self.settings.github_api_url)
        return target.but(host="")

    @property
    def has_github(self) -> bool:
        return bool(self.settings.github_token or self.settings.github_app_id)

    def require_github(self) -> None:
        if not self.has_github:
            raise UserError(
                "There are no GitHub credentials. Set GITHUB_TOKEN in the environment or in .env "
                "(with GitHub's CLI: export GITHUB_TOKEN=$(gh auth token)), or set up a GitHub App."
            )

    async def catch_up_with_renames(self, target: Target, temporal: Client) -> None:
        """So that a command for a new name finds what is still kept under the old. Workers do the same in time."""
        from activities.github.renames import catch_up

        with suppress(UserError, Failure):
            if target.name:
                await self.ask_github(catch_up, target.path, temporal)

    async def ask_github(self, question: Callable[[_In], _Out], argument: _In, temporal: Client | None = None) -> _Out:
        """Calls an activity's function here and now, with no worker and no retries."""
        from activities.github.transport import Unavailable

        self.require_github()
        try:
            with activity_context(self.settings, temporal):
                return await asyncio.to_thread(question, argument)
        except (ApplicationError, Unavailable) as error:
            said = redact(error.message if isinstance(error, ApplicationError) else str(error), self.settings.secrets())
            raise (UserError(said) if isinstance(error, Final) else Failure(f"{said} Try again later.")) from None
