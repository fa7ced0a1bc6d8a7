"""Every activity, by the task queue that runs it."""

from collections.abc import Callable
from typing import Any

from activities.discovery import reconcile_schedules, select_repositories
from activities.git.checkout import clone
from activities.git.delivery import make_commits, push, recover_patch
from activities.github.acting import merge_pull, request_rebase, rerun_failed, rerun_interrupted
from activities.github.ledger import write_ledger
from activities.github.logs import fetch_logs
from activities.github.pull_status import read_pull_status
from activities.github.pulls import find_own_pull, open_own_pull
from activities.github.reviews import read_remarks
from activities.github.scanning import assign_turns, read_pull, reassess_pulls, scan_repository
from activities.repair.attempt import attempt_fix
from activities.repair.remedies.find import find_remedy
from activities.repair.reproduce import reproduce
from activities.repair.review import review_patch
from activities.repair.verify import verify
from activities.temporal.owner import recall_dry_run, remember_dry_run, reserve_tokens, settle_tokens
from activities.temporal.pause import check_pause
from activities.temporal.reset import was_reset
from regreen.names import Kind

ACTIVITIES: dict[Kind, list[Callable[..., Any]]] = {
    Kind.TRIAGE: [
        check_pause,
        was_reset,
        select_repositories,
        reconcile_schedules,
        reserve_tokens,
        settle_tokens,
        recall_dry_run,
        remember_dry_run,
        scan_repository,
        reassess_pulls,
        assign_turns,
        merge_pull,
        request_rebase,
        rerun_interrupted,
        read_pull,
        write_ledger,
        rerun_failed,
        fetch_logs,
        read_pull_status,
        read_remarks,
        find_own_pull,
        open_own_pull,
    ],
    Kind.REPAIR: [
        clone,
        make_commits,
        push,
        recover_patch,
        reproduce,
        find_remedy,
        verify,
        attempt_fix,
        review_patch,
    ],
}
