"""Keeps deploy/ in step with the command line, the settings and the permissions that the code needs."""

import asyncio
import json
import re
import subprocess
import tomllib
from pathlib import Path
from unittest.mock import ANY

import pytest
import typer.main
import yaml
from dotenv import dotenv_values
from hatchling.builders.wheel import WheelBuilder
from temporalio.client import Client

from activities.programs import ensure_temporal
from activities.settings.environment import USUAL_NAMES
from activities.settings.loading import load_settings
from activities.temporal.attributes import are_registered
from commands.app import app
from regreen.fleet.app_manifest import app_manifest
from regreen.names import Kind
from regreen.settings.policy import parse_duration
from regreen.version import VERSION

DEPLOY = Path(__file__).parents[2] / "deploy"


def read(name):
    return yaml.safe_load((DEPLOY / name).read_text())


def service(name):
    return read("compose.yaml")["services"][name]


def pod(kind):
    return read(f"kubernetes/{kind}.yaml")["spec"]["template"]["spec"]


def options_of(arguments):
    """As the real command line parses them."""
    name, *options = arguments
    return typer.main.get_command(app).commands[name].make_context(name, options).params


def megabytes(size):
    number, unit = re.fullmatch(r"(\d+)([mg])i?", size.lower()).groups()
    return int(number) << (10 if unit == "g" else 0)


@pytest.mark.parametrize("kind", Kind)
def test_a_container_serves_its_queue_is_probed_where_it_listens_and_has_time_to_drain(kind):
    worker = service(kind)
    options = options_of(worker["command"])
    assert options["kind"] == kind
    assert f":{options['health_address']}/readyz" in worker["healthcheck"]["test"][-1]
    assert parse_duration(options["drain"]) < parse_duration(worker["stop_grace_period"])


@pytest.mark.parametrize("kind", Kind)
def test_a_pod_serves_its_queue_is_probed_where_it_listens_and_has_time_to_drain(kind):
    [worker] = pod(kind)["containers"]
    options = options_of(worker["args"])
    ports = {port["name"]: f"0.0.0.0:{port['containerPort']}" for port in worker["ports"]}
    assert options["kind"] == kind
    assert ports == {"health": options["health_address"], "metrics": options["metrics_address"]}
    assert [worker[probe]["httpGet"]["path"] for probe in ("livenessProbe", "readinessProbe")] == ["/livez", "/readyz"]
    assert parse_duration(options["drain"]).total_seconds() < pod(kind)["terminationGracePeriodSeconds"]


def test_the_settings_load_and_the_repairs_fit_in_memory():
    literals = read("kubernetes/kustomization.yaml")["configMapGenerator"][1]["literals"]
    for environ in (service("repair")["environment"], dict(literal.split("=") for literal in literals)):
        given = {name: value for name, value in environ.items() if "${" not in value}
        settings = load_settings(None, given, DEPLOY / "regreen.toml")
    limits = (service("repair")["mem_limit"], pod("repair")["containers"][0]["resources"]["limits"]["memory"])
    assert settings.concurrency * settings.memory_limit_mb + 400 < min(map(megabytes, limits))


def test_the_example_names_what_compose_reads_and_regreen_knows():
    asked = set(re.findall(r"(?<!\$)\$\{(\w+)", (DEPLOY / "compose.yaml").read_text()))
    assert asked == dotenv_values(DEPLOY / ".env.example").keys()
    assert asked - {name for names in USUAL_NAMES.values() for name in names} == {"POSTGRES_PASSWORD"}


@pytest.mark.parametrize("kind", Kind)
def test_no_worker_starts_without_a_history_key(kind):
    [name] = USUAL_NAMES["history_key"]
    assert service(kind)["environment"][name].startswith(f"${{{name}:?")
    required = {"name": name, "valueFrom": {"secretKeyRef": {"name": "regreen", "key": name}}}
    assert required in pod(kind)["containers"][0]["env"]


def test_nothing_runs_as_root_keeps_a_capability_or_listens_beyond_loopback():
    [user] = re.findall(r"^USER (\d+)", (DEPLOY / "Dockerfile").read_text(), re.MULTILINE)
    for kind in Kind:
        assert pod(kind)["securityContext"]["runAsUser"] == int(user) != 0
        assert pod(kind)["containers"][0]["securityContext"]["capabilities"] == {"drop": service(kind)["cap_drop"]}
        assert service(kind)["cap_drop"] == ["ALL"]
    published = [port for each in read("compose.yaml")["services"].values() for port in each.get("ports", ())]
    assert {port.partition(":")[0] for port in published} == {"127.0.0.1"}


def test_the_image_is_built_from_all_of_the_wheel_and_has_this_version():
    project = tomllib.loads((DEPLOY.parent / "pyproject.toml").read_text())
    admitted = re.findall(r"^!(.+)", (DEPLOY / "Dockerfile.dockerignore").read_text(), re.MULTILINE)
    assert set(project["tool"]["hatch"]["build"]["targets"]["wheel"]["only-include"]) <= set(admitted)
    assert read("kubernetes/kustomization.yaml")["images"][0]["newTag"] == VERSION


def test_the_wheel_holds_the_data_files_too():
    packed = {file.distribution_path for file in WheelBuilder(str(DEPLOY.parent)).recurse_included_files()}
    folders = [DEPLOY.parent / name for name in ("activities", "regreen", "rehearsal")]
    data = {
        str(path.relative_to(DEPLOY.parent))
        for folder in folders
        for path in folder.rglob("*.*")
        if path.suffix not in (".py", ".pyc")
    }
    assert {"rehearsal/demo.toml", "activities/srt/package-lock.json"} <= data <= packed


def test_the_app_is_the_one_that_init_creates():
    manifest = json.loads((DEPLOY / "github-app.json").read_text())
    of_init = app_manifest("acme", "https://github.example", webhook_url=manifest["hook_attributes"]["url"])
    assert manifest | {"name": of_init["name"], "url": of_init["url"]} == of_init | {"redirect_url": ANY}


def test_deliveries_are_sent_where_a_worker_listens():
    receiver = service("webhooks")
    assert options_of(receiver["command"])["webhook_address"] == f"0.0.0.0:{receiver['ports'][0].split(':')[-1]}"
    [change] = yaml.safe_load(read("kubernetes/webhooks/kustomization.yaml")["patches"][0]["patch"])
    routed = read("kubernetes/webhooks/service.yaml")["spec"]
    options = options_of([*pod("triage")["containers"][0]["args"], change["value"]])
    assert options["webhook_address"] == f"0.0.0.0:{routed['ports'][0]['targetPort']}"
    assert routed["selector"] == read("kubernetes/triage.yaml")["spec"]["selector"]["matchLabels"]


async def test_composes_script_makes_the_namespace_and_can_run_again(temporal, temporal_environ, settings):
    name, job = f"{temporal.namespace}-compose", service("namespace")
    path = f"{ensure_temporal(settings).parent}:/usr/bin:/bin"
    environ = temporal_environ | {"TEMPORAL_NAMESPACE": name, "PATH": path, "HOME": str(settings.cache_dir)}
    for _ in range(2):
        subprocess.run([*job["entrypoint"], job["command"][0].replace("$$", "$")], env=environ, check=True, timeout=120)
    client = Client(**{**temporal.config(), "namespace": name})
    while not await are_registered(client):  # the server caches its namespaces
        await asyncio.sleep(0.1)
