"""A worker's own settings. They hold credentials, so they never enter a workflow."""

import re
from datetime import timedelta
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, SecretStr

from regreen.settings.layers import Layer, merged, tables_for
from regreen.settings.policy import Duration, Flags, Policy, parse_flags
from regreen.values import Frozen, UserError


def _base_url(url: str) -> str:
    if not re.fullmatch(r"(?i:https?)://[^\s/@?#]+(/[^\s?#]*)?", url):
        raise ValueError("must be an address that starts with https:// and holds no password")
    return url.rstrip("/")


def _token(secret: SecretStr) -> SecretStr:
    # An HTTP client that refuses a header quotes it in its error.
    if not re.fullmatch(r"[!#-&(-~]+", secret.get_secret_value()):
        raise ValueError("must be the bare token, without spaces, quotes or line breaks")
    return secret


def _pem(secret: SecretStr) -> SecretStr:
    """A key that was squeezed into one line has `\\n` written out."""
    key = secret.get_secret_value().replace("\\n", "\n").replace("\r", "")
    if "PRIVATE KEY-----" not in key:
        raise ValueError("must be the text of the App's .pem file; for its path, use GITHUB_APP_PRIVATE_KEY_FILE")
    return SecretStr(key)


HOW_TO_MAKE_A_KEY = 'make one with: echo "$(date +%s)-$(openssl rand -hex 32)"'


def _history_key(secret: SecretStr) -> SecretStr:
    key = secret.get_secret_value().strip().lower()
    if not re.fullmatch(r"[0-9]{10}(\.[0-9]+)?-[0-9a-f]{64}", key):
        raise ValueError(f"must be a whole history key; {HOW_TO_MAKE_A_KEY}")
    return SecretStr(key)


def _notify_address(secret: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*://\S*", secret.get_secret_value()):
        raise ValueError(
            "must be an apprise address, such as slack://A/B/C. Put commas between several, and %2C in one"
        )
    return secret


Token = Annotated[SecretStr, AfterValidator(_token)]


class Settings(Frozen):
    # GitHub
    github_api_url: Annotated[str, AfterValidator(_base_url)] = "https://api.github.com"
    github_token: Token | None = None
    github_app_id: str = Field(default="", coerce_numbers_to_str=True)
    github_app_private_key: Annotated[SecretStr, AfterValidator(_pem)] | None = None
    github_app_private_key_file: Path | None = None
    github_user_token: Token | None = None
    github_webhook_secret: SecretStr | None = Field(default=None, min_length=1)
    write_interval: Duration = timedelta(seconds=1)
    commit_name: str = ""
    commit_email: str = ""

    # Gemini
    gemini_api_key: Token | None = None
    gemini_base_url: Annotated[str, AfterValidator(lambda url: url and _base_url(url))] = ""
    vertex: bool = False
    vertex_project: str = ""
    vertex_location: str = "global"
    vertex_credentials_file: Path | None = None
    daily_token_budget: int | None = Field(default=None, ge=0)

    # The sandbox
    concurrency: int = Field(default=2, ge=1)
    sandbox_domains: tuple[str, ...] = ()
    conda_channel: str = "conda-forge"
    srt_settings: Path | None = None
    command_timeout: Duration = Field(default=timedelta(minutes=20), gt=timedelta(0))
    memory_limit_mb: int = Field(default=4_096, ge=64)
    process_limit: int = Field(default=512, ge=16)

    # Alerts
    notify: tuple[Annotated[SecretStr, AfterValidator(_notify_address)], ...] = Field(default=(), max_length=20)

    # This machine
    cache_dir: Path
    data_dir: Path
    log_level: Literal["debug", "info", "warning", "error"] | None = None
    history_key: Annotated[SecretStr, AfterValidator(_history_key)] | None = None
    temporal_ui_url: Annotated[str, AfterValidator(lambda url: url and _base_url(url))] = ""

    # Policy, weakest layer first
    defaults: Flags = {}
    repos: dict[str, Flags] = {}
    overrides: Flags = {}
    repo_errors: dict[str, str] = {}  # what is wrong with a repository's table
    file_name: str = "regreen.toml"
    override_sources: dict[str, str] = {}  # by setting

    @property
    def has_model(self) -> bool:
        return self.gemini_api_key is not None or self.vertex

    def layers_for(self, repo: str, former_names: tuple[str, ...] = ()) -> list[Layer]:
        """Weakest first."""
        tables = tables_for(self.repos.keys() | self.repo_errors.keys(), (*former_names, repo.strip().lower()))
        for table in self.repo_errors.keys() & tables:
            raise UserError(self.repo_errors[table])
        return [
            Layer(source=self.file_name, values=self.defaults),
            *(Layer(source=f'{self.file_name}, [repos."{table}"]', values=self.repos[table]) for table in tables),
            *(
                Layer(source=self.override_sources.get(name, "the environment"), values={name: value})
                for name, value in self.overrides.items()
            ),
        ]

    def policy_for(self, repo: str, flags: Flags) -> Policy:
        """By settings and flags alone. Whatever acts on GitHub asks `mode_of`, which knows every source."""
        return Policy.model_validate(merged(self.layers_for(repo)) | parse_flags(flags))

    def overridden(self, flags: Flags, sources: dict[str, str]) -> "Settings":
        return self.but(overrides=self.overrides | flags, override_sources=self.override_sources | sources)

    def allows_repairs(self, flags: Flags) -> bool:
        """Whether the policy of any repository has the sandbox on."""
        tables = ({}, *self.repos.values())
        return any((self.defaults | table | self.overrides | flags).get("sandbox", True) for table in tables)

    def secrets(self) -> tuple[str, ...]:
        values = (*(value for _, value in self), *self.notify)
        return tuple(value.get_secret_value() for value in values if isinstance(value, SecretStr))


_ABOUT_POLICY = {"defaults", "repos", "overrides", "repo_errors", "file_name", "override_sources"}
WORKER_FIELDS = tuple(name for name in Settings.model_fields if name not in _ABOUT_POLICY)
SECRET_FIELDS = (
    "history_key",
    "notify",
    "github_token",
    "github_app_private_key",
    "github_user_token",
    "github_webhook_secret",
    "gemini_api_key",
)
