"""Throwaway folders that do not outlast their worker for long."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from activities.locks import locked, try_lock
from regreen.settings.worker import Settings


@contextmanager
def scratch_folder(settings: Settings) -> Iterator[Path]:
    """Each one is locked while in use, so one that can be locked belongs to a dead worker and is swept."""
    jobs = settings.cache_dir.resolve() / "jobs"
    with ExitStack() as held:
        with locked(jobs.with_suffix(".lock")):
            jobs.mkdir(mode=0o700, exist_ok=True)
            abandoned = [folder for folder in jobs.iterdir() if _claim(folder, held)]
            ours = Path(tempfile.mkdtemp(prefix="", dir=jobs))
            _claim(ours, held)
        held.callback(remove_tree, ours)
        for folder in abandoned:
            remove_tree(folder)
        yield ours


def _claim(folder: Path, held: ExitStack) -> bool:
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except OSError:
        return False
    held.callback(os.close, descriptor)
    return try_lock(descriptor)


def remove_tree(folder: Path) -> None:
    """Go's module cache and some tests leave read-only folders, which only root could empty as they are."""
    shutil.rmtree(folder, ignore_errors=True)
    for parent, children, _ in os.walk(folder):
        for child in (Path(parent, name) for name in children):
            with suppress(OSError):
                if not child.is_symlink():
                    child.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)
