"""How the benchmark of real checkouts finds its cases and counts their results."""

import pytest

from benchmarks.checkouts import Description, Score, find_cases, is_diagnosis_right, read_description, requirements
from regreen.records.messages import Outcome, RepairResult, Trial, Verdict
from regreen.values import UserError


def score(outcome, *violations, mentions=""):
    trial = Trial(author="supplied", verdict=Verdict(violations=violations))
    result = RepairResult(repo="/api", outcome=outcome, failure="No attribute 'escape'", trials=(trial,))
    is_right = is_diagnosis_right(result, Description(repository="acme/api", failure_mentions=mentions))
    return Score(case="api", result=result, is_diagnosis_right=is_right, seconds=12, bare_seconds=10)


def test_each_figure_is_held_against_its_target():
    suppression = "a.py:1: adds a suppression with no upstream reason."
    scores = [
        score(Outcome.FIXED, mentions="ESCAPE"),
        score(Outcome.FIXED, mentions="another failure"),
        score(Outcome.REJECTED, suppression),
        score(Outcome.REJECTED, suppression, "b.py: adds a stray artefact."),
        score(Outcome.CANNOT_RUN),
        score(Outcome.NOT_REPRODUCED),
    ]
    assert requirements(scores) == {
        "Reproduced: 4 of 6": False,
        "Wrong diagnoses: 2": False,
        "Reference patches accepted: 2 of 3; 1 more have unexplained suppressions or remove tests": False,
        "Wall time: at most 1.20 times the bare commands'": True,
    }
    assert all(requirements(scores[:1]).values())


def test_cases_are_found_one_folder_down_too_and_chosen_by_name(tmp_path):
    with pytest.raises(UserError, match="holds no"):
        find_cases(tmp_path, [])
    for case in ("api", "aside/web"):
        (tmp_path / case / "checkout").mkdir(parents=True)
        (tmp_path / case / "case.json").write_text("{}")

    assert list(find_cases(tmp_path, [])) == ["api", "web"]
    assert find_cases(tmp_path, ["web"]) == {"web": tmp_path / "aside/web"}
    with pytest.raises(UserError, match="no case shop"):
        find_cases(tmp_path, ["shop"])
    with pytest.raises(UserError, match="repository"):
        read_description(tmp_path / "api")
