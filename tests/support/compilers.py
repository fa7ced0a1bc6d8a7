"""Go and Rust, for the tests that compile."""

import os
import shutil

from activities.programs import install_conda_packages, install_once
from activities.sandbox import mounts
from activities.settings.loading import LocalSettings

_PACKAGES = {"go": "go-nocgo", "cargo": "rust"}


def put_on_path(program, monkeypatch):
    """The machine's own, else conda-forge's, which is installed once."""
    if shutil.which(program):
        return
    prefix = LocalSettings().data_dir / "test-compilers" / program
    install_once(prefix, program, lambda: install_conda_packages([_PACKAGES[program]], prefix))
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{prefix / 'bin'}")
    monkeypatch.setattr(mounts, "_rust", mounts._rust.__wrapped__)  # it remembers that there was none
