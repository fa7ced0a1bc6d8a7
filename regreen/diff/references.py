"""Lines that name an action or an image, and its version."""

import re
from dataclasses import dataclass

_LONGEST_LINE = 500
_ACTION = r"(?P<name>[\w.-]+/[\w./-]+)@(?:(?P<digest>[0-9a-f]{40})|(?P<tag>[\w./+-]+))"
_IMAGE = r"(?P<name>[\w./${}-]+(?::\d+/[\w./-]+)?)(?::(?P<tag>[\w.+-]+))?(?:@sha256:(?P<digest>[0-9a-f]+))?"
_COMMENT = r"(?:\s+#(?P<comment>.*))?\s*"
_PATTERNS = [
    (ecosystem, re.compile(pattern + _COMMENT, re.IGNORECASE))
    for ecosystem, pattern in (
        ("actions", rf"""(?P<head>[\s#-]*uses:\s+["']?){_ACTION}(?P<tail>["']?)"""),
        ("docker", rf"""(?P<head>[\s-]*(?:uses|image|container):\s+["']?(?:docker://)?){_IMAGE}(?P<tail>["']?)"""),
        (
            "docker",
            rf"(?P<head>(?-i:FROM)\s+(?:--platform=\S+\s+)?|COPY\s+--from=|#\s*syntax=){_IMAGE}(?P<tail>(?:\s+[^#\s]+)*)",
        ),
    )
]
_VERSION_IN_COMMENT = re.compile(r"(?<![\w.])v?\d[\w.+-]*")


@dataclass(frozen=True)
class Reference:
    ecosystem: str
    name: str
    tag: str
    digest: str
    rest: str  # of the line, which an update leaves alone


def reference_in(line: str) -> Reference | None:
    if len(line) > _LONGEST_LINE:
        return None
    for ecosystem, pattern in _PATTERNS:
        if found := pattern.fullmatch(line):
            # Only a comment tells which release an action's pinned commit is.
            said = _VERSION_IN_COMMENT.search(found["comment"] or "") if found["digest"] else None
            tag = found["tag"] or (said[0] if said else "")
            return Reference(ecosystem, found["name"], tag, found["digest"] or "", f"{found['head']}\0{found['tail']}")
    return None


def versions_between(old: Reference, new: Reference) -> tuple[str, str]:
    """The tags, unless it is only the digest that moves."""
    if old.tag != new.tag and old.tag and new.tag:
        return old.tag, new.tag
    return old.digest or old.tag or "latest", new.digest or new.tag or "latest"
