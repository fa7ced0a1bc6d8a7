"""`explain`, against the GitHub stand-in and real Schedules."""


def test_each_setting_has_its_source_and_each_rule_its_verdict(fleet, regreen, inline):
    own_file = {".github/regreen.toml": 'merge_up_to = "patch"'}
    pulls = [{"title": "Bump rich from 13.9.4 to 14.0.0"}, {"author": "sam", "author_type": "User"}]
    fleet.stand_ins.github.add("told/svc-pay", contents=own_file, pull=pulls)
    (regreen.folder / "regreen.toml").write_text('min_age = "1h"\n[repos."told/svc-*"]\nmax_merges = 2')
    inline("watch", "told/svc-pay", "--every=1d", "--dry-run")
    inline("pause", "told", "--reason", "Freeze")

    found = inline("explain", "Told/SVC-pay#1", "--json").json
    assert (found["mode"], found["pause"]["reason"], found["every"]) == ("paused", "Freeze", "1d")
    assert "@" in found["pause"]["by"]
    assert [tuple(found["settings"][name].values()) for name in ("min_age", "max_merges", "merge_up_to")] == [
        ("1h", "regreen.toml"),
        (2, 'regreen.toml, [repos."told/svc-*"]'),
        ("patch", ".github/regreen.toml"),
    ]
    assert found["settings"]["dry_run"] == {"value": True, "source": "`regreen watch told/svc-pay`"}
    assert [rule["rule"] for rule in found["pull"]["rules"] if rule["verdict"] != "passes"] == ["too_large"]
    assert (found["pull"]["action"], found["pull"]["needs_person"]) == ("hold", True)

    assert "not among the allowed bots. (This decides.)" in inline("explain", "told/svc-pay#2").out
    assert 'merge_method = "squash"' in inline("explain", "told/svc-pay").out
    for target, complaint in {"told": "told/REPO", "told/nope": "does not exist", "told/svc-pay#9": "9"}.items():
        ran = inline("explain", target)
        assert (ran.code, complaint in ran.err) == (2, True), ran.err
    assert not [write for write in fleet.stand_ins.github.writes if write.repo == "told/svc-pay"]
