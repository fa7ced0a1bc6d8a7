"""`serve`, and the server that commands start for themselves."""

import json
import os
import signal
import socket
from pathlib import Path

import requests

from commands.runtime.server import LOOPBACK, free_port


def servers(folder):
    """The ids of the processes that were given this folder's database."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            words = (process / "cmdline").read_text().split("\0")
        except OSError:
            continue
        if f"--db-filename={folder}/temporal.db" in words and words[1] == "server":
            found.append(int(process.name))
    return found


def test_serve_is_shared_outlasts_a_crash_and_leaves_no_server(regreen, inline, embedded, eventually):
    with socket.create_server((LOOPBACK, 0)) as other_server:
        taken = other_server.getsockname()[1]
        serving = regreen.start("serve", "--no-sandbox", f"--port={taken}", f"--ui-port={free_port()}")
        serving.says("Worker started")
        assert json.loads((embedded / "ports.json").read_text())["service"] != taken
    assert inline("pause", "acme/api", "--reason", "Freeze").code == 2  # it holds, though nothing is watched
    seen = eventually(lambda: (status := inline("status", "--json").json)["needs_person"] and status)
    assert seen["workers"] == {"triage": 1, "repair": 0}
    assert seen["ui_url"] in serving.out.read_text()
    assert requests.get(seen["ui_url"], timeout=30).ok
    assert len(servers(embedded)) == 1
    assert embedded.stat().st_mode & 0o077 == 0

    serving.ends(signal.SIGKILL)
    eventually(lambda: not servers(embedded))

    [pause] = regreen("status", "--json").json["needs_person"]
    assert (pause["subject"], pause["reason"]) == ("acme/api", "Freeze")
    eventually(lambda: not servers(embedded))


def test_serve_ends_with_a_reason_when_its_server_dies(regreen, embedded):
    serving = regreen.start("serve", "--no-sandbox", f"--port={free_port()}", f"--ui-port={free_port()}")
    serving.says("Worker started")
    [server] = servers(embedded)
    os.kill(server, signal.SIGKILL)
    ran = serving.ends()
    assert ran.code == 1
    assert "Its database is intact" in ran.err


def test_a_damaged_database_is_named(inline, embedded):
    embedded.mkdir(parents=True)
    (embedded / "temporal.db").write_text("This is no database. " * 100)
    ran = inline("status")
    assert ran.code == 2
    assert str(embedded) in ran.err
