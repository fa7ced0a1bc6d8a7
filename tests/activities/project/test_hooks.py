"""The real pre-commit, with a hook from another repository of the GitHub stand-in."""

import pytest

from activities.context import activity_context
from activities.project.workbench import open_workbench
from regreen.recipe.hooks import hook_repositories, runs_hooks
from regreen.records.messages import Case, Recipe, Source, Step
from regreen.settings.policy import Policy

HOOKS = "- {id: no-tea, name: no tea, language: pygrep, entry: '^tea$', files: txt}\n"


def config(**revisions):
    entries = (f"- {{repo: '{url}', rev: '{rev}', hooks: [{{id: no-tea}}]}}\n" for url, rev in revisions.items())
    return "repos:\n" + "".join(entries)


@pytest.mark.slow
@pytest.mark.parametrize("by_commit", [False, True])
def test_a_hook_runs_though_the_sandbox_cannot_reach_github(stand_ins, by_commit):
    hooks = stand_ins.github.add("acme/hooks", contents={".pre-commit-hooks.yaml": HOOKS})
    hooks.store.refs["refs/tags/v1.0"] = hooks.tip()
    written = config(**{"https://github.com/acme/hooks" + ".git" * by_commit: hooks.tip() if by_commit else "v1.0"})
    app = stand_ins.github.add("acme/app", contents={".pre-commit-config.yaml": written, "order.txt": "tea\n"})
    case = Case(source=Source(repo=app.name, head=app.tip(), base=app.tip()), policy=Policy())
    install, check = Step(command="uv pip install pre-commit"), Step(command="pre-commit run --all-files")
    recipe = Recipe(install=(install,), check=(check,), origin="", toolchains={"python": ""})
    with activity_context(stand_ins.settings), open_workbench(case, recipe) as bench:
        log = bench.install_and_check().log
    assert "order.txt:1:tea" in log, log


def test_only_plain_names_and_revisions_on_github_are_fetched():
    urls = ["local", "https://github.com.example.com/a/b", "https://github.com/a/..", "file:///a/b"]
    odd = dict.fromkeys(urls, "v1") | {"https://github.com/a/b": "--help", "https://github.com/a/c": "v1:refs/x"}
    assert hook_repositories(config(**odd, **{"https://github.com/a/d.git": "24.10"})) == {"a/d": "24.10"}
    assert hook_repositories("repos: [") == hook_repositories("repos: 3") == {}


def test_hooks_are_fetched_only_for_a_recipe_that_may_run_them():
    def runs(command):
        recipe = Recipe(install=(), check=(Step(command=command),), origin="")
        return runs_hooks(recipe, lambda path: "commands = pre-commit run" * (path == "tox.ini"))

    assert [runs(command) for command in ("uvx pre-commit run", "tox -e lint", "pytest")] == [True, True, False]
