"""Go and Rust, for the tests that compile."""

import asyncio
import os
import shutil

import rattler

from activities.locks import locked
from activities.sandbox import mounts
from activities.settings.loading import LocalSettings

_PACKAGES = {"go": "go-nocgo", "cargo": "rust"}


def put_on_path(program, monkeypatch):
    """The machine's own, else conda-forge's, which is installed once."""
    if shutil.which(program):
        return
    prefix = LocalSettings().data_dir / "test-compilers" / program
    with locked(prefix.with_suffix(".lock")):
        if not (prefix / ".installed").exists():
            shutil.rmtree(prefix, ignore_errors=True)
            asyncio.run(_install(_PACKAGES[program], prefix))
            (prefix / ".installed").touch()
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{prefix / 'bin'}")
    monkeypatch.setattr(mounts, "_rust", mounts._rust.__wrapped__)  # it remembers that there was none


async def _install(package, prefix):
    records = await rattler.solve(["conda-forge"], [package], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)
