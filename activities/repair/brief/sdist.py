"""Copies the changelog out of a Python package's source archive, since wheels rarely have one.

This file is run as a script in the sandbox, so it uses only the standard library. Nothing of the package is built or
run. The archive is read as a stream, so what was found before a time-out is still there.
"""

import html
import os
import re
import sys
import tarfile
from pathlib import Path
from urllib.parse import quote, urljoin
from urllib.request import urlopen

MAX_FILE_BYTES = 3_000_000


def find_archive(name: str, version: str) -> str | None:
    page = f"{os.environ['PIP_INDEX_URL'].rstrip('/')}/{re.sub(r'[-_.]+', '-', name).lower()}/"
    with urlopen(page) as listing:
        link = re.search(rf'href="([^"#]*-{re.escape(version)}\.tar\.gz)', listing.read().decode())
        return urljoin(listing.url, html.unescape(link[1])) if link else None


def copy_matching(url: str, pattern: str, folder: Path) -> None:
    with urlopen(url) as download, tarfile.open(fileobj=download, mode="r|gz", bufsize=1 << 16) as archive:
        for member in archive:
            path = member.name.partition("/")[2]
            is_wanted = member.isfile() and member.size <= MAX_FILE_BYTES and re.search(pattern, path, re.IGNORECASE)
            if is_wanted and len(path) < 80 and (file := archive.extractfile(member)):
                (folder / quote(path, safe="")).write_bytes(file.read())


if __name__ == "__main__" and (archive_url := find_archive(sys.argv[1], sys.argv[2])):
    copy_matching(archive_url, sys.argv[3], Path(sys.argv[4]))
