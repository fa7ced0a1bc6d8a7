"""All the stand-ins, and the settings that point Regreen at them.

with open_stand_ins(settings) as stand_ins:
    repo = stand_ins.github.add("acme/api", pull=[{}, {"mergeable": "CONFLICTING"}])
    ...  # run a worker with stand_ins.settings, or a process with stand_ins.environ
    assert repo.pulls[1].merged
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import reduce
from operator import add

from pydantic import SecretStr

from activities.settings.environment import PREFIX
from activities.settings.loading import LocalSettings
from regreen.settings.policy import Flags, Policy, parse_flags
from regreen.settings.worker import WORKER_FIELDS, Settings
from rehearsal.gemini import GeminiStandIn
from rehearsal.github.access import APP_ID, app_private_key
from rehearsal.github.advisories import SCOPED
from rehearsal.github.stand_in import GitHubStandIn
from rehearsal.github.state import Pull, Repository
from rehearsal.registry import RegistryStandIn
from rehearsal.replies import finish, write
from rehearsal.scenario import Auth, RepoSpec, Scenario

# The given settings that still apply. No credential, address or policy is among them.
_OF_THIS_MACHINE = (
    "cache_dir",
    "data_dir",
    "concurrency",
    "sandbox_domains",
    "conda_channel",
    "srt_settings",
    "command_timeout",
    "memory_limit_mb",
    "process_limit",
)
# The stand-in's CI answers in seconds, so a repair need not look only once a minute.
_QUICK = {"poll_interval": "0.3s"}


@dataclass
class StandIns:
    github: GitHubStandIn
    gemini: GeminiStandIn
    registry: RegistryStandIn
    settings: Settings

    def set_up(self, scenario: Scenario) -> None:
        policies = {
            spec.name.lower(): spec.policy | _without_long_waits(spec) | self._sources(self.github.add_scenario(spec))
            for spec in scenario.repo
        }
        self.settings = self.settings.but(repos=policies)
        for spec in scenario.repo:
            for number, pull in enumerate(spec.pull, start=1):
                if pull.fix:
                    self._script_fix(self.github.pull(spec.name, number), pull.fix)

    def _script_fix(self, pull: Pull, fix: dict[str, str]) -> None:
        """For every head that the pull request comes to have."""
        turn = reduce(add, [*(write(path, text) for path, text in fix.items()), finish()])
        self.gemini.script_when(
            lambda call: any(call.is_about(pull.repo.name, head[:12]) for head in list(pull.heads)), attempts=[[turn]]
        )

    def _sources(self, repo: Repository) -> Flags:
        """What a repository's `releases` say holds for it alone."""
        if not any(pull.releases for pull in repo.spec.pull):
            return {"registries": self.registry.addresses()}
        scope = self.github.catalogue.set_apart(repo)
        return {"registries": [*self.registry.addresses(scope), f"github={self.github.api_url}{SCOPED}/{scope}"]}

    def set_policy(self, **policy: object) -> None:
        """For every repository. A worker that reads `stand_ins.settings` anew follows at once."""
        self.settings = self.settings.but(defaults=self.settings.defaults | parse_flags(policy))

    @property
    def environ(self) -> dict[str, str]:
        """`settings` as variables, for a process of its own."""
        plain = LocalSettings()
        changed = {
            name: value for name, value in self.settings if name in WORKER_FIELDS and value != getattr(plain, name)
        }
        policy = dict(Policy.model_validate(self.settings.defaults))
        values = changed | {name: policy[name] for name in self.settings.defaults}
        return {PREFIX + name.upper(): _as_variable(value) for name, value in values.items()}


def _without_long_waits(spec: RepoSpec) -> Flags:
    """A scan waits for its repairs, and in a scenario no reviewer will come and no pending check will end."""
    return parse_flags(_QUICK | {"review_wait": "0", "ci_timeout": "10s" if spec.ci == "pending" else None})


def _as_variable(value: object) -> str:
    if isinstance(value, SecretStr):
        return value.get_secret_value()
    if isinstance(value, timedelta):
        return f"{value.total_seconds():f}s"
    return json.dumps(value) if isinstance(value, tuple) else str(value)


@contextmanager
def open_stand_ins(machine: Settings, auth: Auth = "token") -> Iterator[StandIns]:
    local = LocalSettings().but(**{name: getattr(machine, name) for name in _OF_THIS_MACHINE})
    with (
        GitHubStandIn(local) as github,
        GeminiStandIn() as gemini,
        RegistryStandIn(github.catalogue, local) as registry,
    ):
        settings = local.but(
            github_api_url=github.api_url,
            gemini_base_url=gemini.url,
            gemini_api_key=SecretStr(gemini.key),
            write_interval=timedelta(0),
            defaults=parse_flags(_QUICK | {"registries": registry.addresses()}),
            **_credentials(github, auth),
        )
        yield StandIns(github, gemini, registry, settings)


def _credentials(github: GitHubStandIn, auth: Auth) -> dict[str, object]:
    token = SecretStr(github.access.token)
    if auth == "token":
        return {"github_token": token}
    app = {"github_app_id": str(APP_ID), "github_app_private_key": SecretStr(app_private_key())}
    return {**app, "github_user_token": token if auth == "app_and_user" else None}
