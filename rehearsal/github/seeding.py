"""Builds repositories, from a scenario or from a real git folder."""

from datetime import timedelta
from pathlib import Path

from rehearsal.github import project, rules
from rehearsal.github.actions import add_checks
from rehearsal.github.simulator import GitHubSimulator, commit_as
from rehearsal.github.state import (
    DEPENDABOT,
    GHOST,
    WEB_FLOW,
    Actor,
    CheckSuite,
    Comment,
    Pull,
    Repository,
    StoredReview,
    StoredStatus,
    now,
)
from rehearsal.github.store import Tree
from rehearsal.scenario import CheckSpec, CommitSpec, PullSpec

_MAINTAINER = Actor("sam")
_BASE_AGE = timedelta(days=2)


def populate(github: GitHubSimulator, repo: Repository) -> Repository:
    spec, store = repo.spec, repo.store
    files = project.starting_files(spec)
    first = tip = _base_commit(repo, store.edited({}, files), (), "Start the project")
    # Pull requests that differ in the old base's checks were tested against different commits.
    old_bases = {spec.pull[0].old_base_checks: first} if spec.pull else {}
    for checks in (pull.old_base_checks for pull in spec.pull if pull.behind):
        if checks not in old_bases:
            old_bases[checks] = tip = _base_commit(repo, store.tree(first), (tip,), "Try again")
    later = dict(spec.base_changes)
    for number, pull in enumerate(spec.pull, start=1):
        if pull.mergeable == "CONFLICTING" and not pull.changes:
            later |= project.bumped(files | later, number, pull, "elsewhere")
    if later or any(pull.behind for pull in spec.pull):
        tip = _base_commit(repo, store.edited(store.tree(first), later), (tip,), "Carry on")
        for checks, sha in old_bases.items():
            _add_base_checks(repo, sha, checks)
    _start_base(github, repo, tip)
    for number, pull in enumerate(spec.pull, start=1):
        is_old = pull.behind or pull.mergeable == "CONFLICTING"
        start, seen = (old_bases.get(pull.old_base_checks, first), files) if is_old else (tip, files | later)
        tree = store.edited(store.tree(start), pull.changes or project.bumped(seen, number, pull, "after"))
        for commit in pull.commits:
            start = _add_commit(repo, pull, commit, tree, start)
        _open(github, repo, pull, _branch_name(pull, number), start)
    return repo


def import_folder(github: GitHubSimulator, repo: Repository, folder: Path) -> Repository:
    """Every branch but the default becomes a pull request, rebuilt so that a bot's commits are signed."""
    store = repo.store
    store.git("fetch", "--quiet", "--update-shallow", str(folder.resolve()), "+refs/heads/*:refs/heads/*")
    branches = {ref.removeprefix("refs/heads/"): sha for ref, sha in store.refs_on_disk().items()}
    _start_base(github, repo, branches.pop(repo.spec.default_branch))
    for branch, original in branches.items():
        commits = [store.commit(sha) for sha in store.between(repo.tip(), original)]
        head = store.merge_base(repo.tip(), original)
        authors = [Actor.behind(commit.author) or _MAINTAINER for commit in commits]
        for commit, author in zip(commits, authors, strict=True):
            head = commit_as(author, repo, store.tree(commit.sha), (head,), commit.message)
        title, _, body = commits[0].message.partition("\n")
        pull = PullSpec(
            author=authors[0].login,
            author_type="Bot" if authors[0].is_bot else "User",
            title=title,
            body=body.partition("\n---\n")[0].strip(),
            mergeable="COMPUTED",
        )
        _open(github, repo, pull, branch, head)
    return repo


def _start_base(github: GitHubSimulator, repo: Repository, tip: str) -> None:
    repo.store.refs[f"refs/heads/{repo.spec.default_branch}"] = tip
    if repo.spec.ci == "run" and "base_checks" not in repo.spec.model_fields_set:
        github.actions.on_push_to_base(repo, _MAINTAINER)
    else:
        _add_base_checks(repo, tip, repo.spec.base_checks)


def _base_commit(repo: Repository, tree: Tree, parents: tuple[str, ...], message: str) -> str:
    return repo.store.add_commit(tree, parents, _MAINTAINER.identity, _MAINTAINER.identity, now() - _BASE_AGE, message)


def _add_base_checks(repo: Repository, sha: str, checks: tuple[CheckSpec, ...]) -> None:
    add_checks(repo, sha, [check.but(event="push") for check in checks], _BASE_AGE, _MAINTAINER)


def _author_of(pull: PullSpec) -> Actor:
    return GHOST if pull.author == GHOST.login else Actor(pull.author, pull.author_type == "Bot")


def _branch_name(pull: PullSpec, number: int) -> str:
    prefix = "dependabot/pip" if _author_of(pull) == DEPENDABOT else project.slug(pull.author.removesuffix("[bot]"))
    return f"{prefix or 'update'}/{project.slug(pull.title) or 'update'}-pr{number}"


def _add_commit(repo: Repository, pull: PullSpec, commit: CommitSpec, tree: Tree, parent: str) -> str:
    author = _author_of(pull) if commit.author in (None, pull.author) else Actor.named(commit.author or "")
    through_github = author.is_bot and commit.committer is None
    if through_github or commit.committer in ("GitHub", "web-flow"):
        committer = WEB_FLOW
    else:
        committer = Actor.named(commit.committer or author.login).identity
    message = commit.message or pull.title
    sha = repo.store.add_commit(tree, (parent,), author.identity, committer, now() - pull.age, message)
    signature = commit.signature or ("valid" if through_github else "none")
    if signature != "none":
        repo.signatures[sha] = signature == "valid"
    return sha


def _open(github: GitHubSimulator, repo: Repository, spec: PullSpec, branch: str, head: str) -> None:
    pull = Pull(
        repo,
        number=len(repo.pulls) + 1,
        author=_author_of(spec),
        title=spec.title,
        body=spec.body,
        branch=branch,
        base_branch=repo.spec.default_branch,
        draft=spec.draft,
        fork=spec.fork,
        created=spec.age,
        pinned_mergeable=None if spec.mergeable == "COMPUTED" else spec.mergeable,
        on_merge=spec.on_merge,
        on_base=spec.on_base,
        labels=list(spec.labels),
        comments=[
            Comment(Actor.named(c.author), c.body, Actor.named(c.editor), edited=now())
            if c.editor
            else Comment(Actor.named(c.author), c.body)
            for c in spec.comments
        ],
        reviews=[StoredReview(Actor.named(review.author), review.state, head, review.body) for review in spec.reviews],
    )
    github.register(pull)
    really_runs = repo.spec.ci == "run" and "checks" not in spec.model_fields_set
    github.move_head(pull, head, pull.author, start_ci=really_runs)
    rules.mergeability(pull)  # GitHub worked it out long before the scenario begins
    passing = [CheckSpec(name=f"check-{index + 1}", conclusion="success") for index in range(spec.passing_checks)]
    add_checks(repo, head, passing if really_runs else [*passing, *spec.checks], spec.age, pull.author)
    for suite in repo.suites[head] if really_runs else ():
        suite.created = spec.age
        for run in suite.runs:
            run.started = spec.age
    repo.statuses[head] = [StoredStatus(s.context, s.state, s.description, spec.age) for s in spec.statuses]
    repo.suites[head] += [
        CheckSuite(
            head,
            workflow=run.workflow,
            created=spec.age,
            stalled=None if run.conclusion == "queued" else run.conclusion,
        )
        for run in spec.stalled_runs
    ]
    # An installed App leaves its suite queued for ever, with no runs.
    repo.suites[head].append(CheckSuite(head, app="idle-app", created=spec.age))
    repo.expire(head)
