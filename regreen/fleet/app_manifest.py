"""What Regreen's GitHub App asks for, in the form that GitHub's manifest flow takes."""

from typing import Any

from regreen.fleet.deliveries import EVENTS

_LONGEST_NAME = 34
APP_NEEDS = {
    "contents": ("write", "merge and push"),
    "pull_requests": ("write", "comment, approve and ask for rebases"),
    "checks": ("read", "see check runs"),
    "statuses": ("read", "see commit statuses"),
    "actions": ("write", "see workflow runs, read their logs and re-run them"),
    "workflows": ("write", "merge updates of actions"),
}
_PERMISSIONS = {"metadata": "read"} | {name: level for name, (level, _) in APP_NEEDS.items()}


def app_manifest(owner: str, site: str, *, webhook_url: str = "", is_public: bool = False) -> dict[str, Any]:
    """An App's name is unique on all of GitHub. A private App installs only on the account that owns it."""
    manifest = {
        "name": f"regreen-{owner}"[:_LONGEST_NAME],
        "description": "Merges, rebases and repairs Dependabot and Renovate pull requests.",
        "url": f"{site}/{owner}",
        "public": is_public,
        "default_permissions": _PERMISSIONS,
    }
    if not webhook_url:
        return manifest
    return manifest | {
        "hook_attributes": {"url": webhook_url},
        "default_events": list(EVENTS),
        "default_permissions": _PERMISSIONS | {"issues": "read"},  # the event issue_comment needs it
    }
