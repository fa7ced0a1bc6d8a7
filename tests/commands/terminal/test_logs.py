import json
import logging
from dataclasses import replace

import pytest
import structlog
from temporalio.testing import ActivityEnvironment

from commands.terminal.logs import configure_logging

pytestmark = pytest.mark.usefixtures("own_log")


def lines(capsys):
    return [json.loads(line) for line in capsys.readouterr().err.splitlines()]


def test_secrets_and_control_sequences_leave_every_field(capsys):
    configure_logging("info", lambda: ["swordfish"])
    structlog.get_logger().info("said swordfish\x1b[2J", headers={"key": "swordfish"}, words=["swordfish"], number=3)
    try:
        raise ValueError("ghp_" + "a1" * 18)
    except ValueError:
        logging.getLogger("library").exception("with %s", "swordfish")
    ours, theirs = lines(capsys)
    assert (ours["event"], ours["words"], ours["number"], theirs["event"]) == ("said ***", ["***"], 3, "with ***")
    assert "swordfish" not in ours["headers"]
    assert theirs["exception"].endswith("ValueError: ***")


def test_an_activitys_lines_say_what_they_are_about(capsys):
    configure_logging("info")
    environment = ActivityEnvironment()
    environment.info = replace(environment.info, workflow_id="repair/acme/api/7")
    environment.run(lambda: structlog.get_logger().info("Working"))
    [line] = lines(capsys)
    assert (line["repo"], line["pr"], line["workflow"], line["activity_try"]) == ("acme/api", 7, "repair/acme/api/7", 1)


def test_a_quiet_command_says_what_it_installs_in_plain_words_and_a_worker_in_json(capsys):
    configure_logging("warning")
    structlog.get_logger("activities.github").info("Routine")
    structlog.get_logger("activities.programs").info("Installing")
    assert capsys.readouterr().err == "Installing\n"
    configure_logging("warning", is_worker=True)
    structlog.get_logger("activities.programs").info("Installing")
    assert [line["event"] for line in lines(capsys)] == ["Installing"]
