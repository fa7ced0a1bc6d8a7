"""Where a package's releases are listed: as the policy says, or else as the worker's package managers do."""

import shutil
from collections.abc import Callable
from datetime import timedelta

from pydantic import TypeAdapter

from activities.locks import locked
from activities.programs import find_program
from activities.releases.cache import Cache
from activities.sandbox import registries
from regreen.settings.policy import Policy
from regreen.settings.worker import Settings

_CARGO_DEFAULT = "https://index.crates.io"
_SHARES = {"gradle": "mvn", "sbt": "mvn"}
_asked = Cache("addresses", TypeAdapter(dict[str, str]))


def registry_of(ecosystem: str) -> str:
    return _SHARES.get(ecosystem, ecosystem)


def configured(policy: Policy) -> dict[str, str]:
    return {name: "" if url == "none" else url for name, _, url in (each.partition("=") for each in policy.registries)}


def address_of(settings: Settings, policy: Policy, ecosystem: str, name: str) -> str:
    """Empty where this worker has no registry for the package."""
    kind = registry_of(ecosystem)
    if kind in (chosen := configured(policy)) or kind not in _QUESTIONS:
        return chosen.get(kind, "")
    key = (kind, registries.fingerprint())
    if (known := _asked.get(settings, key, timedelta(hours=1))) is None:
        with locked(settings.cache_dir / "releases" / f"{kind}.lock"):
            if (known := _asked.get(settings, key, timedelta(hours=1))) is None:
                known = _QUESTIONS[kind](settings)
                _asked.put(settings, key, known)
    return known.get(name.partition("/")[0], known.get("", "")).rstrip("/")


def _node(settings: Settings) -> dict[str, str]:
    """By scope, with the empty one for all other packages."""
    node, npm = (find_program(settings, name) for name in ("node", "npm"))
    default, scopes = registries.npm_registries(node, npm) if node and npm else ("", {})
    return {"": default, **scopes}


def _cargo(_: Settings) -> dict[str, str]:
    return {"": (registries.cargo_mirror() or _CARGO_DEFAULT) if shutil.which("cargo") else ""}


_QUESTIONS: dict[str, Callable[[Settings], dict[str, str]]] = {
    "python": lambda _: {"": "".join(registries.python_indexes()[0])},
    "node": _node,
    "cargo": _cargo,
    "mvn": lambda _: {"": "".join(registries.maven_repositories()[-1:])},
}
