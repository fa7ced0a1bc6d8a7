"""What the runs of several jobs add up to: which to run next, and what the reproduction says in the end."""

from dataclasses import dataclass, field

from regreen.digest.log import LIMIT
from regreen.recipe.candidates import RecipeCandidate
from regreen.recipe.obstacles import needs_a_login
from regreen.recipe.purposes import compares_files, names_a_registry
from regreen.records.messages import Case, Obstacle, Outcome, Recipe, Reproduction, TestJob
from regreen.text.wording import clip, listing, spell_duration
from regreen.verification.baseline import about_flakes
from regreen.verification.flakes import remembered

_NO_PLAN = "Found no CI job and no known kind of project to run. Set `install_command` and `test_command`."


@dataclass
class Survey:
    case: Case
    results: list[tuple[RecipeCandidate, Reproduction]] = field(default_factory=list)
    out_of_time: list[RecipeCandidate] = field(default_factory=list)

    @property
    def broken(self) -> list[Reproduction]:
        return [found for _, found in self.results if found.outcome is None]

    @property
    def has_run_tests(self) -> bool:
        return any(found.outcome is not Outcome.CANNOT_RUN and _has_tests(plan, found) for plan, found in self.results)

    @property
    def needs_conventions(self) -> bool:
        """Whether CI's jobs told nothing of the tests. Linux is no evidence on a job that failed on another system."""
        is_elsewhere = any(plan.is_red_in_ci and found.obstacle is Obstacle.SYSTEM for plan, found in self.results)
        is_stuck = any(found.obstacle for _, found in self.results)
        is_private = any(_needs_its_own_registry(plan, found) for plan, found in self.results)
        return is_stuck and not (self.has_run_tests or is_elsewhere or is_private or self.case.job)

    def wants(self, plan: RecipeCandidate) -> bool:
        if any(plan.recipe == earlier.recipe for earlier, _ in self.results):
            return False
        if plan.is_guess:
            return not self.broken
        if self.case.conflicts and self.broken:  # every job would fail alike
            return plan.runs_tests and not self.has_run_tests
        return plan.job is not None or not any(found.on_base or found.on_update for found in self._judged)

    def failure(self) -> str:
        """Of every broken job. One that fails just as an earlier one does is only named."""
        first, *others = self.broken
        parts, room = [first.failure], LIMIT // max(len(others), 2)
        for found in others:
            known = set("\n".join(parts).splitlines())
            is_new = set(found.failure.splitlines()) - known
            said = f"\n{clip(found.failure, room)}" if is_new else " it fails in the same way."
            parts.append(f"The update also breaks {_origin(found)}, which a fix must pass too:{said}")
        return "\n\n".join(parts)

    def conclusion(self) -> Reproduction:
        flaky = remembered([name for _, found in self.results for name in found.baseline.flaky])
        notes = [about_flakes(flaky)] if flaky else []
        if not self.broken:
            found = self._most_telling()
            return found.but(reason=" ".join([found.reason, *notes]))
        first, *others = self.broken
        if not any(_has_tests(plan, found) for plan, found in self.results if found.outcome is None):
            others += self._passing_tests()[:1]  # a fix for a linter or a build must not break those
        others += [found for found in self._passing_comparisons() if found not in others]
        jobs = tuple(TestJob(recipe=found.recipe, baseline=found.baseline) for found in others if found.recipe)
        baseline = first.baseline.but(jobs=jobs, concerns=(*self._unproven(), *notes))
        on_base = next(filter(None, (found.on_base or found.on_update for found in others)), None)
        return first.but(baseline=baseline, failure=self.failure(), on_base=first.on_base or on_base)

    @property
    def _judged(self) -> list[Reproduction]:
        return [found for _, found in self.results if found.outcome is not Outcome.CANNOT_RUN]

    def _passing_tests(self) -> list[Reproduction]:
        return [
            found for plan, found in self.results if found.outcome is Outcome.NOT_REPRODUCED and _has_tests(plan, found)
        ]

    def _passing_comparisons(self) -> list[Reproduction]:
        passing = ((plan, found) for plan, found in self.results if found.outcome is Outcome.NOT_REPRODUCED)
        return [found for plan, found in passing if compares_files(plan.recipe)]

    def _unproven(self) -> list[str]:
        """The jobs that failed in CI and cannot run here; or any that cannot, if only a guess showed the failure."""
        is_guessed = all(plan.is_guess for plan, found in self.results if found.outcome is None)
        notes = [
            f"The fix is not proved by {plan.recipe.origin}, which the sandbox cannot run."
            for plan, found in self.results
            if found.outcome is Outcome.CANNOT_RUN and (plan.is_red_in_ci or (is_guessed and not plan.is_guess))
        ]
        return [*notes[:3], *([self._about_time()] if self.out_of_time else [])]

    def _about_time(self) -> str:
        origins = listing((plan.recipe.origin for plan in self.out_of_time), spell=str)
        return f"Not run within `jobs_time_budget` ({spell_duration(self.case.policy.jobs_time_budget)}): {origins}."

    def _most_telling(self) -> Reproduction:
        """A job that proved nothing may be the one that fails.

        Unless CI blamed none and the tests pass: then it is only named, if CI is green or it did not even start.
        """
        tried = [(plan, found) for plan, found in self.results if not plan.is_guess]
        stuck = [(plan, found) for plan, found in tried if found.outcome is Outcome.CANNOT_RUN]
        passed = sorted((found for _, found in tried if found in self._judged), key=lambda found: not found.on_update)
        if self.case.failures and any(plan.is_red_in_ci for plan, _ in tried):
            doubts = [found for plan, found in stuck if plan.is_red_in_ci]
        elif passed and passed[0].on_update and not self.case.failures:
            doubts = [found for _, found in stuck if found.failure and self.case.source.is_local]
        else:
            doubts = [found for _, found in stuck]
        if doubts or not passed:
            found = next(iter(doubts), Reproduction(outcome=Outcome.CANNOT_RUN, reason=_NO_PLAN))
            return found.but(reason=" ".join([found.reason, *(each.reason for each in passed[:1])]))
        unrun = listing((plan.recipe.origin for plan, _ in stuck), 3, str)
        notes = [f"The sandbox cannot run {unrun}."] * bool(unrun) + [self._about_time()] * bool(self.out_of_time)
        return passed[0].but(reason=" ".join([passed[0].reason, *notes]))


def installs_alike(one: Recipe, other: Recipe) -> bool:
    return one.but(check=(), origin="") == other.but(check=(), origin="")


def also_broken(recipe: Recipe) -> str:
    """For the model, whose environment is that of the first broken job."""
    commands = clip(" && ".join(step.command for step in recipe.install + recipe.check), 600)
    return f"The update also breaks {recipe.origin}, which a fix must pass too. finish runs it: {commands}"


def _needs_its_own_registry(plan: RecipeCandidate, found: Reproduction) -> bool:
    """The usual commands would take a private package's namesake from the public registry."""
    has_failed_before_its_tests = bool(found.obstacle and found.failure and not found.on_base)
    return has_failed_before_its_tests and (needs_a_login(found.failure) or names_a_registry(plan.recipe))


def _has_tests(plan: RecipeCandidate, found: Reproduction) -> bool:
    return bool(plan.runs_tests or found.on_base or found.on_update)


def _origin(found: Reproduction) -> str:
    return found.recipe.origin if found.recipe else ""
