"""Puts the operator's settings together: the environment over `.env` over `regreen.toml`."""

import os
import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any

import platformdirs
from pydantic import Field, SecretStr

from activities.settings.environment import CONFIG_VARIABLE, USUAL_NAMES, read_dotenv, set_variables, spelling_of_fields
from activities.settings.files import read_text
from activities.settings.presence import KnownFiles
from regreen.settings.policy import Flags, Policy, as_flags, parse_flags
from regreen.settings.toml import parse_toml
from regreen.settings.validation import by_field, field_name, read_fields
from regreen.settings.worker import SECRET_FIELDS, WORKER_FIELDS, Settings
from regreen.text.redaction import redact
from regreen.values import UserError

CONFIG_NAME = "regreen.toml"
_REPO_NAME = re.compile(r"[\w.-]+/[\w.*?-]+")
_SETTING = re.compile(r"^[^\S\n]*[^\s#\[]", re.MULTILINE)  # a line that is not blank, a comment or a header


class LocalSettings(Settings):
    """With the folders where this system keeps the user's caches and data."""

    cache_dir: Path = Field(default_factory=lambda: platformdirs.user_cache_path("regreen"))
    data_dir: Path = Field(default_factory=lambda: platformdirs.user_data_path("regreen"))


def load_settings(
    folder: Path | None, environ: Mapping[str, str], config: Path | None = None, known: KnownFiles | None = None
) -> Settings:
    """`folder` holds `.env` and `regreen.toml`. Pass None when it cannot be trusted, as in a checkout under repair."""
    home = (folder or Path()).absolute()
    dotenv, exported = read_dotenv(folder, environ), set_variables(environ)
    if config is None and (named := (dotenv | exported).get(CONFIG_VARIABLE)):
        config = home / Path(named).expanduser()
    if config is None and folder is not None and (folder / CONFIG_NAME).exists():
        config = folder / CONFIG_NAME

    text = read_text(config) if config else ""
    settings = _from_config(text, config.absolute()) if config else LocalSettings()
    settings = _with_variables(settings, dotenv, str(home / ".env"), home)
    if known and (config or folder):
        known.check((config or home / CONFIG_NAME).absolute(), "dry_run = false", is_empty=not _SETTING.search(text))
    if known and folder:
        known.check(home / ".env", "REGREEN_DRY_RUN=false", is_empty=not dotenv, matters=bool(settings.overrides))
    return _with_app_key(_with_variables(settings, exported, "The environment", home))


def known_files(environ: Mapping[str, str], *, learns: bool) -> KnownFiles:
    """Their place cannot depend on a file that may go."""
    cache = set_variables(environ).get("REGREEN_CACHE_DIR") or LocalSettings().cache_dir
    return KnownFiles(Path(cache).expanduser().absolute() / "settings-files", learns=learns)


def _with_variables(settings: Settings, variables: Mapping[str, str], where: str, home: Path) -> Settings:
    spelling = spelling_of_fields(variables, where)
    values = {field: variables[name] for field, name in spelling.items()}
    worker = _worker_values(values, where, home, spelling)
    if "github_app_private_key_file" in worker:
        worker.setdefault("github_app_private_key", None)  # a weaker layer's key must not outrank this layer's file
    flags = as_flags(read_fields(Policy, values, where, spelling))
    sources = {field: f"{spelling[field]} in {Path(where).name.lower()}" for field in flags}
    return settings.but(**worker).overridden(flags, sources)


def _worker_values(values: Mapping[str, Any], where: str, home: Path, spelling: Mapping[str, str]) -> dict[str, Any]:
    """Relative paths start at `home`, the folder of the file that gave them."""
    read = {name: value for name, value in read_fields(LocalSettings, values, where, spelling) if name in values}
    paths = {name: path for name, path in read.items() if isinstance(path, Path)}
    # pathlib's own raises for an unknown user.
    return read | {name: home / os.path.expanduser(path) for name, path in paths.items()}  # noqa: PTH111


# Every activity loads the settings, and a fleet's file can hold a thousand tables.
@lru_cache(maxsize=1)
def _from_config(text: str, path: Path) -> Settings:
    where = str(path)
    top = by_field(parse_toml(text, where), (*WORKER_FIELDS, *Policy.model_fields, "defaults", "repos"), where)
    for name in SECRET_FIELDS:
        if name in top:
            raise UserError(f"{where}: {name} is a secret. Set {USUAL_NAMES[name][0]} in the environment or .env.")
    repos, repo_errors = _repository_tables(_table(top.pop("repos", {}), where, 'repos."OWNER/REPO"'), where)
    defaults = _policy_table(top.pop("defaults", {}), where, "defaults")
    for name in defaults.keys() & top.keys():
        raise UserError(f"{where}: {name} is set both at the top and under [defaults]. Remove one.")
    defaults |= as_flags(read_fields(Policy, top, where))
    worker = _worker_values(top, where, path.parent, {})
    return LocalSettings().but(**worker, defaults=defaults, repos=repos, repo_errors=repo_errors, file_name=path.name)


def _repository_tables(tables: Mapping[str, Any], where: str) -> tuple[dict[str, Flags], dict[str, str]]:
    """A bad table stops its repository alone. A bad name stops them all: nobody knows whose limits it holds."""
    repos: dict[str, Flags] = {}
    errors: dict[str, str] = {}
    for written, table in tables.items():
        name = "/".join(part.strip() for part in written.lower().split("/"))
        if not _REPO_NAME.fullmatch(name):
            raise UserError(f'{where}: {redact(written)[:100]!r} is not a repository. Write [repos."OWNER/REPO"].')
        if name in repos:
            errors[name] = f"{where}: {name} has two tables. Join them."
        try:
            repos[name] = _policy_table(table, where, f'repos."{name}"')
        except UserError as error:
            errors[name] = str(error)
    return repos, errors


def _policy_table(value: object, where: str, header: str) -> Flags:
    table = _table(value, where, header)
    for name in map(field_name, table):
        if name in WORKER_FIELDS:
            raise UserError(f"{where}, [{header}]: {name} is for the whole worker. Move it above the first table.")
    return parse_flags(table, f"{where}, [{header}]")


def _table(value: object, where: str, header: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise UserError(f"{where}: write [{header}] on a line of its own, with its settings below it.")
    return value


def _with_app_key(settings: Settings) -> Settings:
    key, key_file = settings.github_app_private_key, settings.github_app_private_key_file
    if key is None and key_file is not None:
        key = _read_app_key(key_file)
    if settings.github_app_id and key is None:
        raise UserError("A GitHub App needs its key too. Set GITHUB_APP_PRIVATE_KEY_FILE or GITHUB_APP_PRIVATE_KEY.")
    if key is not None and not settings.github_app_id:
        raise UserError("A GitHub App needs its id too. Set GITHUB_APP_ID.")
    return settings.but(github_app_private_key=key)


def _read_app_key(path: Path) -> SecretStr | None:
    try:
        return LocalSettings(github_app_private_key=SecretStr(read_text(path))).github_app_private_key
    except (UserError, ValueError):
        # The path is not quoted, as the key itself is often pasted in its place.
        raise UserError(
            "GITHUB_APP_PRIVATE_KEY_FILE must be the path of the App's .pem file, readable by this user."
        ) from None
