"""Settings from environment variables and `.env`."""

import io
import re
from collections.abc import Mapping
from pathlib import Path

from dotenv.parser import parse_stream
from dotenv.variables import parse_variables

from activities.settings.files import read_text
from regreen.settings.policy import Policy
from regreen.settings.validation import closest, not_known
from regreen.settings.worker import WORKER_FIELDS
from regreen.values import UserError

PREFIX = "REGREEN_"
CONFIG_VARIABLE = "REGREEN_CONFIG"

USUAL_NAMES = {
    "history_key": ("REGREEN_HISTORY_KEY",),
    "notify": ("REGREEN_NOTIFY",),
    "github_api_url": ("GITHUB_API_URL",),
    "github_token": ("GITHUB_TOKEN", "GH_TOKEN"),
    "github_app_id": ("GITHUB_APP_ID",),
    "github_app_private_key": ("GITHUB_APP_PRIVATE_KEY",),
    "github_app_private_key_file": ("GITHUB_APP_PRIVATE_KEY_FILE", "GITHUB_APP_PRIVATE_KEY_PATH"),
    "github_user_token": ("GITHUB_USER_TOKEN",),
    "github_webhook_secret": ("GITHUB_WEBHOOK_SECRET",),
    "gemini_api_key": ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
    "gemini_base_url": ("GOOGLE_GEMINI_BASE_URL",),
    "vertex": ("GOOGLE_GENAI_USE_ENTERPRISE", "GOOGLE_GENAI_USE_VERTEXAI"),
    "vertex_project": ("GOOGLE_CLOUD_PROJECT",),
    "vertex_location": ("GOOGLE_CLOUD_LOCATION",),
    "vertex_credentials_file": ("GOOGLE_APPLICATION_CREDENTIALS",),
}
_VARIABLES = {
    name: (PREFIX + name.upper(), *USUAL_NAMES.get(name, ())) for name in (*WORKER_FIELDS, *Policy.model_fields)
}
_KNOWN = {CONFIG_VARIABLE, *(variable for variables in _VARIABLES.values() for variable in variables)}
_TEMPORAL_NAMES = ("TEMPORAL_ADDRESS", "TEMPORAL_NAMESPACE", "TEMPORAL_API_KEY")
# Kubernetes gives each pod variables that describe every Service, and a Service may well be called regreen.
_SERVICE_LINK = re.compile(r"_SERVICE_(HOST|PORT)|_PORT_\d+_|_PORT=(tcp|udp)://")


def read_environment(folder: Path | None, environ: Mapping[str, str]) -> dict[str, str]:
    """`environ` over the folder's `.env`, for libraries that read variables themselves, such as Temporal's SDK."""
    return read_dotenv(folder, environ) | set_variables(environ)


def set_variables(environ: Mapping[str, str]) -> dict[str, str]:
    """CI systems and Compose turn a missing secret into an empty variable, so that counts as unset."""
    return {
        name.upper() if name.upper().startswith(PREFIX) else name: value.strip()
        for name, value in environ.items()
        if value.strip() and not _SERVICE_LINK.search(f"{name}={value[:6]}")
    }


def read_dotenv(folder: Path | None, environ: Mapping[str, str]) -> dict[str, str]:
    # `.env` is also a common name for a virtual environment.
    if folder is None or not (path := folder / ".env").exists() or path.is_dir():
        return {}
    variables: dict[str, str] = {}
    for line in parse_stream(io.StringIO(read_text(path), newline=None)):
        if line.error or (line.key and line.value is None):
            text = line.original.string
            number = line.original.line + text[: -len(text.lstrip())].count("\n")
            raise UserError(f"{path}, line {number}: write NAME=value, with quotes around a value of several lines.")
        if line.key and line.value:
            known = variables | set_variables(environ)
            variables[line.key.upper()] = "".join(part.resolve(known) for part in parse_variables(line.value))
    _refuse_near_misses(variables, environ, str(path))
    return set_variables(variables)


def _refuse_near_misses(variables: Mapping[str, str], environ: Mapping[str, str], where: str) -> None:
    """A `.env` may serve other programs too, so only a name that is nearly one of ours counts as misspelt."""
    ours = {*_KNOWN, *_TEMPORAL_NAMES}
    for name in sorted(variables.keys() - ours):
        guess = closest(name, ours, cutoff=0.91)
        if guess and guess not in variables and guess not in environ:
            raise UserError(f"{where}: {not_known(name, [guess])}")


def spelling_of_fields(variables: Mapping[str, str], where: str) -> dict[str, str]:
    """For each setting that `variables` holds, the variable that gives it."""
    for name in variables:
        if name.startswith(PREFIX) and name not in _KNOWN:
            guess = closest(name.removeprefix(PREFIX).lower(), _VARIABLES)
            advice = (
                f"Did you mean {PREFIX}{guess.upper()}?" if guess else "Unset it; docs/settings.md lists the names."
            )
            raise UserError(f"{where}: {name[:100]!r} is not known. {advice}")
    given = {field: [name for name in names if name in variables] for field, names in _VARIABLES.items()}
    return {field: names[0] for field, names in given.items() if names}
