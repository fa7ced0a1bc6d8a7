"""Files that GitHub publishes on npm, fetched once and checked against a hash."""

import hashlib
import subprocess

import platformdirs

from activities.locks import locked


def from_npm(package, sha256, member):
    folder = platformdirs.user_cache_path("regreen") / "contracts" / sha256
    folder.mkdir(parents=True, exist_ok=True)
    with locked(folder / "lock"):
        if not (folder / "package" / member).exists():
            packed = subprocess.run(["npm", "pack", "--silent", package], cwd=folder, capture_output=True, check=True)
            archive = folder / packed.stdout.decode().strip()
            assert hashlib.sha256(archive.read_bytes()).hexdigest() == sha256
            subprocess.run(["tar", "-xzf", archive, "--occurrence", f"package/{member}"], cwd=folder, check=True)
            archive.unlink()
    return (folder / "package" / member).read_text(encoding="utf-8")
