"""Files that sandboxed code could have written.

A link planted in the sandbox dangles there, but the worker would follow it to the real file. `root` is taken as it is
written and never resolved, so it cannot be swapped for a link either: pass a folder of the job, or one below it.
"""

import os
import stat
from pathlib import Path

MAX_FILE_BYTES = 20_000_000


class UnsafePath(OSError):
    """An OSError, so that one handler covers this and a missing file."""


def resolve_inside(root: Path, path: str | Path) -> Path:
    """Where `path` really leads. Links are followed as long as they end inside `root`."""
    if "\0" in str(path):
        raise UnsafePath(f"{str(path)!r} is not a file name")
    target = Path(os.path.realpath(root / path))
    # At a link that loops, `realpath` gives up and leaves the links after it unresolved.
    if not target.is_relative_to(root) or Path(os.path.realpath(target)) != target:
        raise UnsafePath(f"{path} leads outside the workspace")
    return target


def read_inside(root: Path, path: str | Path, limit: int = MAX_FILE_BYTES) -> bytes:
    with os.fdopen(_open_regular(resolve_inside(root, path), path, os.O_RDONLY), "rb") as file:
        if os.fstat(file.fileno()).st_size > limit:
            raise UnsafePath(f"{path} is larger than {limit:,} bytes")
        return file.read()


def text_inside(root: Path, path: str | Path, encoding: str = "utf-8-sig", errors: str = "replace") -> str:
    """Empty if it cannot be read."""
    try:
        return read_inside(root, path).decode(encoding, errors)
    except OSError:
        return ""


def write_inside(root: Path, path: str | Path, data: bytes) -> None:
    """Creates the folders above a new file, and keeps the mode of an old one."""
    target = _changeable(root, resolve_inside(root, path), path)
    target.parent.mkdir(parents=True, exist_ok=True)
    with os.fdopen(_open_regular(target, path, os.O_WRONLY | os.O_CREAT), "wb") as file:
        file.truncate()
        file.write(data)


def delete_inside(root: Path, path: str | Path) -> None:
    """Deletes a link itself, not what it points to."""
    _changeable(root, resolve_inside(root, Path(path).parent) / Path(path).name, path).unlink()


def _changeable(root: Path, target: Path, path: str | Path) -> Path:
    if ".git" in target.relative_to(root).parts or target.name == ".env":
        raise UnsafePath(f"{path} is read-only")
    return target


def _open_regular(target: Path, path: str | Path, flags: int) -> int:
    """Without O_NONBLOCK, opening a named pipe would wait for ever."""
    descriptor = os.open(target, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o666)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise UnsafePath(f"{path} is not a regular file")
    return descriptor
