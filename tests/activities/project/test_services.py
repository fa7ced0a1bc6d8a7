"""Real servers, started inside the sandbox as a job's `services:` describe them."""

import pytest

from activities.project.workbench import open_workbench
from regreen.records.messages import Recipe, Service, Step
from tests.support.projects import NODE_UPDATE, Project

POSTGRES = {"POSTGRES_USER": "shop", "POSTGRES_PASSWORD": "it's $ecret", "POSTGRES_DB": "shop-test"}
MYSQL = {"MYSQL_ROOT_PASSWORD": "r", "MYSQL_USER": "shop", "MYSQL_PASSWORD": "it's $ecret", "MYSQL_DATABASE": "shop"}
STORE, LOAD = "CREATE TABLE t (n int); INSERT INTO t VALUES (42)", "SELECT n FROM t"


def bench_with(folder, service, client, **recipe):
    case = Project(folder, NODE_UPDATE, {}).bump({}).case()
    recipe = Recipe(**{"install": (), "check": ()} | recipe, origin="", services=(service,), toolchains={client: ""})
    return open_workbench(case, recipe, is_trusted=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("service", "client"),
    [
        (
            Service(name="db", image="postgres:16", env=POSTGRES, ports=("5433:5432",)),
            'PGPASSWORD="$PASSWORD" psql -h db -p 5433 -U shop shop-test -tAc',
        ),
        (Service(name="db", image="mysql:8.4", env=MYSQL), 'MYSQL_PWD="$PASSWORD" mysql -h db -u shop shop -Ne'),
    ],
)
def test_a_database_wants_its_password_and_keeps_what_the_install_stored(folder, service, client):
    storing = Step(command=f"{client} '{STORE}'", env={"PASSWORD": "it's $ecret"})
    with bench_with(folder, service, client.split()[1], install=(storing,), check=(storing,)) as bench:
        installed = bench.install()
        assert installed.ok, installed.output
        assert bench.run(f"{client} '{LOAD}'").output.split()[-1] == "42"
        assert not bench.run(f"PASSWORD=wrong; {client} '{LOAD}'").ok


def test_redis_answers_by_its_name_and_ends_with_the_command(folder):
    with bench_with(folder, Service(name="cache", image="redis:7", ports=("6380:6379",)), "redis-cli") as bench:
        assert bench.run("redis-cli -h cache -p 6380 ping").output == "PONG\n"
        assert not bench.job.run(": <>/dev/tcp/127.0.0.1/6380").ok
