"""A merge that breaks its base, as `triage`, `status` and `retry` tell of it."""


def test_a_broken_base_is_shown_first_and_its_version_released_by_retry(fleet, inline, eventually):
    github = fleet.stand_ins.github
    repo, web = github.add("broken/api", pull=[{"on_base": "fails"}]), github.add("broken/web", pull=[{}])
    passes = [inline("triage", repo.name, "--check") for _ in range(3)]
    assert [each.code for each in passes] == [0, 0, 3]
    assert "Merge #2, which reverts it" in " ".join(passes[-1].out.split())
    assert inline("triage", web.name, "--check").code == 3

    def needs():
        return [(need["kind"], need["url"]) for need in inline("status", "broken", "--json").json["needs_person"]]

    eventually(lambda: needs() == [("broken_base", repo.pulls[2].url), ("held", web.pulls[1].url)])
    assert "did not release" in inline("retry", "broken/api#1", "--dry-run").out
    released = inline("retry", "Broken/API#1")
    assert (released.code, "Released requests 2.32.4" in released.out) == (0, True)
    inline("triage", web.name)
    assert web.pulls[1].merged
