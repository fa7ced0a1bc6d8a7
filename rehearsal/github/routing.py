"""How a REST request finds its handler. Paths are written as in GitHub's OpenAPI description."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

from rehearsal.github.access import Credential
from rehearsal.github.simulator import GitHubSimulator
from rehearsal.github.state import Pull, Repository
from rehearsal.http_server import REST_ROOT, HttpReply, HttpRequest, Refusal, refusal

REPO = "/repos/{owner}/{repo}"
_T = TypeVar("_T")


@dataclass
class RestCall:
    github: GitHubSimulator
    request: HttpRequest
    credential: Credential
    names: dict[str, str]  # what the path's placeholders matched

    @property
    def repo(self) -> Repository:
        return found(self.github.find(f"{self.names['owner']}/{self.names['repo']}"))

    @property
    def pull(self) -> Pull:
        return found(self.repo.pulls.get(int(self.names.get("pull_number") or self.names["issue_number"])))

    def field(self, name: str) -> Any:
        if not self.request.json.get(name):
            raise Refusal(422, f'Invalid request.\n\n"{name}" wasn\'t supplied.')
        return self.request.json[name]

    def page(self, items: Sequence[_T], shape: Callable[[_T], Any]) -> HttpReply:
        query = self.request.query
        size, number = min(int(query.get("per_page", 30)), 100), int(query.get("page", 1))
        following = f"{self.github.site}{self.request.path}?{urlencode(query | {'page': number + 1})}"
        headers = {"Link": f'<{following}>; rel="next"'} if number * size < len(items) else {}
        return HttpReply(200, [shape(item) for item in items[(number - 1) * size : number * size]], headers)


Handler = Callable[[RestCall], HttpReply]


@dataclass(frozen=True)
class Route:
    verb: str
    path: str
    needs: str  # a permission on the repository, or `app` for the App's own JWT
    handler: Handler

    def match(self, request: HttpRequest) -> dict[str, str] | None:
        pattern = re.sub(r"\{(\w+)\}", _placeholder, self.path)
        matched = re.fullmatch(REST_ROOT + pattern, request.path) if request.verb == self.verb else None
        return matched.groupdict() if matched else None


def _placeholder(found: re.Match[str]) -> str:
    name = found[1]
    value = r"\d+" if name.endswith(("_id", "_number")) else ".+" if name in ("basehead", "ref") else "[^/]+"
    return f"(?P<{name}>{value})"


class Routes(list[Route]):
    def add(self, verb: str, path: str, needs: str = "") -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self.append(Route(verb, path, needs, handler))
            return handler

        return register

    def answer(self, github: GitHubSimulator, request: HttpRequest, credential: Credential) -> HttpReply:
        request = _by_name(github, request)
        for route in self:
            if (names := route.match(request)) is not None:
                return _serve(route, RestCall(github, request, credential, names))
        raise Refusal(404, "Not Found (the stand-in does not serve this endpoint)")


def found(thing: _T | None) -> _T:
    if thing is None:
        raise Refusal(404, "Not Found")
    return thing


def _by_name(github: GitHubSimulator, request: HttpRequest) -> HttpRequest:
    """A renamed repository is redirected to an address that holds its id."""
    by_id = re.match(rf"{REST_ROOT}/repositories/(\d+)(.*)", request.path)
    if not by_id:
        return request
    repo = found(next((repo for repo in github.repos.values() if repo.id == int(by_id[1])), None))
    return replace(request, path=f"{REST_ROOT}/repos/{repo.name}{by_id[2]}")


def _serve(route: Route, call: RestCall) -> HttpReply:
    if call.credential.is_app_jwt != (route.needs == "app"):
        raise Refusal(401, "Bad credentials")
    if "repo" in call.names:
        if call.repo.name.lower() != f"{call.names['owner']}/{call.names['repo']}".lower():
            return _redirect(call)
        if route.verb != "GET" and call.repo.spec.archived:
            raise Refusal(403, "Repository was archived so is read-only.")
        if not call.credential.may(call.repo, route.needs):
            needed = {"X-Accepted-GitHub-Permissions": route.needs.replace(":", "=")}
            return refusal(403, call.credential.refusal().message, **needed)
    return route.handler(call)


def _redirect(call: RestCall) -> HttpReply:
    request = call.request
    rest = request.path.removeprefix(f"{REST_ROOT}/repos/{call.names['owner']}/{call.names['repo']}")
    query = f"?{urlencode(request.query)}" if request.query else ""
    url = f"{call.github.site}{REST_ROOT}/repositories/{call.repo.id}{quote(rest)}{query}"
    return HttpReply(
        301 if request.verb == "GET" else 307, {"message": "Moved Permanently", "url": url}, {"Location": url}
    )
