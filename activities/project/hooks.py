"""pre-commit clones its hooks from GitHub, which the sandbox never reaches. It is given copies made outside."""

from pathlib import Path

import structlog

from activities.git.checkout import Checkout
from activities.git.commands import GitError
from activities.git.foreign import FETCHED, fetch_foreign
from activities.sandbox.job import Job
from regreen.recipe.hooks import CONFIG_FILE, GITHUB, hook_repositories, runs_hooks
from regreen.records.messages import Recipe

log = structlog.get_logger()


def fetch_hooks(job: Job, checkout: Checkout, recipe: Recipe) -> list[Path]:
    """Returns the folder that the job must see. A patch has no say in what is fetched."""

    def read(path: str) -> str:
        return checkout.read(path, checkout.side) or ""

    if not (job.repo / CONFIG_FILE).exists() or not runs_hooks(recipe, read):
        return []
    copies = job.private / "hooks"
    for repo, rev in hook_repositories(read(CONFIG_FILE)).items():
        folder = copies / f"{repo}.git"  # git tries that ending by itself
        folder.mkdir(parents=True)
        try:
            if git := fetch_foreign(job.settings, checkout.source, repo, rev, folder):
                git("update-ref", f"refs/tags/{rev}", FETCHED)
                git("config", "uploadpack.allowAnySHA1InWant", "true")
                # One at a time, so that a hook that is missing fails as a download, and is explained as one.
                with (job.home / ".gitconfig").open("a") as config:
                    config.write(f'[url "file://{copies}/{repo}"]\ninsteadOf = {GITHUB}{repo}\n')
        except GitError as error:
            log.warning("hook repository not fetched", source=f"{repo}@{rev}", cause=error.said)
            break
    return [copies]
