"""Small real projects whose update breaks them, taken through reproduction, the remedies and the gates."""

from dataclasses import dataclass
from pathlib import Path

import git
import pytest

from activities.context import activity_context
from activities.git.checkout import clone
from activities.project.workbench import open_workbench
from activities.repair.remedies.find import find_remedy
from activities.repair.reproduce import reproduce
from activities.repair.verify import verify
from regreen.packages.updates import Update
from regreen.records.messages import Candidate, Case, Problem, Recipe, Remedy, Source, Symptom, Verdict
from regreen.settings.policy import Policy
from regreen.text.patches import split_by_file

AUTHOR = git.Actor("Test", "test@example.com")


@dataclass
class Remedied:
    remedy: Remedy | None
    verdict: Verdict | None

    def assert_passes_the_gates(self):
        assert self.remedy is not None
        assert (self.verdict.violations, self.verdict.failure) == ((), "")

    @property
    def added(self):
        return [line[1:].strip() for line in self.remedy.patch.splitlines() if line[0:1] == "+" and line[1:2] != "+"]

    @property
    def paths(self):
        return list(split_by_file(self.remedy.patch))


class Project:
    def __init__(self, folder: Path):
        self.folder = folder
        self.repo = git.Repo.init(folder, initial_branch="main")

    def commit(self, files, branch="main"):
        """A new branch starts at the commit that is checked out."""
        if self.repo.heads:
            self.repo.git.switch(*([] if branch in self.repo.heads else ["-c"]), branch)
        for path, text in files.items():
            (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / path).write_bytes(text.encode())
        self.repo.git.add(all=True)
        self.repo.index.commit("Change", author=AUTHOR, committer=AUTHOR)

    def replace(self, path, old, new, branch="update"):
        text = self.repo.git.cat_file("blob", f"{branch if branch in self.repo.heads else 'HEAD'}:{path}")
        assert old in text
        self.commit({path: text.replace(old, new) + "\n"}, branch)

    def generate(self, command, branch="main", **toolchains):
        """Commits what a package manager writes. It runs in the sandbox, which also supplies the tool."""
        self.commit({}, branch)
        head = self.repo.head.commit.hexsha
        case = Case(source=Source(repo=str(self.folder), head=head, base=head), policy=Policy())
        recipe = Recipe(install=(), check=(), origin="", toolchains=toolchains)
        with open_workbench(case, recipe, is_trusted=True) as bench:
            ran = bench.run(f"({command}) && git ls-files -mo --exclude=node_modules >$TMPDIR/written")
            assert ran.ok, ran.output
            paths = (bench.job.tmp / "written").read_text().split()
            written = [path for path in paths if not path.startswith((".env", ".venv", ".yarn/", ".pdm", "target/"))]
            self.commit({path: (bench.job.repo / path).read_text() for path in written}, branch)

    def reproduce(self, *updates, branch="update", **policy):
        source = Source(
            repo=str(self.folder), head=self.repo.commit(branch).hexsha, base=self.repo.commit("main").hexsha
        )
        listed = tuple(Update(**dict(zip(("name", "old", "new"), update.split(), strict=True))) for update in updates)
        case = Case(source=source, policy=Policy(**policy), updates=listed, **dict(clone(source)))
        found = reproduce(case.but(seeks_culprits=True))
        assert found.outcome is None, found.reason
        return case.but(culprits=found.culprits), found

    def remedy(self, *updates, **options):
        case, found = self.reproduce(*updates, **options)
        problem = Problem(case=case, recipe=found.recipe, baseline=found.baseline)
        remedy = find_remedy(Symptom(problem=problem, failure=found.failure))
        return Remedied(remedy, remedy and verify(Candidate(problem=problem, patch=remedy.patch)))


@pytest.fixture
def project(tmp_path, settings):
    with activity_context(settings):
        yield Project(tmp_path / "project")
