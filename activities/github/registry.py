"""The activities that talk to GitHub."""

from collections.abc import Callable
from typing import Any

from activities.github.acting import merge_pull, request_rebase, rerun_failed, rerun_interrupted
from activities.github.glance import glance_at
from activities.github.ledger import write_ledger
from activities.github.logs import fetch_logs
from activities.github.pulls import find_own_pull, open_own_pull
from activities.github.reviews import read_remarks
from activities.github.scanning import read_pull, reassess_pulls, scan_repository

TRIAGE_QUEUE: list[Callable[..., Any]] = [
    scan_repository,
    reassess_pulls,
    merge_pull,
    request_rebase,
    rerun_interrupted,
    read_pull,
    write_ledger,
    rerun_failed,
    fetch_logs,
    glance_at,
    read_remarks,
    find_own_pull,
    open_own_pull,
]
