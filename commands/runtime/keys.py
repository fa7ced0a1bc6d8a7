"""Finds the history key, and checks that it is the one that Temporal's data was sealed with."""

import os
import tempfile
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from pydantic import SecretStr
from temporalio.client import Client

from activities.settings.files import read_text
from activities.settings.loading import LocalSettings
from activities.temporal.codec import codec_of
from activities.temporal.key import new_key
from activities.temporal.sealing import KEY_SCHEDULE, key_in_use
from regreen.settings.worker import HOW_TO_MAKE_A_KEY
from regreen.values import UserError

KEY_FILE = "history.key"
NO_KEY = (
    "There is no history key, so whoever reaches Temporal can read source code and direct the workers. Stop the "
    f"workers, and give them and every command the same REGREEN_HISTORY_KEY; {HOW_TO_MAKE_A_KEY}"
)
_CLOCK_SKEW = timedelta(minutes=10)


def embedded_key(folder: Path) -> SecretStr | None:
    """None before its first use."""
    path = folder / KEY_FILE
    if not path.exists():
        return None
    try:
        return LocalSettings(history_key=SecretStr(read_text(path))).history_key
    except ValueError:
        raise UserError(f"{path} does not hold a history key. {_restore(folder)}") from None


def make_embedded_key(folder: Path) -> None:
    """Only this user can read it. Of two commands that start together, the first wins."""
    with tempfile.NamedTemporaryFile("w", dir=folder) as file, suppress(FileExistsError):
        print(new_key().get_secret_value(), file=file, flush=True)
        os.fsync(file.fileno())
        os.link(file.name, folder / KEY_FILE)


async def check_key(client: Client, embedded_folder: Path | None) -> None:
    codec, in_use = codec_of(client.data_converter), await key_in_use(client)
    if codec and codec.key.made > datetime.now(UTC) + _CLOCK_SKEW:
        raise UserError(
            f"The history key is dated {codec.key.made:%Y-%m-%d %H:%M} UTC, and unsealed input would be trusted until "
            f"then. Check this machine's clock, or {HOW_TO_MAKE_A_KEY}."
        )
    if not in_use or (codec and codec.key.id == in_use):
        return
    found = f"this is the key {codec.key.id}" if codec else "there is no key here"
    advice = (
        f"It is in REGREEN_HISTORY_KEY, or else in {embedded_folder / KEY_FILE}. {_restore(embedded_folder)}"
        if embedded_folder
        else f"The Schedule {KEY_SCHEDULE} says so. Set REGREEN_HISTORY_KEY to the workers' key. If that is lost, use "
        "a new key in a new namespace, and run `pause` and `watch` again."
    )
    raise UserError(f"Temporal's data is sealed with the history key {in_use[:8]!r}, but {found}. {advice}")


def _restore(folder: Path) -> str:
    return f"Put the right key back. If it is lost, move {folder} away, and run `pause` and `watch` again."
