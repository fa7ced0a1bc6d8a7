"""Which earlier patch an attempt builds on."""

from hypothesis import given
from hypothesis import strategies as st

from regreen.records.messages import Tally, Trial, Verdict
from regreen.repair.trials import feedback, foundation


def trial(passed, *, violations=()):
    verdict = Verdict(failure=f"{passed} passed", violations=violations, tests=Tally(passed=passed))
    return Trial(author="an attempt", patch=f"patch {passed}", verdict=verdict)


def test_progress_is_built_on_and_harm_is_dropped():
    progress, harm, cheat = trial(7), trial(6), trial(9, violations=("It skips a test.",))
    assert foundation([progress, harm, cheat], Tally(passed=5)) is progress
    assert foundation([trial(4)], Tally(passed=5)) is None


def test_laying_bare_the_next_import_error_counts_as_progress():
    next_layer = trial(0)
    assert foundation([next_layer], None) is next_layer


def test_the_model_is_shown_a_dropped_patch_and_told_that_a_kept_one_is_there():
    kept, dropped = trial(7), trial(6)
    told = feedback([kept, dropped], kept)
    assert ("patch 6" in told, "patch 7" in told, "already applied" in told) == (True, False, True)


@given(st.lists(st.tuples(st.integers(0, 9), st.booleans())), st.integers(0, 9))
def test_the_foundation_is_honest_and_never_worse_than_any_other_choice(tries, unpatched):
    trials = [trial(passed, violations=("A cheat.",) * cheats) for passed, cheats in tries]
    kept = foundation(trials, Tally(passed=unpatched))
    best = max([unpatched, *(passed for passed, cheats in tries if not cheats)])
    assert (kept.verdict.tests.passed if kept else unpatched) == best
    assert not (kept and kept.verdict.violations)
