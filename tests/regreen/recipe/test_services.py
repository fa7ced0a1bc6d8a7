"""Which servers a job gets. tests/activities/project/test_services.py really starts them."""

import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regreen.recipe import services
from regreen.records.messages import Service
from tests.regreen.recipe.test_recipes import job, plans
from tests.support.projects import workflow

REDIS_ACTION = {"uses": "supercharge/redis-github-action@v1", "with": {"redis-version": 6, "redis-port": 6380}}


def planned(test):
    return plans(workflow(test=test), failed=["test"])[0]


@pytest.mark.parametrize(
    ("image", "specs"),
    [
        ("postgres:16.4-alpine", [("postgresql=16",), ("postgresql",)]),
        ("mirror.test:5000/library/postgres", [("postgresql",)]),
        ("redis:latest@sha256:12ab", [("redis-server",)]),
        ("bitnami/mysql:8.0.36", [("mysql-server=8.0", "mysql-client=8.0"), ("mysql-server", "mysql-client")]),
        ("mariadb:11", [("mysql-server", "mysql-client")]),
    ],
)
def test_an_image_names_its_packages(image, specs):
    assert services.conda_specs(Service(name="db", image=image)) == specs


@pytest.mark.parametrize(
    ("test", "port"),
    [
        (job("pytest", services={"db": {"image": "postgres", "ports": ["5433:5432"]}}), 5433),
        (job("pytest", services={"db": {"image": "postgres", "ports": ["5432/tcp"]}}), 5432),
        (job("pytest", services={"db": {"image": "redis", "ports": ["8001:8001", "127.0.0.1:6380:6379"]}}), 6380),
        (job("pytest", container="python", services={"db": {"image": "postgres", "ports": ["5433:5432"]}}), 5432),
        (job("sudo systemctl start mysql.service", "pytest"), 3306),
        (job() | {"steps": [REDIS_ACTION, {"run": "pytest"}]}, 6380),
    ],
)
def test_a_server_listens_where_the_job_looks_for_it(test, port):
    plan = planned(test)
    (service,) = plan.recipe.services
    assert not plan.blocker
    assert f" port={port}\n" in services.start_script(service, "/bin", "/data")


def test_only_a_service_that_cannot_be_had_is_named():
    plan = planned(job("pytest", services={"db": {"image": "postgres"}, "search": {"image": "elasticsearch:8"}}))
    assert plan.blocker.startswith("it needs the service search,")


@given(st.sampled_from(["postgres", "mysql", "redis"]), st.text("'\"`$()\\\n; a", max_size=8))
def test_any_password_leaves_the_script_whole(image, password):
    env = dict.fromkeys(("USER", "PASSWORD", "DATABASE"), password)
    script = services.server_for(Service(name="db", image=image)).start(env)
    subprocess.run(["bash", "-n", "-c", script], check=True)
