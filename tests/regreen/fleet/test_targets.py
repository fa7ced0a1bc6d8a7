import pytest
from hypothesis import given
from hypothesis import strategies as st

from regreen.fleet.targets import Target, check_host, parse_target, target_of
from regreen.names import discovery_id, repair_id, triage_id
from regreen.values import UserError

owners = st.from_regex(r"[a-z0-9][a-z0-9-]{0,20}", fullmatch=True).filter(lambda name: name != "orgs")
names = st.from_regex(r"[a-z0-9_][a-z0-9._-]{0,20}", fullmatch=True).filter(lambda name: not name.endswith(".git"))
numbers = st.integers(1, 999_999)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("acme", "acme"),
        ("@Acme", "acme"),
        ("acme/", "acme"),
        ("https://github.com/orgs/acme/repositories?type=all", "acme"),
        ("  Acme/API\r\n", "acme/api"),
        ("\ufeffacme/api", "acme/api"),
        ("acme / api", "acme/api"),
        ("'acme/api'", "acme/api"),
        ("acme/.github", "acme/.github"),
        ("acme/next.js", "acme/next.js"),
        ("github.com/acme/api", "acme/api"),
        ("https://www.github.com/acme/api.git", "acme/api"),
        ("https://github.com/acme/api/pulls?q=is%3Aopen", "acme/api"),
        ("https://github.com/acme/api/tree/main/src#readme", "acme/api"),
        ("git@github.com:acme/api.git", "acme/api"),
        ("ssh://git@github.com:22/acme/api.git", "acme/api"),
        ("acme/api#12", "acme/api#12"),
        ("acme/api #12", "acme/api#12"),
        ("acme/api/pull/12", "acme/api#12"),
        ("<https://github.com/acme/api/pull/12/files#diff-1>", "acme/api#12"),
    ],
)
def test_a_target_is_read_as_people_type_and_paste_it(written, meant):
    assert str(parse_target(written)) == meant


@pytest.mark.parametrize(
    "written",
    ["", " ", "/", "/api", ".", "./api", "acme/..", "a/b/c", "acme#3", "acme/api#", "acme/api#0", "acme/api#x", "a b"],
)
def test_what_names_nothing_is_refused(written):
    with pytest.raises(UserError, match="Write OWNER, OWNER/REPO"):
        parse_target(written)


def test_a_refusal_does_not_repeat_a_password():
    with pytest.raises(UserError) as refusal:
        parse_target("https://me:hunter2hunter2@github.com/")
    assert "hunter2" not in str(refusal.value)


@given(st.text(max_size=60) | st.text("ab/#:.@'1 ", max_size=20))
def test_any_text_is_refused_or_safe_in_a_query(written):
    try:
        target = parse_target(written)
    except UserError:
        return
    assert set(target.path) <= set("abcdefghijklmnopqrstuvwxyz0123456789._-/")


@given(owners, names, numbers)
def test_urls_and_ids_lead_back_to_their_target(owner, name, number):
    repo, pull = Target(owner=owner, name=name), Target(owner=owner, name=name, number=number)
    assert parse_target(f"https://github.com/{owner}/{name}/pull/{number}".upper()).but(host="") == pull
    assert target_of(repair_id(repo.path, number)) == pull
    assert target_of(f"{triage_id(repo.path)}-2026-01-02T03:04:05Z") == repo
    assert target_of(f"{triage_id(repo.path)}/dry-run-12345678") == repo
    assert target_of(f"{discovery_id(owner)}-2026-01-02T03:04:05Z") == Target(owner=owner)


def test_a_name_does_not_cover_a_longer_one():
    assert parse_target("acme").covers(parse_target("acme/api#1"))
    assert not parse_target("acme").covers(parse_target("acme-labs/api"))
    assert not parse_target("acme/api").covers(parse_target("acme/api-docs"))


def test_an_address_on_another_host_is_refused():
    check_host(parse_target("https://github.com/acme/api"), "https://api.github.com")
    check_host(parse_target("https://git.example.com/acme/api"), "https://git.example.com/api/v3")
    with pytest.raises(UserError, match="GITHUB_API_URL"):
        check_host(parse_target("https://git.example.com/acme/api"), "https://api.github.com")
