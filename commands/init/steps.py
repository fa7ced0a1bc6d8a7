"""The steps of `init`. Each is skipped if it is done already, so the command can be run again."""

import asyncio
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from pydantic import SecretStr

from activities.github.auth import token_for
from activities.github.client import GitHub, site_of
from activities.settings.environment import USUAL_NAMES
from activities.settings.files import read_text
from activities.settings.loading import LocalSettings
from commands.doctor import doctor, try_model
from commands.init.files import (
    require_private_dotenv,
    save_credentials,
    saved_fields,
    warn_if_git_would_commit_dotenv,
    write_starting_settings,
)
from commands.init.registration import register_app
from commands.runtime.session import Session
from commands.terminal.output import Failure, ask, say, tell, working
from commands.triage import triage
from regreen.fleet.app_manifest import app_manifest
from regreen.fleet.targets import Target, check_host, parse_target
from regreen.repair.wording import FREE_TIER_NOTICE
from regreen.settings.validation import read_fields
from regreen.text.redaction import redact
from regreen.values import UserError

_SECONDS_TO_INSTALL = 900
_TOKEN_QUESTION = "Make a classic token at {site}/settings/tokens/new?scopes=repo,workflow&description=Regreen"
_USER_TOKEN_QUESTION = (
    "Dependabot takes no commands from an App. To get its pull requests rebased, give the classic token of a person "
    "with push access, from {site}/settings/tokens/new?scopes=repo&description=Regreen (Enter to skip)"
)
_KEY_QUESTION = f"Repairs need a Gemini API key. {FREE_TIER_NOTICE} (Enter to skip)"


@dataclass(frozen=True)
class InitOptions:
    """What is not given here is asked for, if there is a terminal."""

    target: str | None
    as_app: bool
    token_file: Path | None
    gemini_key_file: Path | None
    webhook_url: str
    is_public: bool
    port: int


async def init(options: InitOptions) -> int:
    session = Session(None)
    target = _target(session, options.target)
    await _get_access_to_github(session, target, options)
    if not session.settings.vertex:
        await _save_secret(session, "gemini_api_key", options.gemini_key_file, _KEY_QUESTION)
    write_starting_settings()
    warn_if_git_would_commit_dotenv()

    session.read_settings()
    if failed := await doctor(session, target, as_json=False):
        tell("Fix what is marked ✗, then run `regreen init` again. It keeps what you gave it.")
        return failed
    tell(f"\nA first dry run of {target}. It writes nothing to GitHub.")
    if failed := await triage(session, target, {"dry_run": True}, yes=True, check=False, as_json=False):
        return failed
    say(f"\nTo keep going, leave `regreen serve` running and run `regreen watch {target}`.")
    if session.settings.policy_for(target.path, {}).dry_run:
        say("When you agree with what it would do, set dry_run = false in regreen.toml.")
    return 0


def _target(session: Session, written: str | None) -> Target:
    written = written or ask("Which repository (OWNER/REPO) or owner should Regreen look after?")
    if not written:
        raise UserError("Name what Regreen should look after: `regreen init OWNER/REPO`.")
    check_host(parse_target(written), session.settings.github_api_url)
    return session.target(written)


async def _get_access_to_github(session: Session, target: Target, options: InitOptions) -> None:
    if _wants_an_app(session, options):
        if not session.settings.github_app_id:
            await _create_app(session, target, options)
        await _save_secret(session, "github_user_token", options.token_file, _USER_TOKEN_QUESTION)
    else:
        await _save_secret(session, "github_token", options.token_file, _TOKEN_QUESTION)
        if not session.has_github:
            raise UserError("Regreen needs access to GitHub. Set GITHUB_TOKEN, or give --token-file FILE or --app.")


def _wants_an_app(session: Session, options: InitOptions) -> bool:
    if options.as_app or options.webhook_url or options.is_public or session.settings.github_app_id:
        return True
    if session.has_github or options.token_file:
        return False
    answer = ask("Use a token (quickest) or a GitHub App (best for a team)? [token/app]").lower() or "token"
    if answer not in ("t", "token", "a", "app"):
        raise UserError("Answer token or app.")
    return answer.startswith("a")


async def _create_app(session: Session, target: Target, options: InitOptions) -> None:
    if options.webhook_url and not options.webhook_url.lower().startswith("https://"):
        raise UserError("--webhook-url must start with https://, and be an address that GitHub can reach.")
    require_private_dotenv()
    site = site_of(session.settings)
    manifest = app_manifest(target.owner, site, webhook_url=options.webhook_url, is_public=options.is_public)
    app = await register_app(session, site, target.owner, manifest, port=options.port, opens_browser=sys.stdin.isatty())
    session.read_settings()
    tell(f"Now install the App on {target}: {app.install_url}")
    deadline = time.monotonic() + _SECONDS_TO_INSTALL
    with working("Waiting for the installation"):
        while time.monotonic() < deadline and not await _is_installed(session, target):  # noqa: ASYNC110 (it polls)
            await asyncio.sleep(2)


async def _is_installed(session: Session, target: Target) -> bool:
    try:
        return bool(await session.ask_github(lambda path: token_for(session.settings, path), target.path))
    except UserError:
        return False


async def _save_secret(session: Session, field: str, file: Path | None, question: str) -> None:
    """From the file, else the environment, else the person. One that `.env` holds stays."""
    variable = USUAL_NAMES[field][0]
    if field in saved_fields():
        if file:
            raise UserError(f".env holds {variable} already. To replace it, delete that line first.")
        return
    if file:
        written = sys.stdin.readline() if str(file) == "-" else read_text(file)
        if not written.strip():
            raise UserError(f"{file} is empty. It should hold the value of {variable}.")
    elif exported := getattr(session.settings, field):
        written = exported.get_secret_value()
    elif not (written := ask(question.format(site=site_of(session.settings)), is_secret=True)):
        return
    secret = getattr(read_fields(LocalSettings, {field: written}, "What you gave", {field: variable}), field)
    # Tried before it is saved, so that a slip in pasting is not left in `.env`.
    await (_try_token if field.startswith("github") else _try_key)(session, secret)
    save_credentials({variable: secret.get_secret_value()})
    session.read_settings()


async def _try_token(session: Session, token: SecretStr) -> None:
    trial = Session(None)
    trial.settings = session.settings.but(github_token=token, github_app_id="", github_app_private_key=None)
    login = await trial.ask_github(lambda github: github.login, GitHub(trial.settings, ""))
    tell(f"GitHub knows the token as {login}.")


async def _try_key(session: Session, key: SecretStr) -> None:
    try:
        await try_model(session.settings.but(gemini_api_key=key))
    except Failure as error:
        raise UserError(f"The key was not saved. {redact(str(error), [key.get_secret_value()])}") from None
