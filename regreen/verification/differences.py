"""What one run's log has that another's lacks, and why a job that CI passes may fail here."""

import re
from collections.abc import Callable

from regreen.digest.cleaning import clean
from regreen.digest.line_kinds import LineKind, kind_of
from regreen.digest.shapes import NO_DIGITS, without_incidentals
from regreen.recipe import obstacles
from regreen.recipe.candidates import RecipeCandidate
from regreen.records.messages import Obstacle
from regreen.text.wording import listing, shorten
from regreen.verification.reports import CheckRun

# As mypy, Flake8, Ruff, tsc, Go and ESLint print them.
_DIAGNOSTIC = re.compile(
    r"\S+\.\w+(?::\d+|\(\d+,\d+\)).{0,10}?(?:\berror\b| [A-Z]+\d{3}\b)|\S+\.go:\d+:\d+: |\s+\d+:\d+\s+error\s"
    r"|[A-Z]+\d{3,4} \S|error\[[\w-]+\]|[Ww]ould reformat|\[warn\] \S+$"
)
_OTHERWISE = (
    "Either CI's runner has something that the sandbox lacks, or a package that is not pinned has had a release "
    "since CI ran. If CI fails on the base branch too, repair that first; if not, set `install_command` and "
    "`test_command` to what works here"
)


def _gist(line: str) -> str:
    return without_incidentals(line).translate(NO_DIGITS)


def diagnostics_in(run: CheckRun) -> list[str]:
    """The findings of linters and compilers, without their line numbers."""
    return [_gist(line[:300]) for line in clean(run.log.splitlines()) if _DIAGNOSTIC.match(line[:300])]


def only_in(run: CheckRun, other: CheckRun, gist: Callable[[str], str] = _gist) -> str:
    """The log without the lines that the other has too, but with the headings of its steps and sections."""
    known = {gist(line) for line in clean(other.log.splitlines())}
    lines = clean(run.log.splitlines())
    return "\n".join(line for line in lines if line.startswith(("##[", "====")) or gist(line) not in known)


def failing_line(run: CheckRun) -> str:
    lines = [line.strip() for line in run.failure.splitlines() if line.strip() and not line.startswith("##[")]
    errors = [line for line in lines if kind_of(line) is LineKind.ERROR]
    return shorten(re.sub(r"^E\s+", "", next(iter(errors or lines[-1:]), "")).replace("`", "'"), 300)


def lacking_in(run: CheckRun) -> tuple[Obstacle, str] | None:
    """What a failed run shows this worker to lack, and what to do; None if the code seems to be at fault."""
    if run.failed_steps is None:
        ending = run.log.strip().rpartition("\n")[2].removeprefix("Error: ").rstrip(".")
        return Obstacle.MACHINE, f"it was cut short. {ending}"
    # Tests print all kinds of HTTP errors on purpose.
    if found := None if run.tests else failed_download(run.log):
        return found
    missing = obstacles.missing_from_worker(run.log)
    return (Obstacle.MACHINE, missing) if missing else None


def failed_download(log: str) -> tuple[Obstacle, str] | None:
    if denial := obstacles.access_denied(log):
        return Obstacle.SECRET if obstacles.needs_a_login(log) else Obstacle.HOST, denial
    return (Obstacle.OUTAGE, "a package registry could not be reached") if obstacles.is_network_fault(log) else None


def unreachable_host(log: str) -> tuple[Obstacle, str] | None:
    line = shorten(obstacles.unreachable_host_in(log).replace("`", "'"), 300)
    advice = "Add the host to `sandbox_domains`, or set `test_command` to do without it"
    return (
        (Obstacle.HOST, f"a check needs a host that the sandbox does not allow (`{line}`). {advice}") if line else None
    )


def likely_difference(plan: RecipeCandidate, base: CheckRun) -> tuple[Obstacle, str]:
    """Between CI and the sandbox, for a job that fails here without the update."""
    if found := lacking_in(base) or unreachable_host(base.log):
        return found[0], f"Most likely {found[1]}"
    if lacking := plan.gaps + plan.stand_ins:
        has_secrets = plan.job and any(name in base.log for name in plan.job.secrets)
        needs_only_secrets = all(gap.startswith("the secret ") for gap in lacking)
        advice = "Supply that on the workers, or set `install_command` and `test_command` to do without it"
        cause = f"The likely difference from CI is that it ran without {listing(lacking, spell=str)}. {advice}"
        return Obstacle.SECRET if has_secrets or needs_only_secrets else Obstacle.MACHINE, cause
    return Obstacle.RED_WITHOUT_UPDATE, _OTHERWISE
