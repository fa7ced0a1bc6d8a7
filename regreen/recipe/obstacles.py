"""Tells failures of the machine and the network from failures of the code."""

import re

_TAIL_CHARS = 6_000
_DEPENDENCY_CONFLICT = re.compile(r"ResolutionImpossible|ERESOLVE|EUSAGE|ERR_PNPM_OUTDATED_LOCKFILE")
_UNREACHABLE = re.compile(
    r"Tunnel connection failed: 403|tunnel error: unsuccessful|CONNECT tunnel failed, response 403|blocked-by-allowlist"
    r"|blocked by network allowlist|Received HTTP code 403 from proxy|statusCode=403|Proxy response \(403\)"
    # The sandbox has no DNS, so these come from a download that goes around its proxy.
    r"|EAI_AGAIN|ENOTFOUND|Temporary failure in name resolution|Could not resolve host"
    r"|ENETUNREACH|Network is unreachable"
)
_REFUSED_HOST = re.compile(
    rf"{_UNREACHABLE.pattern}|(?:error|ERR!) code E403|ERR_PNPM_FETCH_403|403 \(?Forbidden|: Forbidden$", re.MULTILINE
)
# An update can get around a test's mock, and then the network error is the breakage.
_MOCKED_NETWORK = re.compile(
    r"(?i)\b(?:nock|msw|vcr(?:py)?|respx|httpretty|aioresponses|(?:fetch|requests|httpx)[-_]mock)\b"
)
_LOGIN = re.compile(
    r"\bE401\b|ENEEDAUTH|FETCH_401|YN0041|401 \(?(?:Unauthorized|Client Error|Error)|\bUser for \S+:"
    r"|could not read Username|Permission denied \(publickey\)|lack of valid authentication credentials"
)
_GIT_OVER_SSH = re.compile(r"kex_exchange_identification|ssh_exchange_identification|ssh: Could not resolve hostname")
_NETWORK_FAULT = re.compile(
    r"ECONNRESET|ETIMEDOUT|ESOCKETTIMEDOUT|ERR_SOCKET_TIMEOUT|socket hang up|code E(?:429|50[0234])"
    r"|FETCH_(?:429|50[0234])|Read timed out|Retry\(total=0|too many (?:429|50\d) error|IncompleteRead"
    r"|Connection reset|error sending request|Request failed after \d+ retries"
    r"|\b(?:429 Too Many|502 Bad Gateway|503 Service|504 Gateway)|HTTP error (?:429|50[0234])"
    r"|tunnel failed, response 50|All attempts to connect to|Could not transfer artifact|dial tcp|: Bad Gateway"
    r"|trouble with your network"
)
# pip says no more than this of a registry that wants a login, and npm's registry hides a private package.
_NOT_ON_OFFER = re.compile(
    r"\(from versions: none\)|was not found in the package registry|code E404|ERR_PNPM_FETCH_404"
)
_MISSING_HEADER = re.compile(r"fatal error: ([\w./+-]{1,100}): No such file")
_THROUGH_A_PROXY = (
    "A registry that needs a login must be served through a mirror or proxy that adds the credential, "
    "listed in `sandbox_domains`"
)
_MISSING_PROGRAM = re.compile(r": ([\w.+-]{1,60}): (?:command )?not found$", re.MULTILINE)
_READ_ONLY = re.compile(r"([\w./-]{1,200})'?: Read-only file system")
_NO_TESTS = re.compile(r"\bno tests ran in |^NO TESTS RAN$|^No tests found, exiting", re.MULTILINE)
_MISSING_SERVICE = re.compile(
    r"(?:refused|ECONNREFUSED)[^\n]{0,100}?\b(5432|3306|6379|27017|9200|5672)\b"
    r"|\b(5432|3306|6379|27017|9200|5672)\b[^\n]{0,100}?refused"
)


def is_network_fault(log: str) -> bool:
    """Whether a download failed in a way that may pass."""
    tail = log[-_TAIL_CHARS:]
    return bool(_NETWORK_FAULT.search(tail)) and not _DEPENDENCY_CONFLICT.search(tail) and not access_denied(tail)


def is_about_the_network(line: str) -> bool:
    return bool(_NETWORK_FAULT.search(line) or _UNREACHABLE.search(line))


def access_denied(log: str) -> str:
    """Why a download will never work as things are, and what to do; empty if nothing says so."""
    tail = log[-_TAIL_CHARS:]
    if _GIT_OVER_SSH.search(tail):
        return "it fetches a dependency with git over SSH, which the sandbox does not allow. Use a registry or HTTPS"
    if _LOGIN.search(tail):
        return f"a package registry asks for a login, and no credential enters the sandbox. {_THROUGH_A_PROXY}"
    if _REFUSED_HOST.search(tail):
        return (
            f"it downloads from a host that the sandbox does not allow: add it to `sandbox_domains`. {_THROUGH_A_PROXY}"
        )
    return ""


def unreachable_host_in(log: str) -> str:
    """The line in which a check fails to reach a host. Tests print other network errors on purpose."""
    found = None if _MOCKED_NETWORK.search(log) else _UNREACHABLE.search(log)
    return log[log.rfind("\n", 0, found.start()) + 1 :].partition("\n")[0].strip() if found else ""


def needs_a_login(log: str) -> bool:
    return bool(_LOGIN.search(log[-_TAIL_CHARS:]))


def missing_from_worker(log: str) -> str:
    """Why the base branch may be red here though it is green in CI, and what to do; empty if nothing suggests that."""
    if program := _MISSING_PROGRAM.search(log):
        return f"it needs the program {program[1]}. Install that on the repair workers, or set `install_command`"
    if header := _MISSING_HEADER.search(log):
        return f"it needs the system library that has {header[1]}. Install that on the repair workers"
    if _NOT_ON_OFFER.search(log[-_TAIL_CHARS:]):
        return f"its registry does not offer a package that it needs. {_THROUGH_A_PROXY}"
    if path := _READ_ONLY.search(log):
        return f"it writes to {path[1]}, which is read-only in the sandbox. Set `install_command` to do without that"
    if _NO_TESTS.search(log):
        return "it finds no tests. Set `test_command` to what checks this project"
    if port := _MISSING_SERVICE.search(log):
        return f"it needs a service on port {port[1] or port[2]}. Set `test_command` to tests that run without it"
    return ""
