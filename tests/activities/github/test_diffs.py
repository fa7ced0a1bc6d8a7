"""Reading a pull request's files from GitHub."""

from rehearsal.github.simulator import commit_as
from rehearsal.github.store import SUBMODULE_MODE, Entry

WAITING = {"age": "5m", "checks": [{"name": "test", "status": "in_progress"}]}
FILES = "POST /graphql Files"


async def test_all_diffs_take_one_request_and_are_not_read_again(github, triage):
    github.add("acme/api", pull=[WAITING] * 5)
    await triage()
    await triage()
    assert github.requests.count(FILES) == 1


async def test_nothing_merges_until_its_files_have_been_read(github, triage):
    github.add("acme/api", pull=[{}])
    github.faults.partial("f0")
    assert await triage.actions() != ["merge"]
    github.faults.clear()
    assert await triage.actions() == ["merge"]


async def test_a_submodule_may_move_to_the_announced_commit(github, triage):
    repo = github.add("acme/api", pull=[{"title": "Bump lib from `a1a1a1a` to `b2b2b2b`"}])
    pull, tree = repo.pulls[1], repo.store.tree(repo.tip())
    before, after = (tree | {"lib": Entry(SUBMODULE_MODE, sha * 20)} for sha in ("a1", "b2"))
    repo.store.refs["refs/heads/main"] = commit_as(pull.author, repo, before, (repo.tip(),), "Add lib")
    github.move_head(pull, commit_as(pull.author, repo, after, (repo.tip(),), pull.title), pull.author)
    assert await triage.actions(settle_time="0", min_release_age="0") == ["merge"]


async def test_an_update_that_was_merged_from_the_same_branch_is_not_merged_again(github, triage):
    repo = github.add("acme/api", pull=[{"files": ["a/requirements.txt"]}, {"files": ["b/requirements.txt"]}])
    assert await triage.actions(max_merges=1) == ["merge", "wait"]
    repo.pulls[1].branch = repo.pulls[2].branch
    [again] = (await triage()).pulls
    assert (again.action, "merged as #1" in again.reason) == ("hold", True)


async def test_a_lock_file_below_a_shared_manifest_is_found(github, triage):
    central = '<PackageVersion Include="requests" Version="2.32.3" />'
    lock = '"requests": {\n"type": "Direct",\n"resolved": "2.32.3"'
    contents = {"Directory.Packages.props": central, "src/App/packages.lock.json": lock}
    changes = {"Directory.Packages.props": central.replace("2.32.3", "2.32.4")}
    github.add("acme/api", contents=contents, pull=[{"changes": changes, "age": "5d"}])
    [held] = (await triage()).pulls
    assert (held.action, "src/App/packages.lock.json" in held.reason) == ("hold", True)
