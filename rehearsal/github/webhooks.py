"""Deliveries, with the keys of GitHub's own that Regreen reads."""

import json
import uuid
from typing import Any

from regreen.fleet.deliveries import signature_of
from rehearsal.github.state import Pull, next_id


def checks_completed(pull: Pull) -> dict[str, Any]:
    """The payload of a `check_suite` event."""
    return {
        "action": "completed",
        "check_suite": {"id": next_id(), "head_branch": pull.branch, "head_sha": pull.head},
        "repository": {"full_name": pull.repo.name, "default_branch": pull.repo.spec.default_branch},
        "sender": {"login": pull.author.login, "id": pull.author.id},
    }


def signed(event: str, payload: dict[str, Any] | bytes, secret: str) -> dict[str, Any]:
    """The `data` and `headers` of a POST."""
    body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    headers = {
        "Content-Type": "application/json",
        "X-GitHub-Event": event,
        "X-GitHub-Delivery": str(uuid.uuid4()),
        "X-Hub-Signature-256": signature_of(body, secret),
    }
    return {"data": body, "headers": headers}
