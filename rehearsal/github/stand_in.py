"""The stand-in as a whole: the simulator, served over HTTP on loopback, at the paths of a GitHub Enterprise Server."""

import tempfile
from pathlib import Path
from typing import Any, Self

from regreen.settings.worker import Settings
from rehearsal.cases import build_case
from rehearsal.github import git_http, seeding
from rehearsal.github.advisories import answer_about_releases
from rehearsal.github.app_registration import AppRegistration
from rehearsal.github.catalogue import Catalogue
from rehearsal.github.faults import Faults
from rehearsal.github.graphql_api import answer_graphql
from rehearsal.github.rest_api import routes
from rehearsal.github.simulator import GitHubSimulator
from rehearsal.github.state import Repository, next_id
from rehearsal.github.store import Store
from rehearsal.http_server import REST_ROOT, HttpReply, HttpRequest, Refusal, Server, refusal
from rehearsal.scenario import RepoSpec


class GitHubStandIn(GitHubSimulator):
    """`settings` are for the sandbox in which its CI runs."""

    def __init__(self, settings: Settings) -> None:
        self._server = Server(self._answer)
        super().__init__(self._server.url, settings)
        self.api_url = self.site + REST_ROOT
        self.faults = Faults()
        self.catalogue = Catalogue(self)
        self.registration = AppRegistration(self.site, self.access)
        self.requests: list[str] = []  # to REST and GraphQL, as `HttpRequest.line`
        self._folder = tempfile.TemporaryDirectory(prefix="regreen-github-")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.faults.clear()
        self._server.stop()
        self.log_host.stop()
        self.actions.stop()
        self._folder.cleanup()

    def add(self, name: str, **keys: Any) -> Repository:
        """Takes the keys of a scenario's `[[repo]]` table."""
        return self.add_scenario(RepoSpec(name=name, **keys))

    def add_scenario(self, spec: RepoSpec) -> Repository:
        with self.lock:
            return seeding.populate(self, self._new_repository(spec))

    def add_folder(self, name: str, folder: Path, **keys: Any) -> Repository:
        """Serves a git repository, with a pull request for each branch but `main`, and really runs its CI."""
        with self.lock:
            spec = RepoSpec.model_validate({"name": name, "ci": "run"} | keys)
            return seeding.import_folder(self, self._new_repository(spec), folder)

    def add_case(self, name: str, case_id: str, **keys: Any) -> Repository:
        """Serves one of `rehearsal.cases`, whose update is pull request 1."""
        folder = Path(self._folder.name, f"case-{next_id()}")
        build_case(case_id, folder)
        return self.add_folder(name, folder, **keys)

    def _new_repository(self, spec: RepoSpec) -> Repository:
        store = Store(Path(self._folder.name, f"{next_id()}.git"), spec.default_branch)
        repo = self.repos[spec.name.lower()] = Repository(spec.name, self.site, spec, store)
        return repo

    def _answer(self, request: HttpRequest) -> HttpReply:
        is_api = request.is_graphql or request.path.startswith(REST_ROOT)
        if is_api:
            self.requests.append(request.line)
        if self.registration.serves(request):
            return self.faults.apply(request, lambda: self.registration.answer(request))
        return self.faults.apply(request, lambda: self._answer_api(request) if is_api else self._answer_git(request))

    def _answer_api(self, request: HttpRequest) -> HttpReply:
        resource, quota = "graphql" if request.is_graphql else "core", {}
        with self.lock:
            try:
                credential = self.access.identify(request)
                quota = self.access.spend(credential.account, resource)
                answer = answer_graphql if request.is_graphql else routes.answer
                reply = answer_about_releases(self.catalogue, request) or answer(self, request, credential)
            except Refusal as refused:
                reply = refusal(refused.status, refused.message)
        reply.headers |= {f"x-ratelimit-{name}": str(value) for name, value in quota.items()}
        return reply

    def _answer_git(self, request: HttpRequest) -> HttpReply:
        with self.lock:
            try:
                return git_http.answer_git(self, request, self.access.identify(request))
            except Refusal as refused:
                return HttpReply(refused.status, refused.message.encode(), {"WWW-Authenticate": 'Basic realm="GitHub"'})
