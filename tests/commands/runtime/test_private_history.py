"""`serve` as it is by default, seen by its operator and by another account of the machine."""

import base64
import json
import os
import re
import subprocess
from pathlib import Path
from urllib.parse import quote

import pytest
import requests

from activities.programs import ensure_temporal
from activities.temporal.key import new_key
from commands.runtime.server import LOOPBACK, free_port
from commands.runtime.ui import workflow_on

NOBODY = 65_534
PASS = "triage/acme/api"


def as_another_account(program, *arguments):
    """Only root can become one. For anyone else it is a process that is not told where the key is."""
    account = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
    with Path(program).open("rb") as file:  # its folder may be closed to that account
        command, environ = [f"/dev/fd/{file.fileno()}", *arguments], {"HOME": "/nonexistent", "USER": "nobody"}
        options = {"pass_fds": [file.fileno()], "env": environ, "cwd": "/", "timeout": 60}
        return subprocess.run(command, capture_output=True, text=True, **options, **account)


def test_another_account_reads_nothing_and_can_only_pause(regreen, inline, embedded, stand_ins, settings, monkeypatch):
    monkeypatch.delenv("REGREEN_HISTORY_KEY")
    regreen.environ |= stand_ins.environ
    pull = stand_ins.github.add("acme/api", pull=[{"labels": ["regreen:hold"]}]).pulls[1]
    port, key = free_port(), embedded / "history.key"
    serving = regreen.start("serve", "--no-sandbox", f"--port={port}", f"--ui-port={free_port()}").says(
        "Worker started"
    )
    assert inline("triage", "acme/api").code == 0
    assert key.stat().st_mode & 0o077 == 0
    assert bool(as_another_account("/bin/cat", str(key)).stdout) == (os.geteuid() != 0)

    def temporal(*arguments):
        return as_another_account(ensure_temporal(settings), *arguments, f"--address={LOOPBACK}:{port}")

    shown = ("workflow", "show", f"--workflow-id={PASS}", "--output=json")
    history = b"".join(map(base64.b64decode, re.findall(r'"data": "(.*)"', temporal(*shown).stdout)))
    assert b"Read and judge the open pull requests" in history
    assert pull.title.encode() not in history

    ui, secret = re.search(r"(http://\S+)/unlock#(\S+)", serving.out.read_text()).groups()
    assert secret not in requests.get(f"{ui}/unlock", timeout=30).text + inline("status", "--json").out
    events = requests.get(f"{ui}/api/v1/namespaces/default/workflows/{quote(PASS, safe='')}/history", timeout=30).json()
    result = events["history"]["events"][-1]["workflowExecutionCompletedEventAttributes"]["result"]
    assert requests.post(f"{ui}/codec/guess/decode", json=result, timeout=30).status_code == 403
    assert requests.post(f"{ui}/codec/{secret}/decode", data="[", timeout=30).status_code == 400
    assert requests.post(f"{ui}/codec/{secret}/encode", json=result, timeout=30).status_code == 400
    [opened] = requests.post(f"{ui}/codec/{secret}/decode", json=result, timeout=30).json()["payloads"]
    assert pull.title in base64.b64decode(opened["data"]).decode()

    pull.labels.clear()
    request = json.dumps({"repo": "acme/api"})
    start = ("workflow", "execute", f"--workflow-id={PASS}", "--type=TriageRepository", "--task-queue=regreen-triage")
    assert "FAILED" in temporal(*start, f"--input={request}").stdout
    assert not pull.merged
    assert inline("watch", "acme/api", "--dry-run").code == 0
    assert temporal("schedule", "toggle", f"--schedule-id={PASS}", "--pause", "--reason=Freeze").returncode == 0
    assert "Freeze" in inline("explain", "acme/api").out

    regreen.environ["REGREEN_HISTORY_KEY"] = new_key().get_secret_value()
    refused = inline("status")
    assert (refused.code, str(key) in refused.err) == (2, True)
    assert inline("pause", "acme").code == 0


@pytest.mark.parametrize(
    ("page", "workflow_id"),
    [
        ("/namespaces/default/workflows/repair%2Facme%2Fapi%2F7/019b/timeline?sort=ascending", "repair/acme/api/7"),
        ("/namespaces/default/schedules/triage%2Facme%2Fapi/edit", PASS),
        ("/namespaces/default/workflows/start-workflow?workflowId=triage%2Facme%2Fapi", PASS),
        ("/namespaces/default/workflows/start-workflow", ""),
        ("/namespaces/default/workflows", ""),
        ("", ""),
    ],
)
def test_the_ui_seals_for_the_workflow_that_it_shows(page, workflow_id):
    assert workflow_on(f"http://{LOOPBACK}:8233{page}") == workflow_id
