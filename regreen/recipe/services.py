"""A job's databases. No container runs in the sandbox, so each is a server from conda-forge, set up as its image is."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from shlex import quote

from regreen.recipe.commands import calls_in
from regreen.recipe.jobs import ActionStep, CiJob
from regreen.records.messages import Service, Step

MAX_SERVICES = 6
FAILED = "This service did not start:"

_STARTED_BY_ACTION = re.compile(
    r"postgres|mysql|mariadb|redis|valkey|mongo|elasticsearch|rabbitmq|localstack|compose\b"
)
_STARTED_ON_RUNNER = re.compile(r"sudo (?:systemctl start |service |/etc/init\.d/)(mysql|postgres|redis)")
_ACTION_DEFAULTS = {"ikalnytskyi/action-setup-postgres": {"PASSWORD": "postgres"}}


@dataclass(frozen=True)
class Server:
    images: str  # a pattern for an image's name, without its registry and its tag
    packages: tuple[str, ...]
    release_parts: int
    port: int
    # Given the image's variables, without their prefix: shell lines that start it on $port with its files in $data.
    start: Callable[[Mapping[str, str]], str]


def _postgres(env: Mapping[str, str]) -> str:
    user, password = env.get("USER") or env.get("USERNAME") or "postgres", env.get("PASSWORD", "")
    database = env.get("DB") or env.get("DATABASE") or user
    method = "md5" if password and env.get("HOST_AUTH_METHOD") != "trust" else "trust"
    return f"""
[[ -d $data ]] || initdb -D "$data" -U {quote(user)} -E UTF8 --nosync --auth-local=trust --auth-host={method} \\
  --pwfile=<(echo {quote(password or "unused")})
rm -f "$data/postmaster.pid"
pg_ctl -D "$data" -w -o "-p $port -h 127.0.0.1 -k /tmp -F -c shared_buffers=32MB" start
createdb -h /tmp -p "$port" -U {quote(user)} -- {quote(database)} || true
"""


def _mysql(env: Mapping[str, str]) -> str:
    def text(name: str) -> str:
        return "'" + env.get(name, "").replace("\\", "\\\\").replace("'", "''").replace("\n", "") + "'"

    database = "`" + re.sub(r"[`\n]", "", env.get("DATABASE", "")) + "`"
    statements = [f"ALTER USER root@localhost IDENTIFIED BY {text('ROOT_PASSWORD')};"]
    statements += [f"CREATE DATABASE IF NOT EXISTS {database};"] if env.get("DATABASE") else []
    if env.get("USER", "root") != "root":
        statements.append(f"CREATE USER IF NOT EXISTS {text('USER')} IDENTIFIED BY {text('PASSWORD')};")
        statements += [f"GRANT ALL ON {database}.* TO {text('USER')};"] if env.get("DATABASE") else []
    return f"""
options=(--no-defaults --datadir="$data" --skip-log-bin --performance-schema=OFF --innodb-flush-method=nosync)
[[ -d $data ]] || mysqld "${{options[@]}}" --initialize-insecure
printf '%s\\n' {" ".join(map(quote, statements))} >"$data.sql"
mysqld "${{options[@]}}" --port="$port" --bind-address=127.0.0.1 --socket="/tmp/mysql-$port.sock" --loose-mysqlx=OFF \\
  --init-file="$data.sql" &
until mysqladmin --no-defaults --socket="/tmp/mysql-$port.sock" ping >/dev/null 2>&1; do kill -0 $!; sleep 0.1; done
"""


def _redis(env: Mapping[str, str]) -> str:
    return f"""
mkdir -p "$data"
redis-server --port "$port" --bind 127.0.0.1 --dir "$data" --save '' --requirepass {quote(env.get("PASSWORD", ""))} &
until (: <>"/dev/tcp/127.0.0.1/$port") 2>/dev/null; do kill -0 $!; sleep 0.01; done
"""


_SERVERS = (
    Server("postgres|postgresql", ("postgresql",), 1, 5432, _postgres),
    Server("mysql|mysql-server|mariadb", ("mysql-server", "mysql-client"), 2, 3306, _mysql),
    Server("redis|valkey", ("redis-server",), 1, 6379, _redis),
)


def services_of(job: CiJob) -> tuple[Service, ...]:
    """Those under `services:`, and those that an action or `systemctl` starts."""
    # A job in a container reaches a service by its name, on the image's own port.
    found = [service.but(ports=()) if job.container else service for service in job.services if service.image]
    for step in job.steps:
        if isinstance(step, Step):
            started = filter(None, map(_STARTED_ON_RUNNER.match, calls_in([step]) if "sudo" in step.command else ()))
            found += [Service(name=name[1], image=name[1], env={"MYSQL_ROOT_PASSWORD": "root"}) for name in started]
        elif name := _STARTED_BY_ACTION.search(step.name):
            found.append(_started_by(step, name[0]))
    return tuple(found)


def _started_by(action: ActionStep, name: str) -> Service:
    """The actions name their inputs much as the images name their variables: `mysql root password`, `redis-port`."""
    given = _ACTION_DEFAULTS.get(action.name, {}) | _unprefixed(action.inputs)
    port = given.get("PORT") or given.get("HOST_PORT")
    return Service(name=name, image=f"{name}:{given.get('VERSION', '')}", env=given, ports=(port,) if port else ())


def _unprefixed(variables: Mapping[str, str]) -> dict[str, str]:
    names = (re.sub(r"\W", "_", name.upper()) for name in variables)
    bare = (re.sub(r"^(?:POSTGRES(?:QL)?|MYSQL|MARIADB|REDIS|VALKEY)_", "", name) for name in names)
    return dict(zip(bare, variables.values(), strict=True))


def server_for(service: Service) -> Server | None:
    name = _short(service.image).partition(":")[0]
    return next((server for server in _SERVERS if re.fullmatch(server.images, name)), None)


def _short(image: str) -> str:
    """NAME:TAG, without the registry and the digest."""
    return image.partition("@")[0].rpartition("/")[2]


def lacking(job: CiJob) -> list[str]:
    """The names of the services that the sandbox cannot have."""
    return [each.name for at, each in enumerate(services_of(job)) if at >= MAX_SERVICES or not server_for(each)]


def conda_specs(service: Service) -> list[tuple[str, ...]]:
    """The image's own release, and then any."""
    server, tag = server_for(service), re.search(r"(?<!mariadb):(\d{1,3}(?:\.\d{1,3})?)", _short(service.image))
    assert server, "a job with another service is never run"
    release = ".".join(tag[1].split(".")[: server.release_parts]) if tag else ""
    return [*([tuple(f"{package}={release}" for package in server.packages)] if release else []), server.packages]


def start_script(service: Service, programs: str, data: str) -> str:
    """For the start of each sandboxed command, since a server ends with it. Its data stay for the next."""
    server = server_for(service)
    assert server
    published = (re.fullmatch(r"(?:[\d.]+:)??(\d+)(?::(\d+))?(?:/tcp)?", port.strip()) for port in service.ports)
    port = next((found[1] for found in published if found and int(found[2] or server.port) == server.port), server.port)
    script = f"PATH={quote(programs)}:$PATH data={quote(data)} port={port}{server.start(_unprefixed(service.env))}"
    log, message = quote(f"{data}.log"), quote(f"{FAILED} {service.image}")
    return f"bash -ec {quote(script)} </dev/null >{log} 2>&1 || {{ echo {message}; tail {log}; exit 1; }}\n"
