"""How large an update is."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regreen.packages.updates import Update, read_announcement
from regreen.triage.sizes import Size, size_of


@pytest.mark.parametrize(
    ("size", "steps"),
    [
        (Size.PATCH, "1.2.3>1.2.10 0.4.1>0.4.2 0.0.3>0.0.4 v1.2>v1.2.1 2.0>2.0.post1 3.1.1-slim>3.1.2-slim"),
        (Size.MINOR, "1.9>1.10 v4>v4.1.0 ^1.2.3>^1.3.0 2025.1>2025.2 31.0-jre>31.1-jre 2.1.0+a>2.2.0+b"),
        (Size.MAJOR, "1.9>2.0 3>4 0.4.9>0.5.0 0.9>1.0 1.0>1.1rc1 1.0.0>1.0.1-beta.2 2.0.0-rc.1>2.0.0 <2.0><2.1"),
        (Size.UNKNOWN, "2.0>1.9 1.0>1.0 1.0-alpine>1.1-slim ^1.0>~1.1 latest>stable 1234567>1234568"),
    ],
)
def test_sizes(size, steps):
    pairs = [step.split(">", 1) for step in steps.split()]
    assert [(old, new) for old, new in pairs if size_of(Update(name="oak", old=old, new=new)) != size] == []


VERSIONS = st.tuples(*[st.integers(0, 12)] * 3)


@given(VERSIONS, VERSIONS, st.sampled_from(["", "v", "^", "~=", ">= "]), st.sampled_from(["", *map(str, Size)]))
def test_no_label_or_spelling_lets_a_breaking_step_pass_for_a_minor_one(old, new, prefix, kind):
    before, after = (prefix + ".".join(map(str, version)) for version in (old, new))
    [update] = read_announcement(f"Bump oak from {before} to {after}", "", []).updates
    is_compatible = new > old and new[0] == old[0] and (old[0] > 0 or new[1] == old[1])
    assert size_of(update).is_within("minor") == is_compatible
    assert size_of(update.but(kind=kind)) >= size_of(update)
