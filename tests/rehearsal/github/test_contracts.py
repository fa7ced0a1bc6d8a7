"""The stand-in must not share our mistakes, so both are held against GitHub's own descriptions of its API."""

import json
from types import SimpleNamespace

import graphql
import jsonschema
import pytest

from activities.github.documents import FOLDER, document
from rehearsal.github.access import INSTALLATION_ID
from rehearsal.github.graphql_api import SCHEMA_FILE
from rehearsal.github.rest_api import routes
from rehearsal.github.rules import RULESET_ID
from tests.support.published import from_npm

DOCUMENTS = sorted(path.stem for path in FOLDER.glob("*.graphql") if path.stem != "fragments")
STAND_IN_SCHEMA = graphql.build_schema(SCHEMA_FILE.read_text())


@pytest.fixture(scope="module")
def real_schema():
    sha256 = "218f15efa0d9fce67c64482edc03380e9f60ff000cec9297a5de9b4acab3f285"
    text = from_npm("@octokit/graphql-schema@16.0.0", sha256, "schema.graphql")
    return graphql.build_schema(text, assume_valid=True, no_location=True)


@pytest.fixture(scope="module")
def openapi():
    sha256 = "947ca03fcac48ad091aced18dae7a94ad1a75ebcdfa5d6f82dd80b3711e37c8a"
    text = from_npm("@octokit/openapi@24.0.0", sha256, "generated/api.github.com.json")
    return json.loads(text, object_hook=_with_null_allowed)


def _with_null_allowed(node):
    """JSON Schema does not know OpenAPI's `nullable`."""
    return {"anyOf": [{"type": "null"}, node]} if node.get("nullable") is True else node


def flaws(schema, text):
    return [error.message for error in graphql.validate(schema, graphql.parse(text))]


@pytest.mark.parametrize("name", DOCUMENTS)
def test_each_document_that_we_send_is_valid_on_github_and_on_the_stand_in(real_schema, name):
    assert flaws(real_schema, document(name)) == []
    assert flaws(STAND_IN_SCHEMA, document(name)) == []


def test_the_real_schema_does_catch_a_wrong_field(real_schema):
    assert DOCUMENTS
    assert flaws(real_schema, "{ viewer { logon } }")


def promises(schema, names):
    """Each field, argument, enum value, union member and interface, as a line."""
    for kind in (schema.type_map[name] for name in names):
        yield f"{type(kind).__name__} {kind}"
        for name, field in getattr(kind, "fields", {}).items():
            yield f"{kind}.{name}: {field.type}"
            arguments = getattr(field, "args", {})
            yield from (f"{kind}.{name}({key}: {argument.type})" for key, argument in arguments.items())
            required = sorted(key for key, argument in arguments.items() if graphql.is_required_argument(argument))
            yield f"{kind}.{name} needs {required}"
        for members in ("values", "types", "interfaces"):
            yield from (f"{kind} has {member}" for member in getattr(kind, members, ()))


def test_the_stand_ins_schema_is_a_part_of_the_real_one(real_schema):
    names = list(STAND_IN_SCHEMA.type_map)
    assert set(promises(STAND_IN_SCHEMA, names)) - set(promises(real_schema, names)) == set()


BODIES = {
    "create_pull": {"head": "fix", "base": "main", "title": "Fix it"},
    "edit_pull": {"body": "Edited"},
    "create_review": {"event": "APPROVE"},
    "create_comment": {"body": "Hello"},
    "edit_comment": {"body": "Hello again"},
    "add_labels": {"labels": ["rebase"]},
}


@pytest.fixture
def placeholders(github):
    """A repository in which no list is empty, and a value for each placeholder of a path."""
    failed = {"name": "test", "conclusion": "failure", "summary": "One failed", "annotations": ["a.py:3: no"]}
    posted = {"context": "ci/build", "state": "success"}
    repo = github.add(
        "acme/api", ruleset={}, pull=[{"checks": [failed], "statuses": [posted], "labels": ["dependencies"]}]
    )
    pull = repo.pulls[1]
    repo.store.refs["refs/heads/fix"] = pull.head
    github.review(pull, "COMMENTED", "A thought", notes={"requirements.txt": "Why?"})
    [(suite, run)] = repo.checks(pull.head)
    return {
        "org": "acme",
        "owner": "acme",
        "repo": "api",
        "username": "sam",
        "basehead": f"main...{pull.head}",
        "ref": f"heads/{pull.branch}",
        "file_sha": pull.repo.store.tree(pull.head)["requirements.txt"].blob,
        "tree_sha": pull.head,
        "pull_number": 1,
        "issue_number": 1,
        "comment_id": github.comment(pull, "Hi").id,
        "check_run_id": run.id,
        "ruleset_id": RULESET_ID,
        "job_id": run.id,
        "run_id": suite.run_id,
        "installation_id": INSTALLATION_ID,
    }


def violations(openapi, route, reply):
    described = openapi["paths"][route.path][route.verb.lower()]["responses"][str(reply.status_code)]
    if "content" not in described:
        return [] if reply.content == b"" else ["a body where none is described"]
    schema = described["content"]["application/json"]["schema"] | {"components": openapi["components"]}
    return [
        f"{error.json_path}: {error.message}" for error in jsonschema.Draft4Validator(schema).iter_errors(reply.json())
    ]


@pytest.mark.parametrize("route", routes, ids=lambda route: f"{route.verb} {route.path}")
def test_each_rest_reply_fits_the_openapi_description(openapi, api, github, placeholders, route):
    client = api.as_app() if route.needs == "app" else api
    if route.needs == "administration:read":
        github.repos["acme/api"].spec = github.repos["acme/api"].spec.but(admin=True)
    if route.path.startswith("/installation/"):
        client = api.as_installation()
    reply = client(route.verb, route.path.format(**placeholders), BODIES.get(route.handler.__name__))

    assert reply.ok
    assert reply.text != "[]"
    assert violations(openapi, route, reply) == []


def test_the_openapi_description_does_catch_a_wrong_reply(openapi, api, placeholders):
    whole_pull = next(route for route in routes if route.handler.__name__ == "get_pull")
    assert violations(openapi, whole_pull, api("GET", "/repos/acme/api"))


@pytest.mark.parametrize("path", ["/advisories", "/repos/{owner}/{repo}/releases"])
def test_each_reply_about_releases_fits_the_openapi_description(openapi, api, github, path):
    github.catalogue.publish("actions/cache", "4.2.0", state="vulnerable")
    reply = api("GET", path.format(owner="actions", repo="cache"))
    assert len(reply.json()) == 1
    assert violations(openapi, SimpleNamespace(verb="GET", path=path), reply) == []
