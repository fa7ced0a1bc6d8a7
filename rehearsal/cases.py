"""Real projects that a real update broke, built as git repositories from their published archives.

The `kind`, `replacement`, `files_to_change` and `notes` of breaking-updates.json are model-labelled.
"""

import hashlib
import json
import re
import shutil
import subprocess
import tarfile
import tempfile
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Literal
from urllib.parse import urljoin

import git
import platformdirs
import requests
import yaml
from uv import find_uv_bin

from activities.sandbox.files import resolve_inside
from regreen.settings.validation import not_known
from regreen.values import Frozen, UserError

PINS_FILE = "requirements-ci.txt"
_BOT = git.Actor("dependabot[bot]", "49699333+dependabot[bot]@users.noreply.github.com")
_IMPORTER = git.Actor("Regreen", "regreen@example.com")


class RealCase(Frozen):
    id: str
    ecosystem: Literal["pypi", "npm"]
    project: str
    version: str
    archive: str
    sha256: str
    dependency: str
    old: str
    new: str
    test_command: str
    files_to_change: tuple[str, ...]
    replacement: tuple[str, ...]  # its spellings; where nothing replaces what broke, words for what happens now
    pins: tuple[str, ...] = ()
    new_pins: tuple[str, ...] = ()
    editable: bool = False
    setup: str = ""  # for npm, in words: which devDependencies to keep, and as of which date to resolve

    @property
    def title(self) -> str:
        return f"Bump {self.dependency} from {self.old} to {self.new}"

    @property
    def branch(self) -> str:
        return f"dependabot/{'pip' if self.ecosystem == 'pypi' else 'npm_and_yarn'}/{self.dependency}-{self.new}"

    @property
    def manifest(self) -> str:
        return PINS_FILE if self.ecosystem == "pypi" else "package.json"


@cache
def real_cases() -> dict[str, RealCase]:
    listed = json.loads(Path(__file__).with_name("breaking-updates.json").read_bytes())
    return {entry["id"]: RealCase.model_validate(entry) for entry in listed}


def build_case(case_id: str, folder: Path) -> RealCase:
    """Makes `folder` a repository whose `main` is green, with the bot's red branch checked out."""
    case = real_cases().get(case_id)
    if case is None:
        raise UserError(f"The case {not_known(case_id, real_cases())}")
    _unpack(_cached_archive(case), folder)
    _write_workflow(case, folder)
    pin = _pin_python if case.ecosystem == "pypi" else _pin_npm
    with git.Repo.init(folder, initial_branch="main") as repo:
        pin(case, folder, updated=False)
        _commit(repo, f"Import {case.project} {case.version}", _IMPORTER)
        repo.head.reference = repo.create_head(case.branch)
        pin(case, folder, updated=True)
        trailer = {"dependency-name": case.dependency, "dependency-version": case.new}
        details = yaml.safe_dump({"updated-dependencies": [trailer]}, explicit_start=True, explicit_end=True)
        _commit(repo, f"{case.title}\n\n{details}", _BOT)
    return case


def _commit(repo: git.Repo, message: str, author: git.Actor) -> None:
    repo.git.add(all=True, force=True)
    repo.index.commit(message, author=author, committer=author, skip_hooks=True)


def _cached_archive(case: RealCase) -> Path:
    path = platformdirs.user_cache_path("regreen") / "cases" / case.archive
    if path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == case.sha256:
        return path
    content = _download(_python_archive_url(case) if case.ecosystem == "pypi" else _npm_archive_url(case)).content
    if hashlib.sha256(content).hexdigest() != case.sha256:
        raise UserError(f"The registry's {case.archive} does not have the recorded SHA-256, so it was not used.")
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as partial:
        partial.write(content)
    return Path(partial.name).replace(path)


def _python_archive_url(case: RealCase) -> str:
    options = _output(find_uv_bin(), "pip", "compile", "--no-header", "--emit-index-url", "-").split()
    index = options[options.index("--index-url") + 1].rstrip("/")
    page = _download(f"{index}/{case.project}/")
    for link in re.findall(r'href="([^"#]+)', page.text):
        if link.endswith(f"/{case.archive}") or link == case.archive:
            return urljoin(page.url, str(link))
    raise UserError(f"The package index does not list {case.archive}.")


def _npm_archive_url(case: RealCase) -> str:
    return _output("npm", "view", f"{case.project}@{case.version}", "dist.tarball").strip()


def _download(url: str) -> requests.Response:
    response = requests.get(url, timeout=120)
    response.raise_for_status()
    return response


def _output(*command: str, folder: Path | None = None) -> str:
    ran = subprocess.run(command, cwd=folder, input="", capture_output=True, text=True, check=False)
    if ran.returncode:
        raise UserError(f"`{' '.join(command)}` failed:\n{ran.stderr[-2_000:]}")
    return ran.stdout


def _unpack(archive: Path, folder: Path) -> None:
    """Takes regular files only (one archive holds a virtual environment's links), without the top folder."""
    with tarfile.open(archive) as tar:
        for member in tar.getmembers():
            # By hand, as tarfile's filters came only with Python 3.11.4, and Debian 12 has 3.11.2.
            if member.isfile() and (content := tar.extractfile(member)):
                path = resolve_inside(folder.resolve(), Path(*PurePosixPath(member.name).parts[1:]))
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.read())
                path.chmod(0o755 if member.mode & 0o100 else 0o644)


def _write_workflow(case: RealCase, folder: Path) -> None:
    if case.ecosystem == "npm":
        toolchain: dict[str, object] = {"uses": "actions/setup-node@v4"}
        install = "npm ci --ignore-scripts"
    else:
        toolchain = {"uses": "actions/setup-python@v5", "with": {"python-version": "3.11"}}
        install = f"pip install -r {PINS_FILE}" + (" && pip install --no-deps -e ." if case.editable else "")
    steps = [{"uses": "actions/checkout@v4"}, toolchain, {"run": install}, {"run": case.test_command}]
    job = {"runs-on": "ubuntu-latest", "steps": steps}
    workflows = folder / ".github" / "workflows"
    shutil.rmtree(workflows, ignore_errors=True)
    workflows.mkdir(parents=True)
    workflow = {"name": "CI", "on": ["push", "pull_request"], "jobs": {"test": job}}
    (workflows / "ci.yml").write_text(yaml.safe_dump(workflow, sort_keys=False, width=200))


def _pin_python(case: RealCase, folder: Path, *, updated: bool) -> None:
    pins = dict(pin.split("==") for pin in case.pins + (case.new_pins if updated else ()))
    (folder / PINS_FILE).write_text("".join(f"{name}=={version}\n" for name, version in pins.items()))


def _pin_npm(case: RealCase, folder: Path, *, updated: bool) -> None:
    """Only resolves: nothing is installed or run outside the sandbox."""
    kept, date = re.findall(r"devDependencies: ([^;]+);.* --before (\S+)", case.setup)[0]
    manifest = json.loads((folder / "package.json").read_bytes())
    manifest["devDependencies"] = {name: manifest["devDependencies"][name] for name in kept.split(", ")}
    manifest["dependencies"][case.dependency] = case.new if updated else case.old
    (folder / "package.json").write_text(json.dumps(manifest, indent=2) + "\n")
    (folder / "yarn.lock").unlink(missing_ok=True)
    options = ("--package-lock-only", "--ignore-scripts", "--no-audit", "--no-fund", "--prefer-offline")
    _output("npm", "install", *options, "--before", date, folder=folder)
