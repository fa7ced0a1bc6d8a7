"""Answers about releases, on disk, where every repository and every worker with this `cache_dir` finds them."""

import hashlib
import tempfile
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Generic, TypeVar

from pydantic import TypeAdapter

from regreen.settings.worker import Settings

_T = TypeVar("_T")
KEPT_FOR = timedelta(days=60)


class Cache(Generic[_T]):
    """A file that cannot be read or written costs only another request."""

    def __init__(self, name: str, shape: TypeAdapter[_T]) -> None:
        self.name, self.shape = name, shape

    def get(self, settings: Settings, key: object, max_age: timedelta = KEPT_FOR) -> _T | None:
        path = self._path(settings, key)
        with suppress(OSError, ValueError):
            if _age(path) < max_age:
                return self.shape.validate_json(path.read_bytes())
        return None

    def put(self, settings: Settings, key: object, value: _T) -> None:
        path = self._path(settings, key)
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
                file.write(self.shape.dump_json(value, exclude_defaults=True))
            Path(file.name).replace(path)
            _sweep_daily(path.parent)

    def forget(self, settings: Settings, key: object) -> None:
        with suppress(OSError):
            self._path(settings, key).unlink()

    def _path(self, settings: Settings, key: object) -> Path:
        return settings.cache_dir / "releases" / self.name / hashlib.sha256(repr(key).encode()).hexdigest()[:32]


def _age(path: Path) -> timedelta:
    return timedelta(seconds=max(time.time() - path.stat().st_mtime, 0))


def _sweep_daily(folder: Path) -> None:
    stamp = folder / "swept"
    if not stamp.exists() or _age(stamp) > timedelta(days=1):
        stamp.touch()
        for path in folder.iterdir():
            if _age(path) > KEPT_FOR:
                path.unlink()
