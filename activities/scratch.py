"""Throwaway folders that do not outlast their worker."""

import os
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from activities.locks import locked, try_lock
from regreen.settings.worker import Settings

# Go's module cache and some tests leave read-only folders, and `shutil.rmtree` gives up on very deep ones.
_REMOVE = 'exec 2>/dev/null; rm -rf -- "$@" || { chmod -R u+rwx -- "$@"; rm -rf -- "$@"; }'
# Input that ends without a line means that the worker died. Its commands need a moment to follow it.
_REMOVE_LATER = f'read -r _ || sleep 0.3; set -- "$1" "$2"/*; {_REMOVE}'


@contextmanager
def scratch_folder(settings: Settings) -> Iterator[Path]:
    """Each one is locked while in use, so one that can be locked is left from a machine's crash and is swept."""
    jobs, discarded = (settings.cache_dir.resolve() / name for name in ("jobs", "discarded"))
    with ExitStack() as held:
        with locked(jobs.with_suffix(".lock")):
            jobs.mkdir(mode=0o700, exist_ok=True)
            discarded.mkdir(mode=0o700, exist_ok=True)
            abandoned = [folder for folder in jobs.iterdir() if _claim(folder, held)]
            ours = Path(tempfile.mkdtemp(prefix="", dir=jobs))
            _claim(ours, held)
        janitor = subprocess.Popen(
            ["/bin/sh", "-c", _REMOVE_LATER, "sh", ours, discarded], stdin=subprocess.PIPE, start_new_session=True
        )
        held.callback(_discard, ours, discarded, janitor)
        for folder in abandoned:
            remove_tree(folder)
        yield ours


def _discard(folder: Path, discarded: Path, janitor: subprocess.Popen[bytes]) -> None:
    """Removing an environment can take as long as installing it, so only the end of the process waits for that."""
    with suppress(OSError):
        folder.rename(discarded / folder.name)
    threading.Thread(target=janitor.communicate, args=(b"\n",), daemon=False).start()


def remove_tree(folder: Path) -> None:
    subprocess.run(["/bin/sh", "-c", _REMOVE, "sh", folder], check=False)


def _claim(folder: Path, held: ExitStack) -> bool:
    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    except OSError:
        return False
    if try_lock(descriptor):
        held.callback(os.close, descriptor)
        return True
    os.close(descriptor)
    return False
