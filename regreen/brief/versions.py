"""Which releases an update brings in."""

import re

from regreen.packages.ranges import first_release
from regreen.packages.updates import Update

VERSION = r"\d{1,9}(?:\.\d{1,9}){1,3}"


def brings_in(update: Update, version: str) -> bool:
    """A pre-release counts as its release. A bound that cannot be read excludes nothing."""
    old, new, release = map(first_release, (update.old, update.new, version))
    return release is not None and (old is None or old < release) and (new is None or release <= new)


def leads_up_to(update: Update, version: str) -> bool:
    """Whether a release is one of the old version's major series, where a removal is first announced."""
    old, release = map(first_release, (update.old, version))
    return old is not None and release is not None and release.major == old.major and release <= old


def version_in_name(path: str) -> str:
    """Of the release that a file is about, as in `whatsnew/v2.0.1.rst` or `migration_14.rst`."""
    name = path.rpartition("/")[2]
    if dotted := re.search(VERSION, name):
        return dotted[0]
    squeezed = re.search(r"_(\d)(\d)\.", name)
    return ".".join(squeezed.groups()) if squeezed else ""
