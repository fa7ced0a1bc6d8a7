"""The rules that go by what a pull request updates."""

import pytest

from regreen.packages.changes import DiffAccount, PackageChange
from regreen.packages.updates import read_announcement
from regreen.triage.rules import decide
from regreen.triage.snapshot import ChangedFile, State, WorkflowFile
from tests.support.views import BOT, CI, check, commit, view

MINOR = {"merge_up_to": "minor"}
SCRIPTS = "<details>\n<summary>Install script changes</summary>\n<p>This version adds <code>{}</code>.</p>\n</details>"
REPLACEMENT = "| Package | Change |\n|---|---|\n| [oak](https://x.example) → [elm](https://x.example) | `1.0` → `1.1` |"


def moving(old, new, policy=None, name="oak", **more):
    return view(policy, diff=DiffAccount(changes=[PackageChange(name=name, old=old, new=new, **more)]))


def announcing(title, body="", policy=None, **pull):
    announced = read_announcement(title, body, ())
    return view(policy, title=title, updates=announced.updates, lists_every_update=announced.is_complete, **pull)


def stray(path, *allowed):
    return view({"allowed_paths": allowed}, diff=DiffAccount(strays=[path]))


def stale(lock, **pull):
    return view(diff=DiffAccount(stale_locks=[lock]), **pull)


CASES = {
    "major-under-a-patchs-title": (moving("1.0", "2.0", MINOR), "hold", "major"),
    "indirect-major": (moving("1.0", "2.0", MINOR, is_direct=False), "merge", ""),
    "indirect-downgrade": (moving("2.0", "1.0rc1", is_direct=False), "merge", ""),
    "indirect-but-ignored": (moving("", "1.0", {"ignored_dependencies": ["oak"]}, is_direct=False), "ignore", "oak"),
    "indirect-not-allowed": (moving("1", "2", {"allowed_dependencies": ["attrs"]}, is_direct=False), "ignore", "oak"),
    "unread-lock": (view({"ignored_dependencies": ["x"]}, diff=DiffAccount(unread=["bun.lockb"])), "hold", "lockb"),
    "group-read-from-its-diff": (
        announcing("Update all", policy=MINOR, diff=moving("1.0", "1.1").pull.diff),
        "merge",
        "",
    ),
    "earlier-prerelease": (moving("3.0.0-alpha10", "3.0.0-alpha2"), "hold", "downgrade"),
    "later-prerelease": (moving("3.0.0-beta.9", "3.0.0-rc.1"), "merge", ""),
    "prerelease-to-stable": (moving("3.0.0rc1", "3.0.0"), "merge", ""),
    "any-label-is-a-prerelease-on-npm": (moving("1.2.3", "1.3.0-fix.1", ecosystem="node"), "hold", "prerelease"),
    "build-of-an-image": (moving("9.4", "9.5-1731", paths=["Dockerfile"]), "merge", ""),
    "revision-of-an-image": (moving("1.2.3-1", "1.2.4-2", paths=["Dockerfile"]), "merge", ""),
    "dated-image": (moving("noble-20240211", "noble-20250311", paths=["Dockerfile"]), "merge", ""),
    "earlier-revision": (moving("1.2.3-r10", "1.2.3-r9"), "hold", "downgrade"),
    "earlier-post-release": (moving("1.0.post2", "1.0.post1"), "hold", "downgrade"),
    "major-behind-a-digest": (
        announcing("Bump oak from 3.0 to 4.1", diff=moving("a1" * 20, "b2" * 20, paths=["Dockerfile"]).pull.diff),
        "hold",
        "no check",
    ),
    "floating-tag": (moving("v4.2.1", "v4"), "merge", ""),
    "wider-range": (moving("~> 3.8", ">= 3.8, < 5.0"), "merge", ""),
    "lower-cap": (moving(">=1,<3", ">=1,<2"), "hold", "downgrade"),
    "hash-is-no-prerelease": (moving("5.20.v4d48c4c68e7", "5.21.v5f5a_e09fccf1", MINOR), "merge", ""),
    "new-package": (moving("", "1.0"), "hold", "adds oak"),
    "announced-pin": (moving("", "23.1.1", name="attrs"), "merge", ""),
    "replacement": (announcing("Tools", REPLACEMENT, {"allowed_dependencies": ["oak"]}), "hold", "elm"),
    "replacement-by-title": (announcing("chore: replace dependency oak with elm ^1.0"), "hold", "elm"),
    "others-are-no-package": (
        announcing("Bump oak and 2 others", policy={"allowed_dependencies": ["oak"]}),
        "hold",
        "all that it updates",
    ),
    "install-script": (view(body=SCRIPTS.format("postinstall"), checks=[check(state=State.FAILED)]), "hold", "script"),
    "publishing-script": (view(body=SCRIPTS.format("prepare")), "merge", ""),
    "undone": (view(merged_before=7), "hold", "#7"),
    "groups-branch-again": (
        announcing(
            "Update all",
            author=BOT.but(login="renovate[bot]"),
            commits=[commit(author="renovate[bot]")],
            merged_before=7,
        ),
        "merge",
        "",
    ),
    "allowed-folder": (stray("dist/a/index.js", "./dist/"), "merge", ""),
    "allowed-glob": (stray("NOTICE.txt", "**/NOTICE.*"), "merge", ""),
    "beside-an-allowed-folder": (stray("distribute.py", "dist"), "hold", "allowed_paths"),
    "own-settings-are-never-allowed": (stray(".github/regreen.toml", "*"), "hold", "regreen.toml"),
    "stale-lock": (stale("uv.lock"), "repair", "without uv.lock"),
    "stale-lock-of-another-kind": (stale("Gemfile.lock"), "hold", "by hand"),
    "lock-brought-along-since": (stale("uv.lock", files=[ChangedFile(path="uv.lock")]), "merge", ""),
    "unsigned-on-enterprise-server": (view(author=BOT.but(id=12), commits=[commit(signature_valid=None)]), "merge", ""),
    "invalid-on-enterprise-server": (
        view(author=BOT.but(id=12), commits=[commit(signature_valid=False)]),
        "hold",
        "sign",
    ),
}


@pytest.mark.parametrize(("pull", "action", "words"), CASES.values(), ids=CASES)
def test_decision(pull, action, words):
    decision = decide(pull)
    assert (decision.action, words in decision.reason) == (action, True), decision.reason


@pytest.mark.parametrize(
    "label",
    [
        "⛔ Do Not Merge",
        "do-not-merge/hold",
        "don't merge",
        "DNM: test",
        "on_hold",
        "WIP",
        "merge-blocked",
        "not ready",
    ],
)
def test_the_usual_stop_labels_hold(label):
    assert decide(view(labels=["dependencies", label])).action == "hold"


@pytest.mark.parametrize("label", ["automerge", "ready to merge", "no merge conflicts", "unblocked", "placeholder"])
def test_other_labels_do_not(label):
    assert decide(view(labels=[label])).action == "merge"


OTHER = ".github/workflows/other.yml"
OF_OTHER = {"workflow": "Other", "event": "pull_request"}


@pytest.mark.parametrize(
    ("path", "step", "is_run"),
    [
        (OTHER, "{uses: acme/oak@v1}", True),
        (OTHER, "{uses: acme/oak@v1, if: always()}", True),
        (OTHER, "{uses: acme/oak@v1, if: failure()}", False),
        (OTHER, "{uses: acme/oak@v1, if: github.event_name == 'release'}", False),
        (OTHER, """{uses: acme/oak@v1, if: "startsWith(github.ref, 'refs/tags/')"}""", False),
        (OTHER, "{uses: acme/oak-tree@v1}", False),
        ("Dockerfile", "{run: docker build -t app ./api}", False),
        ("Dockerfile", "{run: docker build ., working-directory: api}", False),
        ("compose.yml", "{run: docker compose build}", False),
        ("prod.compose.yml", "{run: make}", False),
        (OTHER, "{run: make}", False),  # only its other job has the action
        (".github/actions/setup/action.yml", "{uses: ./.github/actions/setup}", True),
        (".github/actions/setup/action.yml", "{uses: ./.github/actions/setup-more}", False),
        ("Dockerfile", "{run: docker build -t app .}", True),
        ("Dockerfile", "{run: docker build -f test/Dockerfile .}", False),
        ("Dockerfile", "{uses: docker/build-push-action@v6, with: {context: .}}", True),
        ("Dockerfile", "{uses: docker/build-push-action@v6, with: {context: ./api}}", False),
        ("api/Dockerfile", "{uses: docker/build-push-action@v6, with: {context: ./api}}", True),
        ("Dockerfile.prod", "{run: docker build .}", False),
        ("Dockerfile", "{run: hadolint Dockerfile}", False),
        ("compose.yml", "{run: docker compose up -d}", True),
        ("compose.yml", "{run: docker compose config}", False),
        ("compose.yml", "{run: docker compose -f compose.test.yml up}", False),
    ],
)
def test_a_major_needs_a_check_that_runs_its_file(path, step, is_run):
    text = f"{{name: Other, jobs: {{build: {{steps: [{step}]}}, ship: {{steps: [uses: acme/oak@v1]}}}}}}"
    major = PackageChange(name="acme/oak", old="v1", new="v2", ecosystem="actions", paths=[path])

    def action(change, state=State.PASSED):
        checks = [check(), check("build", state, **OF_OTHER), check("ship", State.SKIPPED, **OF_OTHER)]
        base = {"workflows": [CI, WorkflowFile(path=OTHER, text=text)]}
        return decide(view(base=base, checks=checks, diff=DiffAccount(changes=[change]))).action

    assert action(major) == ("merge" if is_run else "hold")
    assert action(major, State.SKIPPED) == "hold"
    assert action(major.but(new="v1.1")) == "merge"


@pytest.mark.parametrize(
    ("old", "event", "action"),
    [
        ("18", "pull_request", "merge"),
        ("18", "pull_request_target", "hold"),  # which runs the base's file
        ("20", "pull_request", "hold"),
        ("16", "pull_request", "merge"),
    ],
)
def test_a_major_of_a_tool_must_be_in_a_job_that_ran_as_updated(old, event, action):
    text = "{name: Other, env: {N: 16}, jobs: {build: {steps: [with: {n: 18}]}, ship: {steps: [with: {n: 20}]}}}"
    base = {"workflows": [CI, WorkflowFile(path=OTHER, text=text)]}
    diff = DiffAccount(changes=[PackageChange(name="n", old=old, new="22", paths=[OTHER])])
    checks = [check(), check("build", workflow="Other", event=event)]
    assert decide(view(base=base, checks=checks, diff=diff)).action == action
