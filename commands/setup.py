"""`setup`: does now the installing that other commands would do on first need."""

import sys
from pathlib import Path

from activities.programs import ensure_sandbox_programs, ensure_temporal
from activities.sandbox.job import why_no_sandbox
from commands.runtime.connection import cluster_config
from commands.runtime.session import Session
from commands.terminal.output import print_json, say, warn, working


def install_programs(config: Path | None, *, as_json: bool) -> None:
    session = Session(config)
    with working("Looking for programs"):
        found = {} if cluster_config(session) else {"temporal": ensure_temporal(session.settings)}
        if sys.platform == "linux":
            found |= dict(ensure_sandbox_programs(session.settings))
        cause = why_no_sandbox(session.settings)
    if cause:
        warn(f"{cause}\nWithout the sandbox, Regreen merges and rebases but repairs nothing.")
    if as_json:
        print_json({"programs": found})
        return
    for name, path in sorted(found.items()):
        say(f"{name:<9}{path}")
