"""A package's releases, as the model is shown them."""

import re
from itertools import groupby

from regreen.packages.ranges import as_version

_LATEST = 15  # that are listed in full
_RELEASE = re.compile(r"(?<![\w./-])v?\d{1,9}(?:\.\d{1,9}){1,3}(?![\w.+-])")


def list_of_releases(printed: str) -> str:
    """Newest first, without pre-releases. Of each older minor series, only the first and the last."""
    versions = {parsed: text for text in _RELEASE.findall(printed) if (parsed := as_version(text))}
    ordered = sorted(versions, reverse=True)
    words = [versions[version] for version in ordered[:_LATEST]]
    for _, series in groupby(ordered[_LATEST:], key=lambda version: version.release[:2]):
        newest, *older = (versions[version] for version in series)
        words.append(f"{older[-1]} to {newest}" if older else newest)
    return ", ".join(words)
