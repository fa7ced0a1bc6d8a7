"""As much of broken settings as it takes to find Temporal, since `pause` and `status` matter most then."""

import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from dotenv import dotenv_values

from activities.settings.environment import CONFIG_VARIABLE, set_variables
from activities.settings.loading import CONFIG_NAME, LocalSettings, load_settings
from regreen.settings.worker import Settings
from regreen.values import UserError

_DATA_DIR = re.compile(r"""\s*data[_-]dir\s*=\s*["']([^"'\n]+)["']""", re.IGNORECASE)


def salvage_variables(folder: Path, environ: Mapping[str, str]) -> dict[str, str]:
    """`environ` over those lines of `.env` that can be read."""
    written: dict[str, str] = {}
    with suppress(OSError, UnicodeError):
        read = dotenv_values(folder / ".env", encoding="utf-8-sig")
        written = {name.upper(): value for name, value in read.items() if value}
    return set_variables(written) | set_variables(environ)


def salvage_settings(folder: Path, environ: Mapping[str, str], config: Path | None) -> Settings:
    variables = salvage_variables(folder, environ)
    settings: Settings = LocalSettings()
    with suppress(UserError):
        settings = load_settings(None, {name: value for name, value in variables.items() if name != CONFIG_VARIABLE})
    if named := variables.get("REGREEN_DATA_DIR"):
        return settings.but(data_dir=folder / Path(named).expanduser())
    config = folder / (config or Path(variables.get(CONFIG_VARIABLE, CONFIG_NAME)).expanduser())
    with suppress(OSError):
        for line in config.read_text(encoding="utf-8-sig", errors="replace").splitlines():
            if found := _DATA_DIR.match(line):
                return settings.but(data_dir=config.parent / Path(found[1]).expanduser())
    return settings
