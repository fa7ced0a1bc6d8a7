"""What GitHub says of releases: its global advisories, and the Releases of actions."""

import hashlib
import re
from collections import defaultdict
from typing import Any
from urllib.parse import urlencode

from regreen.packages.interface import package_key
from regreen.releases.advisories import GITHUB_ECOSYSTEMS
from rehearsal.github.catalogue import SHARED, Catalogue, in_full
from rehearsal.github.shapes import user
from rehearsal.github.state import Actor, now, stamp
from rehearsal.http_server import REST_ROOT, HttpReply, HttpRequest, Refusal
from rehearsal.scenario import ReleaseSpec

SCOPED = "/scopes"  # followed by a scope of the catalogue, and then by GitHub's own path
_PATH = re.compile(rf"{REST_ROOT}(?:{SCOPED}/(?P<scope>\w+))?/(?:advisories|repos/(?P<action>[^/]+/[^/]+)/releases)")
_STATES = {"reviewed": "vulnerable", "malware": "malware", "unreviewed": ""}
_LONGEST_ADDRESS = 8_000


def answer_about_releases(catalogue: Catalogue, request: HttpRequest) -> HttpReply | None:
    """None for any other request."""
    if request.verb != "GET" or not (found := _PATH.fullmatch(request.path)):
        return None
    scope, site, query = found["scope"] or SHARED, catalogue.github.site, request.query
    if found["action"]:
        releases = catalogue.releases(scope, found["action"])
        items = [_release(site, each) for each in releases if each.state not in ("withdrawn", "undated")]
    else:
        items = _advisories(site, catalogue.listed(scope), query)
    start, size = int(query.get("after", 0)), min(int(query.get("per_page", 30)), 100)
    following = f'<{site}{request.path}?{urlencode(query | {"after": start + size})}>; rel="next"'
    return HttpReply(200, items[start : start + size], {"Link": following} if items[start + size :] else {})


def _advisories(site: str, releases: list[ReleaseSpec], query: dict[str, str]) -> list[dict[str, Any]]:
    """One for each package and kind. A scenario names no ecosystem, so a package is in whichever is asked about."""
    kind, ecosystem = query.get("type", "reviewed"), query.get("ecosystem", "other")
    if len(urlencode(query)) > _LONGEST_ADDRESS:
        raise Refusal(414, "Request-URI Too Large")
    if kind not in _STATES or ecosystem not in (*GITHUB_ECOSYSTEMS.values(), "other"):
        raise Refusal(422, "Invalid request. A parameter is not one of the possible values.")
    asked = {_named(*each.rsplit("@", 1)) for each in query.get("affects", "").split(",") if "@" in each[1:]}
    by_name = defaultdict(list)
    for release in releases:
        if release.state == _STATES[kind]:
            by_name[release.name].append(release.version.removeprefix("v"))
    return [
        _advisory(site, kind, ecosystem, name, versions)
        for name, versions in by_name.items()
        if not asked or any(_named(name, version) in asked for version in versions)
    ]


def _named(name: str, version: str) -> tuple[str, str]:
    return package_key(name), in_full(version)


def _advisory(site: str, kind: str, ecosystem: str, name: str, versions: list[str]) -> dict[str, Any]:
    digest = hashlib.sha256(f"{kind} {name}".encode()).digest()
    letters = "".join("23456789cfghjmpqrvwx"[byte % 20] for byte in digest[:12])
    id_, time = f"GHSA-{letters[:4]}-{letters[4:8]}-{letters[8:]}", stamp(now())
    unset = "cve_id repository_advisory_url description source_code_location identifiers references"
    unset += " github_reviewed_at nvd_published_at withdrawn_at cvss cwes credits"
    affected = {"package": {"ecosystem": ecosystem, "name": name}, "first_patched_version": None}
    return dict.fromkeys(unset.split()) | {
        "ghsa_id": id_,
        "url": f"{site}{REST_ROOT}/advisories/{id_}",
        "html_url": f"{site}/advisories/{id_}",
        "summary": f"A problem in {name}",
        "type": kind,
        "severity": "high",
        "published_at": time,
        "updated_at": time,
        "vulnerabilities": [
            affected | {"vulnerable_version_range": f"= {version}", "vulnerable_functions": []} for version in versions
        ],
    }


def _release(site: str, release: ReleaseSpec) -> dict[str, Any]:
    url, time = f"{site}{REST_ROOT}/repos/{release.name}/releases/1", stamp(now() - release.age)
    return dict.fromkeys(("url", "html_url", "assets_url", "upload_url", "tarball_url", "zipball_url"), url) | {
        "id": 1,
        "node_id": "RE_1",
        "tag_name": f"v{in_full(release.version)}",
        "target_commitish": "main",
        "name": None,
        "draft": False,
        "prerelease": False,
        "immutable": True,
        "created_at": time,
        "published_at": time,
        "author": user(site, Actor("sam")),
        "assets": [],
    }
