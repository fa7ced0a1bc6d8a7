"""A worker's own settings. They hold credentials, so they never enter a workflow."""

from datetime import timedelta
from pathlib import Path

import platformdirs
from pydantic import Field, SecretStr

from regreen.settings.policy import Duration, Flags, Policy
from regreen.values import Frozen


class Settings(Frozen):
    # GitHub
    github_api_url: str = "https://api.github.com"
    github_token: SecretStr | None = None
    github_app_id: str = ""
    github_app_private_key: SecretStr | None = None
    github_user_token: SecretStr | None = None
    write_interval: Duration = timedelta(seconds=1)
    commit_name: str = "Regreen"
    commit_email: str = "regreen@users.noreply.github.com"

    # Gemini
    gemini_api_key: SecretStr | None = None
    gemini_base_url: str = ""
    vertex: bool = False
    vertex_project: str = ""
    vertex_location: str = "global"
    daily_token_budget: int | None = Field(default=None, ge=0)

    # The sandbox
    concurrency: int = Field(default=2, ge=1)
    sandbox_domains: tuple[str, ...] = ()
    srt_settings: Path | None = None
    command_timeout: Duration = timedelta(minutes=20)
    memory_limit_mb: int = Field(default=4_096, ge=64)
    process_limit: int = Field(default=512, ge=16)

    # This machine
    cache_dir: Path = Field(default_factory=lambda: platformdirs.user_cache_path("regreen"))
    data_dir: Path = Field(default_factory=lambda: platformdirs.user_data_path("regreen"))

    # Policy, weakest layer first
    defaults: Flags = {}
    repos: dict[str, Flags] = {}
    overrides: Flags = {}

    @property
    def has_model(self) -> bool:
        return self.gemini_api_key is not None or self.vertex

    def policy_for(self, repo: str, flags: Flags) -> Policy:
        """The operator's policy, before the repository's own file tightens it."""
        return Policy.model_validate(self.defaults | self.repos.get(repo.lower(), {}) | self.overrides | flags)

    def secrets(self) -> tuple[str, ...]:
        return tuple(value.get_secret_value() for _, value in self if isinstance(value, SecretStr))
