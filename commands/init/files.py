"""The two files that `init` writes. It changes nothing that is in them already."""

import json
import os
import stat
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from activities.settings.environment import read_dotenv, set_variables, spelling_of_fields
from activities.settings.loading import CONFIG_NAME
from commands.terminal.output import tell, warn
from regreen.values import UserError

DOTENV = Path(".env")


def write_starting_settings() -> None:
    try:
        with Path(CONFIG_NAME).open("x", encoding="utf-8") as file:
            file.write(Path(__file__).with_name(CONFIG_NAME).read_text(encoding="utf-8"))
    except FileExistsError:
        tell(f"{CONFIG_NAME} is here already, and stays as it is.")
    else:
        tell(f"Wrote {CONFIG_NAME}.")


def require_private_dotenv() -> None:
    """Asked before a secret is fetched, since GitHub hands out an App's key only once."""
    if DOTENV.is_dir():
        raise UserError(".env is a folder here. Run `regreen init` in another folder.")
    if not os.access(DOTENV if DOTENV.exists() else Path(), os.W_OK):
        raise UserError("You cannot write .env here. Run `regreen init` in a folder of your own.")
    if DOTENV.exists() and DOTENV.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO):
        raise UserError("Other accounts can read or change .env. Run `chmod 600 .env`, then `regreen init` again.")


def saved_fields() -> dict[str, str]:
    """For each setting that `.env` holds, the variable that gives it."""
    return spelling_of_fields(read_dotenv(Path.cwd(), os.environ), ".env")


def save_credentials(credentials: Mapping[str, str]) -> None:
    """An exported address goes with the first of them, or the next shell would send them to another GitHub."""
    require_private_dotenv()
    exported = set_variables(os.environ)
    address = spelling_of_fields(exported, "The environment").get("github_api_url")
    is_first = not any(field.startswith("github") for field in saved_fields())
    variables = {address: exported[address], **credentials} if address and is_first else credentials
    with open(DOTENV, "a", encoding="utf-8", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
        file.write("\n" * bool(file.tell()))  # its last line may lack an end
        file.writelines(f"{name}={json.dumps(value)}\n" for name, value in variables.items())
    tell(f"Saved {', '.join(variables)} in .env, which only you can read.")


def warn_if_git_would_commit_dotenv() -> None:
    with suppress(FileNotFoundError):  # `doctor` says that git is missing
        is_unignored = subprocess.run(["git", "check-ignore", "-q", DOTENV], capture_output=True).returncode == 1
        if is_unignored and DOTENV.exists():
            warn("This folder is in a git repository that does not ignore .env. Add .env to .gitignore.")
