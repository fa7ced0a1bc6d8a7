from regreen.brief.releases import list_of_releases


def test_releases_come_newest_first_without_pre_releases():
    assert list_of_releases('["1.9.0", "1.10.0", "2.0.0-beta.1", "2.0.0"]') == "2.0.0, 1.10.0, 1.9.0"


def test_older_releases_are_summed_up_by_series():
    printed = "a (2.14)\nAvailable versions: " + ", ".join(
        [*(f"2.{at}" for at in range(15)), "1.2.0", "1.2.1", "1.2.7"]
    )

    assert list_of_releases(printed).endswith("2.1, 2.0, 1.2.0 to 1.2.7")
