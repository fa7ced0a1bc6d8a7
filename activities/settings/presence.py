"""Remembers which files have held settings. Without them the defaults would apply, and the defaults write."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from regreen.values import UserError


class KnownFiles:
    """One small file in `folder` for each, so that a restart forgets nothing."""

    def __init__(self, folder: Path, *, learns: bool) -> None:
        self.folder, self.learns = folder, learns
        self._known: set[Path] = set()  # all that there is where the folder cannot be written

    def check(self, path: Path, example: str, *, is_empty: bool, matters: bool = True) -> None:
        """Raises if a file that mattered has been emptied or has gone."""
        record = self._record(path)
        if is_empty and (path in self._known or os.path.exists(record)):  # noqa: PTH110 (pathlib raises if it may not look)
            raise UserError(
                f"{path} held settings and {'is now empty' if path.exists() else 'has gone'}, so Regreen writes "
                f"nothing. Put it back. To go on without them, make `{example}` its only line."
            )
        if is_empty or not self.learns:
            return
        with suppress(OSError):
            if not matters:
                self._known.discard(path)
                record.unlink()
            elif path not in self._known:
                self._known.add(path)
                self.folder.mkdir(parents=True, exist_ok=True)
                record.touch()

    def _record(self, path: Path) -> Path:
        return self.folder / hashlib.sha256(bytes(path)).hexdigest()[:32]
