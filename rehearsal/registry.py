"""A stand-in for the lists of releases of the Python, npm, Cargo and Maven registries. It serves no packages."""

import json
import secrets
from collections.abc import Callable
from contextlib import suppress
from email.utils import format_datetime
from typing import Self

from activities.releases.registries import Unanswered, list_releases
from regreen.settings.policy import Policy
from regreen.settings.worker import Settings
from rehearsal.github.catalogue import SHARED, Catalogue, in_full
from rehearsal.github.state import now, stamp
from rehearsal.http_server import HttpReply, HttpRequest, Server
from rehearsal.scenario import ReleaseSpec

_SIMPLE_JSON = "application/vnd.pypi.simple.v1+json"


class RegistryStandIn:
    def __init__(self, catalogue: Catalogue, machine: Settings) -> None:
        self.catalogue = catalogue
        self.requests: list[str] = []  # `python requests`
        self.fails_with = 0  # a status, for an outage
        self._machine = machine
        self._server = Server(self._answer)
        # Answers are cached by address, and an earlier rehearsal may have had this port.
        self._root = f"{self._server.url}/{secrets.token_hex(4)}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._server.stop()

    def addresses(self, scope: str = SHARED) -> list[str]:
        """For the setting `registries`."""
        return [f"{ecosystem}={self._root}/{scope}/{ecosystem}" for ecosystem in _PAGES]

    def _answer(self, request: HttpRequest) -> HttpReply:
        _, scope, ecosystem, *parts = request.path.strip("/").split("/")
        names = {"cargo": parts[-1], "mvn": f"{'.'.join(parts[:-3])}:{''.join(parts[-3:-2])}"}
        name = names.get(ecosystem, "/".join(parts))
        self.requests.append(f"{ecosystem} {name}")
        if self.fails_with:
            return HttpReply(self.fails_with, b"The registry is in trouble.")
        releases = self.catalogue.releases(scope, name) or self._installable(scope, ecosystem, name)
        return _PAGES[ecosystem](request, releases) if releases else HttpReply(404, b"Not Found")

    def _installable(self, scope: str, ecosystem: str, name: str) -> list[ReleaseSpec]:
        """A fix may choose any version that the real registry has, where a project is really installed."""
        with suppress(Unanswered):
            if ecosystem in ("python", "node") and any(repo.spec.ci == "run" for repo in self.catalogue.repos(scope)):
                found = list_releases(self._machine, Policy(), ecosystem, name)
                return [ReleaseSpec(name=name, version=each.version) for each in (found.releases if found else ())]
        return []


def _dated(field: str, release: ReleaseSpec) -> dict[str, str | None]:
    return {} if release.state == "undated" else {field: stamp(now() - release.age)}


def _simple_index(request: HttpRequest, releases: list[ReleaseSpec]) -> HttpReply:
    if _SIMPLE_JSON not in request.headers.get("accept", ""):
        return HttpReply(200, b"<!DOCTYPE html><html></html>", {"Content-Type": "text/html"})
    files = [
        {"filename": f"{each.name}-{each.version}.tar.gz", "yanked": each.state == "withdrawn"}
        | _dated("upload-time", each)
        for each in releases
    ]
    page = {"meta": {"api-version": "1.1"}, "versions": [each.version for each in releases], "files": files}
    return HttpReply(200, page, {"Content-Type": _SIMPLE_JSON})


def _packument(request: HttpRequest, releases: list[ReleaseSpec]) -> HttpReply:
    versions = {in_full(each.version): {"name": each.name} for each in releases if each.state != "withdrawn"}
    times = {key: time for each in releases for key, time in _dated(in_full(each.version), each).items()}
    is_abbreviated = "vnd.npm.install-v1" in request.headers.get("accept", "")
    return HttpReply(200, {"versions": versions} | ({} if is_abbreviated else {"time": times}))


def _sparse_index(_: HttpRequest, releases: list[ReleaseSpec]) -> HttpReply:
    rows = (
        {"name": each.name, "vers": in_full(each.version), "yanked": each.state == "withdrawn"}
        | _dated("pubtime", each)
        for each in releases
    )
    return HttpReply(200, "".join(f"{json.dumps(row)}\n" for row in rows).encode())


def _pom(request: HttpRequest, releases: list[ReleaseSpec]) -> HttpReply:
    release = next((each for each in releases if each.version == request.path.split("/")[-2]), None)
    if release is None or release.state == "withdrawn":
        return HttpReply(404, b"Not Found")
    dated = {} if release.state == "undated" else {"Last-Modified": format_datetime(now() - release.age, usegmt=True)}
    return HttpReply(200, b"<project/>", dated)


_PAGES: dict[str, Callable[[HttpRequest, list[ReleaseSpec]], HttpReply]] = {
    "python": _simple_index,
    "node": _packument,
    "cargo": _sparse_index,
    "mvn": _pom,
}
