import json
import os
import subprocess
import sys

import pytest

import starter


def test_the_demo_handles_its_seven_pull_requests(settings, tmp_path):
    environ = os.environ | {"REGREEN_CACHE_DIR": str(settings.cache_dir)}
    command = [sys.executable, starter.__file__, "demo", "--json"]
    ran = subprocess.run(command, cwd=tmp_path, env=environ, capture_output=True, text=True)

    assert ran.returncode == 0, ran.stderr
    counts = ("merged", "rebase_requests", "reruns", "pushes", "repairs", "attempts", "model_calls")
    pulls = {f"{pull['repo']}#{pull['number']}": pull for pull in json.loads(ran.stdout)["pulls"]}
    assert {name: {key: pull[key] for key in counts if pull[key]} for name, pull in pulls.items()} == {
        "acme/links#1": {"merged": True},
        "acme/links#2": {"rebase_requests": 1},
        "acme/links#3": {},
        "acme/orders#1": {"pushes": 1, "repairs": 1, "attempts": 1, "model_calls": 3},
        "acme/licences#1": {"repairs": 1, "attempts": 3, "model_calls": 9},
        "acme/stock#1": {"pushes": 1, "repairs": 1},
        "acme/stock#2": {},
    }
    assert "The group fails because of marshmallow." in ran.stderr
    assert "By reuse" in ran.stderr
    assert "min_release_age" in pulls["acme/stock#2"]["reason"]
    assert "waits for your review" in pulls["acme/orders#1"]["reason"]
    assert "A stand-in" in ran.stderr
    assert "Scripted" in ran.stderr


@pytest.mark.slow
def test_without_a_sandbox_the_demo_still_merges_and_rebases_and_says_so(regreen):
    (regreen.folder / "srt.json").write_text('{"bwrapPath": "/bin/false"}')
    regreen.environ |= {"REGREEN_SRT_SETTINGS": "srt.json"}
    ran = regreen("demo", "--json")
    assert ran.code == 0, ran.err
    assert "repairs nothing" in ran.err
    totals = [sum(pull[key] for pull in ran.json["pulls"]) for key in ("merged", "rebase_requests", "repairs")]
    assert totals == [1, 1, 0]
