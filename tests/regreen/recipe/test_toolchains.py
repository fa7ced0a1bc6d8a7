"""Which toolchains and versions a job asks for, and what is asked of conda-forge."""

import json
import re
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regreen.packages.node import release_behind
from regreen.packages.tree import Tree
from regreen.recipe import toolchains
from tests.regreen.recipe.test_recipes import plans
from tests.support.projects import workflow


def uses(action, **inputs):
    return {"uses": action, "with": {name.replace("_", "-"): value for name, value in inputs.items()}}


def tree(files):
    return Tree(frozenset(files), files.get)


NODE, PYTHON = "actions/setup-node@v4", "actions/setup-python@v5"
PINNED_PNPM = {"package.json": json.dumps({"packageManager": "pnpm@9.1.4+sha512.0"})}


@pytest.mark.parametrize(
    ("steps", "files", "wanted"),
    [
        ([uses(NODE, node_version="lts/*"), "npm test"], {".nvmrc": "18"}, {"node": "lts/*"}),
        ([uses(NODE, node_version_file=".nvmrc"), "npm test"], {".nvmrc": "lts/jod\r\n"}, {"node": "lts/jod"}),
        (["npm test"], {"package.json": '{"engines": {"node": "^22.12 || >=24"}}'}, {"node": ">=22.12"}),
        (["npm test"], {".tool-versions": "ruby 3.3\nnodejs 22.1.0 # LTS\n"}, {"node": "22.1.0"}),
        ([uses("pnpm/action-setup@v4", version=9), "pnpm test"], PINNED_PNPM, {"pnpm": "9.1.4", "node": ""}),
        ([uses(PYTHON, python_version="3.x"), "pytest"], {".python-version": "3.13"}, {"python": "3.13"}),
        ([uses("actions/setup-go@v5", go_version_file="go.mod"), "go test"], {"go.mod": "go 1.23.4"}, {"go": "1.23.4"}),
        ([uses("actions/setup-go@v5", go_version="stable"), "go test"], {"go.mod": "go 1.21"}, {"go": ">=1.21"}),
        (["cargo test"], {"rust-toolchain.toml": '[toolchain]\nchannel = "1.80.1"'}, {"cargo": "1.80.1"}),
        ([uses("actions/setup-java@v4", java_version=21), "mvn test"], {}, {"java": "21", "mvn": ""}),
        ([uses("extractions/setup-just@v3"), "just test"], {"requirements.txt": ""}, {"just": "", "python": ""}),
        ([uses("taiki-e/install-action@v2", tool="just,nextest"), "cargo test"], {}, {"just": "", "cargo": ""}),
        (
            [uses("jdx/mise-action@v2"), "make test"],
            {"mise.toml": '[tools]\npython = "3.13"\nruby = "3"'},
            {"python": "3.13", "make": ""},
        ),
    ],
)
def test_what_a_job_asks_for(steps, files, wanted):
    plan = plans(files | workflow(*steps), failed=["test"])[0]
    assert (plan.recipe.toolchains, plan.blocker) == (wanted, "")


@pytest.mark.parametrize(
    ("name", "wanted", "spec"),
    [
        ("python", "3.13.1", "python=3.13"),
        ("python", ">=3.12", "python=3.12"),
        ("python", ">=3.8,<3.11", "python=3.10"),
        ("node", "22.x", "nodejs=22"),
        ("node", ">=22.12", "nodejs>=22"),
        ("go", "1.26.x", "go-nocgo=1.26"),
        ("cargo", "", "rust"),
        ("java", "1.8", "openjdk=8"),
        ("java", "temurin-21.0.2", "openjdk=21"),
        ("task", "3.x", "go-task"),
    ],
)
def test_what_is_asked_of_conda_forge(name, wanted, spec):
    assert toolchains.conda_spec(name, wanted) == spec


@given(st.sampled_from(sorted(toolchains.CONDA_PACKAGES)), st.text("0123456789.>=<,*:/ax[] ", max_size=20))
def test_a_workflow_cannot_name_a_channel_or_another_package(name, wanted):
    assert re.fullmatch(rf"{toolchains.CONDA_PACKAGES[name]}(>?=[\d.]+)?", toolchains.conda_spec(name, wanted))


@pytest.mark.parametrize(
    ("alias", "day", "release"),
    [
        ("lts/*", date(2024, 10, 1), "20"),
        ("lts/*", date(2024, 11, 1), "22"),
        ("lts/*", date(2026, 12, 1), "26"),
        ("lts/*", date(2027, 12, 1), "27"),
        ("lts/-1", date(2025, 12, 1), "22"),
        ("lts/Iron", date(2026, 1, 1), "20"),
        ("latest", date(2026, 1, 1), ">=24"),
        ("v18.1", date(2026, 1, 1), "v18.1"),
    ],
)
def test_nodes_aliases(alias, day, release):
    assert release_behind(alias, day) == release


def test_an_update_of_a_version_file_moves_the_version_only_where_the_job_took_it_from_there():
    before, after = tree({".nvmrc": "20.1.0"}), tree({".nvmrc": "24.0.0"})
    assert toolchains.following_update({"node": "20.1.0"}, before, after) == {"node": "24.0.0"}
    assert toolchains.following_update({"node": "18"}, before, after) == {"node": "18"}
