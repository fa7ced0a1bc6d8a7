"""Package caches: one for each repository, which only code that no model wrote can write to."""

import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path

from activities.scratch import remove_tree
from regreen.settings.worker import Settings

_WEEK = 7 * 86_400
_VARIABLES = {
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "POETRY_CACHE_DIR": "poetry",
    "npm_config_cache": "npm",
    "YARN_CACHE_FOLDER": "yarn",
    "GOMODCACHE": "go",
    "GOCACHE": "go-build",  # compiling the standard library takes longer than most tests
}


def shared_cache(settings: Settings, repo: str) -> Path:
    """Each week starts a new one, since no package manager ever shrinks its own."""
    caches = settings.cache_dir.resolve() / "packages"
    name = hashlib.sha256(os.fsencode(repo.lower())).hexdigest()[:16]
    ours = caches / f"{name}-{int(time.time()) // _WEEK}"
    ours.mkdir(parents=True, exist_ok=True)
    ours.touch()
    for cache in caches.iterdir():
        with suppress(FileNotFoundError):  # another job is sweeping too
            if time.time() - cache.stat().st_mtime > _WEEK:
                remove_tree(cache)
    return ours


def point_to(cache: Path, home: Path) -> dict[str, str]:
    """Returns the variables that name the cache. pnpm, Cargo and Maven are told through files in `home`."""
    for folder in (".config/pnpm", ".cargo", ".m2"):
        (home / folder).mkdir(parents=True, exist_ok=True)
    (home / ".config/pnpm/rc").write_text(f"store-dir={cache / 'pnpm'}\n")
    for link, name in {".cargo/registry": "cargo", ".m2/repository": "maven"}.items():
        (cache / name).mkdir(parents=True, exist_ok=True)
        (home / link).symlink_to(cache / name)
    return {variable: str(cache / name) for variable, name in _VARIABLES.items()}
