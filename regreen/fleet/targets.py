"""What a command acts on, in the forms that people type and paste."""

import re
from urllib.parse import urlsplit

from regreen.names import discovery_id, triage_id
from regreen.text.redaction import redact
from regreen.values import Frozen, UserError

MAX_LENGTH = 2_000
_OWNER = re.compile(r"[a-z0-9][a-z0-9_-]{0,99}")
_NAME = re.compile(r"(?!\.\.?$)[a-z0-9._-]{1,100}")
_NUMBER = re.compile(r"0*[1-9][0-9]{0,8}")
# An owner's name has no dot, so a first part with one is a host.
_HOST = re.compile(r"(?:[a-z+]+://(?:[^/@]*@)?(?P<any>[^/:]+)(?::\d+)?/?|(?:[^/@]*@)?(?P<dotted>[^/:.]+\.[^/:]+)[:/])")


class Target(Frozen):
    """Lower-case, as GitHub ignores case."""

    owner: str
    name: str = ""
    number: int = 0
    host: str = ""  # of a pasted URL

    @property
    def path(self) -> str:
        return f"{self.owner}/{self.name}" if self.name else self.owner

    @property
    def schedule_id(self) -> str:
        return triage_id(self.path) if self.name else discovery_id(self.owner)

    def covers(self, other: "Target") -> bool:
        return self.owner == other.owner and self.name in ("", other.name) and self.number in (0, other.number)

    def __str__(self) -> str:
        return f"{self.path}#{self.number}" if self.number else self.path


def parse_target(written: str) -> Target:
    """Reads `OWNER`, `OWNER/REPO`, `OWNER/REPO#N`, and the web or git address of any of them."""
    text = "".join(written.split()) if re.search(r"\s[/#]|[/#]\s", written) else written
    text = text.strip().strip("\ufeff<>\"'").lower()
    target = _read(text) if len(text) <= MAX_LENGTH else None
    if target is None:
        raise UserError(
            f"{redact(written)[:100]!r} names nothing on GitHub. Write OWNER, OWNER/REPO, OWNER/REPO#N or a URL."
        )
    return target


def _read(text: str) -> Target | None:
    if link := _HOST.match(text):
        host, parts = link["any"] or link["dotted"], re.split("[?#]", text[link.end() :])[0].strip("/").split("/")
        owner, name, page, number = [*(parts[1:2] if parts[0] == "orgs" else parts), "", "", "", ""][:4]
        number = number if page == "pull" else text.partition("#")[2] if re.search(r"#\d+$", text) and not page else ""
    else:
        path, mark, number = text.removeprefix("@").partition("#")
        host, (owner, _, name) = "", path.rstrip("/").partition("/")
        if mark and not number:
            return None
        if pull := re.fullmatch(r"([^/]+)/pull/(\d+)", name):
            name, number = pull.groups()
    name = name.removesuffix(".git")
    if not _OWNER.fullmatch(owner) or (name and not _NAME.fullmatch(name)):
        return None
    if number and not (name and _NUMBER.fullmatch(number)):
        return None
    return Target(owner=owner, name=name, number=int(number or 0), host=host.removeprefix("www."))


def check_host(target: Target, api_url: str) -> None:
    """The same name on another host is another repository."""
    served = (urlsplit(api_url).hostname or "").removeprefix("api.")
    if target.host not in ("", served):
        raise UserError(
            f"That address is on {target.host}, but Regreen is set up for {served}. "
            f"For GitHub Enterprise Server, set GITHUB_API_URL=https://{target.host}/api/v3."
        )


def target_of(temporal_id: str) -> Target:
    """What one of our workflows or Schedules concerns. A Schedule adds the time to the id of each run."""
    _, owner, name, rest = [*re.sub(r"-\d{4}-\d\d-\d\dT[\d:]+Z$", "", temporal_id).split("/"), "", "", ""][:4]
    return Target(owner=owner, name=name, number=int(rest) if _NUMBER.fullmatch(rest) else 0)
