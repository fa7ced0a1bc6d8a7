"""The account of a pull request's diff: what moves, and what else changes."""

from regreen.packages.updates import Update
from regreen.values import Frozen


class PackageChange(Update):
    """`old` is empty for a package that arrives, and `new` for one that leaves.

    Versions are exact where a lock file or a pin gives them, and otherwise as written: `^17.1.1`, `v4`, a digest.
    """

    ecosystem: str = ""  # `Ecosystem.language`, `actions` or `docker`; empty where the file does not tell
    is_direct: bool = True  # declared by the project or announced by the bot, and not just in a lock file
    digest: str = ""  # that pins an action or an image, whose version is then only a label
    folder: str = "."  # the project's
    paths: tuple[str, ...] = ()  # the files that show it


class DiffAccount(Frozen):
    changes: tuple[PackageChange, ...] = ()
    strays: tuple[str, ...] = ()  # files in which more changes than versions, and that no update generates
    unread: tuple[str, ...] = ()  # lock files whose packages could not be listed
    stale_locks: tuple[str, ...] = ()  # lock files that record a manifest's old requirement, and do not change
    install_scripts: tuple[str, ...] = ()  # packages that a lock file shows to have gained one
