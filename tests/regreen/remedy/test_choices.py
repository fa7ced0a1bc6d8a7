"""Which package is blamed, which of its releases is taken, and which command fixes what a check found."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regreen.packages.tree import Tree
from regreen.records.messages import Step
from regreen.remedy.blame import may_blame_another, node_callers, python_callers
from regreen.remedy.formatters import fix_steps
from regreen.remedy.peers import Release, reconcile
from regreen.remedy.scope import scopes_of
from regreen.remedy.search import MAX_TRIALS, Effect, lowest_that_helps


def tree(files):
    return Tree(frozenset(files), files.get)


def traceback(*paths):
    frames = (f'  File "{path}", line 1, in <module>\n    import it\n' for path in paths)
    return f"Traceback (most recent call last):\n{''.join(frames)}TypeError: no\n"


JINJA, MARKUPSAFE = (f"~/lib/python3.11/site-packages/{name}/a.py" for name in ("jinja2", "markupsafe"))


@pytest.mark.parametrize(
    ("failure", "blamed"),
    [
        (traceback("app.py", JINJA), ["jinja2"]),
        (traceback("app.py", JINJA, MARKUPSAFE), ["jinja2"]),
        (f"app.py:1: in <module>\n    x\n{JINJA}:2: in <module>\n    y\nE   ImportError: no\n", ["jinja2"]),
        (traceback("app.py", MARKUPSAFE), []),
        (traceback(JINJA, "app.py"), []),
    ],
)
def test_a_python_error_blames_the_package_that_called_the_updated_one(failure, blamed):
    assert python_callers(failure, {"markupsafe"}, lambda path: path.partition("/")[0]) == blamed
    assert may_blame_another(failure, {"MarkupSafe"}) is bool(blamed)


@pytest.mark.parametrize(
    ("places", "blamed"),
    [
        (["node_modules/react/a.js", "node_modules/@ui/kit/a.js", "app.js"], ["@ui/kit"]),
        (["node_modules/react/a.js", "app.js", "node_modules/mocha/a.js"], []),
    ],
)
@pytest.mark.parametrize("mark", ["at ", ""], ids=["Node", "TAP"])
def test_a_node_error_blames_likewise(places, blamed, mark):
    failure = "TypeError: no\n" + "".join(f"    {mark}f ({place}:1:1)\n" for place in places)
    assert node_callers(failure, {"react"}, lambda _: True) == blamed


def search(size, effect_of):
    tried = []

    def try_out(version):
        tried.append(version)
        return effect_of(int(version))

    return lowest_that_helps([str(number) for number in range(size)], try_out), tried


@given(st.integers(0, 64), st.integers(0, 70))
def test_the_search_finds_the_lowest_release_that_passes(size, first):
    found, _ = search(size, lambda number: Effect.CURE if number >= first else Effect.NONE)
    assert found == (str(first) if first < size else None)


def test_a_companion_rises_until_the_traceback_no_longer_runs_through_it():
    effects = [Effect.NONE, *[Effect.ON_THE_WAY] * 4, *[Effect.PARTIAL] * 3]
    assert search(len(effects), effects.__getitem__)[0] == "5"


@given(st.lists(st.sampled_from(Effect), max_size=300))
def test_the_search_is_bounded_and_answers_with_the_best_release_that_it_tried(effects):
    found, tried = search(len(effects), effects.__getitem__)
    assert len(tried) == len(set(tried)) <= MAX_TRIALS
    best = max((effects[int(version)] for version in tried), default=Effect.NONE)
    assert (effects[int(found)] if found else Effect.NONE) is best


PEERS = {
    "core": {"2.0.0": {}},
    "plugin": {"1.0.0": {"core": "^1"}, "1.5.0": {"core": "^1"}, "2.0.0": {"core": "^2", "kit": ">=3"}, "2.1.0": {}},
    "kit": {"1.0.0": {}, "3.0.0": {}, "4.0.0": {}},
    "abandoned": {"1.0.0": {"core": "^1"}},
}


@pytest.mark.parametrize(
    ("watched", "moves"), [("plugin", {"core": "2.0.0", "plugin": "2.0.0", "kit": "3.0.0"}), ("abandoned", None)]
)
def test_peers_rise_no_further_than_they_must(watched, moves):
    def catalogue(name):
        return [Release(version, peers, frozenset(peers)) for version, peers in PEERS[name].items()]

    assert reconcile({"core": "2.0.0"}, [watched], dict.fromkeys(PEERS, "1.0.0"), catalogue) == moves


FILES = {
    "package.json": json.dumps({"scripts": {"lint": "run-s lint:*", "lint:js": "eslint --cache src", "x": "xo"}}),
    "tox.ini": "[testenv]\ndeps =\n  black\ncommands = black --check {posargs:src}\n",
    "scripts/lint.sh": "ruff format --diff app\nruff check app\n",
}


@pytest.mark.parametrize(
    ("check", "fixes"),
    [
        ("python -m black --check --diff -l 99 src", ["black -l 99 src"]),
        ("poetry run isort -c . && pytest", ["isort ."]),
        ("npx prettier -c '**/*.ts'", ["prettier --write '**/*.ts'"]),
        ("npm run lint", ["eslint --fix src"]),
        ("tox -e lint", ["black src"]),
        ("bash scripts/lint.sh", ["ruff check --fix app", "ruff format app"]),
        ("black --version && mypy .", []),
    ],
)
def test_a_check_becomes_its_own_fix_command(check, fixes):
    assert [step.command for step in fix_steps([Step(command=check)], tree(FILES))] == fixes


def test_a_workspace_shares_its_lock_file_with_all_but_a_project_that_has_its_own():
    files = dict.fromkeys(["yarn.lock", "a/package.json", "apart/package.json", "apart/yarn.lock"], "{}")
    (scope,) = scopes_of(tree(files | {"package.json": '{"workspaces": ["a"]}'}), ["a/package.json"])
    assert (scope.folder, scope.paths) == (".", ("a/package.json", "package.json", "yarn.lock"))
