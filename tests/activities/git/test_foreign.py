"""Other repositories are fetched with real git from the GitHub stand-in, on which every one is private."""

import pytest

from activities.git.foreign import ForeignTrees
from regreen.records.messages import Source


@pytest.mark.parametrize(
    ("caller", "ref", "is_fetched"),
    [("acme/api", "main", True), ("acme/api", "gone", False), ("other/api", "main", False), ("/api", "main", False)],
)
def test_the_token_opens_a_repository_only_to_another_of_its_owner(
    stand_ins, project, tmp_path, caller, ref, is_fetched
):
    stand_ins.github.add_folder("acme/shared", project.root, ci="pass")
    stand_ins.github.add("acme/api")
    foreign = ForeignTrees(stand_ins.settings, Source(repo=caller, head="1", base="0"), tmp_path)
    tree = foreign.fetch("acme/shared", ref)
    assert (tree and tree.text(".", "requirements.txt")) == ("six==1.15.0\n" if is_fetched else None)
    assert not foreign.is_offline
