import pytest

from regreen.releases.advisories import Advisory, read_advisories
from regreen.releases.arrivals import Arrival, objection_to, with_advisories


@pytest.mark.parametrize(
    ("written", "version", "is_affected"),
    [
        (">= 1.0, < 1.2.3", "1.2.2", True),
        (">= 1.0, < 1.2.3", "1.2.3", False),
        ("< 1.10.0", "1.9.0", True),
        ("= 4.4.2", "v4.4.2", True),
        (">= 0", "0.0.1-security", True),
        ("> 0", "0.0.0-beta", True),
        ("< 15.0.0-canary.10", "15.0.0-canary.9", True),
        ("< 2.0.0", "2.0.0-rc.1", True),
        ("< 0.0.0-20220314234659-1baeb1ce4c0b", "0.0.0-20220315160706-3147a52a75dd", False),
        ("<= 5.2.19.RELEASE", "5.2.19", True),
        ("< 32.0.0-android", "32.0.0-jre", False),
        ("< r09", "1.0", None),
    ],
)
def test_ranges_as_github_writes_them(written, version, is_affected):
    assert Advisory(id="a", ranges=(written,)).affects(version) is is_affected


def test_a_withdrawn_advisory_and_another_ecosystems_are_dropped():
    def item(id_, ecosystem="pip", **more):
        affected = {"package": {"ecosystem": ecosystem, "name": "Oak_Tree"}, "vulnerable_version_range": None}
        return {"ghsa_id": id_, "type": "malware", "vulnerabilities": [affected], **more}

    items = [item("a"), item("b", withdrawn_at="2026-01-01T00:00:00Z"), item("c", "npm")]
    assert list(read_advisories("pip", items)) == [("oak-tree", Advisory(id="a", is_malware=True, ranges=(">= 0",)))]


@pytest.mark.parametrize(
    ("written", "old", "introduces", "fixes"),
    [
        ("< 2", "1", False, True),
        ("< 3", "1", False, False),
        ("< 3", "", True, False),
        ("= 2", "1", True, False),
        ("who knows", "1", True, False),
    ],
)
def test_only_a_new_advisory_holds_and_only_one_left_behind_is_a_fix(written, old, introduces, fixes):
    known = [Advisory(id="a", ranges=(written,))]
    found = with_advisories(Arrival(name="oak", version="2", old=old), known, known)
    assert (bool(found.introduces), bool(found.fixes)) == (introduces, fixes)


def test_malware_holds_even_if_the_old_version_is_listed_and_says_so():
    known = [Advisory(id="GHSA-1", is_malware=True, ranges=(">= 0",))]
    objection = objection_to([with_advisories(Arrival(name="oak", version="2", old="1"), known, known)])
    assert objection.startswith("Listed as malware: oak 2 (GHSA-1). So is the old version")
