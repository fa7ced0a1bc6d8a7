"""Situations that triage must get right. Each is one repository, with one pull request that is judged."""

from tests.activities.github.harness import RENOVATE, check, renovate

DEPENDABOT = "dependabot[bot]"
FAILING = [check(conclusion="failure")]
MINOR = {"merge_up_to": "minor"}
WORKFLOW = ".github/workflows/release.yml"
STEPS = "on: push\njobs:\n  release:\n    steps:\n      - uses: actions/checkout@v4\n      - run: make\n"
CI = {".github/workflows/ci.yml": "name: CI\non: pull_request\njobs:\n  test:\n    steps:\n      - run: make test\n"}
MOVED = {"base_changes": {"poetry.lock": "# later\n"}}
SETTINGS_FILE = ".github/regreen.toml"
SKIPPABLE = [{}, {"author": "github-actions[bot]", "message": "Rebuild dist [Skip-Dependabot]"}]
PYPROJECT = '[project]\ndependencies = ["requests=={}"]\n'
LOCK = '[[package]]\nname = "requests"\nversion = "{}"\n'
PADDING = "#" * 600_000 + "\n"  # more than GraphQL gives of a file
GROUP = """Bump the tools group with 2 updates

Updates `linter` from 3.1.0 to 3.2.0
Updates `bundler` from {}

---
updated-dependencies:
- dependency-name: linter
  update-type: version-update:semver-minor
- dependency-name: bundler
...
"""


def case(expect, words="", repo=None, policy=None, **pull):
    """`expect` is what two passes do, and `words` are in the first one's reason."""
    return {"expect": expect, "words": words, "repo": {"pull": [pull], **(repo or {})}, "policy": policy or {}}


def status(context, state):
    return [{"context": context, "state": state}]


SITUATIONS = {
    "green": case("merge", "Green: test passed"),
    "green-major": case("merge", title="Bump click from 7.1.2 to 8.1.0"),
    "green-renovate": case("merge", **renovate()),
    "dry-run-of-green": case("nothing", "Green", policy={"dry_run": True}),
    "dry-run-of-conflict": case("nothing", "conflicts", policy={"dry_run": True}, mergeable="CONFLICTING"),
    "dry-run-of-cancelled": case("nothing", policy={"dry_run": True}, checks=[check(conclusion="cancelled")]),
    # Whose it is
    "person": case("nothing", "not among the allowed bots", author="sam", author_type="User"),
    "person-named-like-the-bot": case("nothing", author="dependabot", author_type="User"),
    "other-app": case("nothing", author="helper[bot]"),
    "deleted-account": case("nothing", "deleted account", author="ghost"),
    "fork": case("nothing", "fork", fork=True),
    "draft": case("nothing", "draft", draft=True),
    "self-hosted-user": case("merge", policy={"bots": ["Updater"]}, author="updater", author_type="User"),
    "self-hosted-app": case("merge", policy={"bots": ["app/updater"]}, author="updater[bot]"),
    "bot-with-another-id": case("nothing", policy={"bots": ["dependabot[bot]:1"]}),
    "persons-commit": case("nothing", "is by sam", commits=[{}, {"author": "sam"}]),
    "persons-commit-on-page-two": case("nothing", "is by sam", commits=[*[{}] * 110, {"author": "sam"}, {}]),
    "long-branch-of-the-bots": case("merge", commits=[{}] * 120),
    "rebased-by-a-person": case("nothing", "is by sam", commits=[{"committer": "sam"}]),
    "other-bots-commit": case("nothing", commits=[{}, {"author": RENOVATE}]),
    "invalid-signature": case("nothing", "signature", commits=[{"signature": "invalid"}]),
    "unsigned-as-github": case("nothing", "signature", commits=[{"signature": "none"}]),
    "unsigned-as-dependabot": case("nothing", "signature", commits=[{"committer": DEPENDABOT}]),
    "look-alike-ledger": case("merge", comments=[{"author": "sam", "body": "<!-- regreen-ledger e30= -->"}]),
    "ledger-edited-by-a-person": case(
        "nothing",
        "edited",
        comments=[{"author": "regreen-bot", "editor": "sam", "body": "<!-- regreen-ledger e30= -->"}],
    ),
    # What it changes
    "source-file": case("nothing", "src/app.py", files=["requirements.txt", "src/app.py"]),
    "source-file-on-page-two": case("nothing", "z.py", files=[*(f"p{n}/requirements.txt" for n in range(105)), "z.py"]),
    "action-version": case("merge", title="Bump actions/checkout from 4 to 5", files=[".github/workflows/ci.yml"]),
    "unannounced-action": case(
        "nothing",
        WORKFLOW,
        repo={"contents": {WORKFLOW: STEPS} | CI},
        changes={WORKFLOW: STEPS.replace("@v4", "@v4.1")},
    ),
    "major-that-no-check-runs": case("nothing", "no check", title="Bump actions/cache from 4 to 5", files=[WORKFLOW]),
    "skip-marker-and-conflict": case("rebase", mergeable="CONFLICTING", commits=SKIPPABLE),
    "skip-marker-and-green": case("nothing", "github-actions", commits=SKIPPABLE),
    "lock-file-left-behind": case(
        "repair",
        "without uv.lock",
        repo={"contents": {"pyproject.toml": PYPROJECT.format("2.32.3"), "uv.lock": LOCK.format("2.32.3")}},
        changes={"pyproject.toml": PYPROJECT.format("2.32.4")},
    ),
    "downgrade-at-the-end-of-a-long-lock-file": case(
        "nothing",
        "downgrade",
        repo={"contents": {"uv.lock": PADDING + LOCK.format("2.32.3")}},
        changes={"uv.lock": PADDING + LOCK.format("2.31.0")},
    ),
    "image-with-no-date": case("nothing", "first offered", title="Bump node from 22.1 to 22.2", files=["Dockerfile"]),
    "image-version": case(
        "merge", title="Bump node from 22.1 to 22.2", files=["Dockerfile", "compose.yaml", ".nvmrc"], age="4d"
    ),
    "manifest-and-lock": case("merge", files=["web/package.json", "web/package-lock.json"]),
    "workflow-step": case(
        "nothing", WORKFLOW, repo={"contents": {WORKFLOW: STEPS} | CI}, changes={WORKFLOW: STEPS.replace("make", "env")}
    ),
    "loosens-its-own-settings": case(
        "nothing", repo={"contents": {SETTINGS_FILE: 'merge_up_to = "patch"'}}, changes={SETTINGS_FILE: ""}
    ),
    # Green means
    "no-checks": case("nothing", "No check has tested", checks=[]),
    "only-renovates-status": case(
        "nothing", "No check", **renovate(checks=[], statuses=status("renovate/stability-days", "success"))
    ),
    "renovate-says-too-young": case(
        "nothing", "stability", **renovate(statuses=status("renovate/stability-days", "pending"))
    ),
    "status-alone": case("merge", "ci/build", checks=[], statuses=status("ci/build", "success")),
    "optional-check-running": case(
        "nothing", repo={"required_checks": ["test"]}, checks=[check(), check("e2e", status="in_progress")]
    ),
    "required-never-reported": case("nothing", "e2e", repo={"required_checks": ["e2e"], "admin": True}),
    "required-as-others-see-it": case("nothing", "e2e", repo={"required_checks": ["e2e"]}),
    "required-by-ruleset": case("nothing", "e2e", repo={"ruleset": {"required_checks": ["e2e"]}}),
    "required-of-another-app": case(
        "nothing", "not reported", repo={"ruleset": {"required_checks": ["test"], "required_app": "buildkite"}}
    ),
    "required-by-policy": case("nothing", "e2e", policy={"required_checks": ["e2e"]}),
    "skip-beside-success": case("merge", checks=[check(), check("docs", "skipped")]),
    "skip-hides-no-failure": case("repair", "Failed: test", checks=[*FAILING, check(conclusion="skipped")]),
    "sign-off-alone": case("nothing", "DCO did not run", checks=[check("DCO", app="dco")]),
    "queued-for-a-month": case("nothing", "Unfinished after 2h", age="30d", checks=[check(status="queued")]),
    "run-without-jobs-for-a-month": case(
        "nothing", "Unfinished after 2h: E2E", age="30d", stalled_runs=[{"workflow": "E2E", "conclusion": "queued"}]
    ),
    "workflow-fails-without-jobs": case(
        "nothing", "start: .github/workflows/e2e.yml", stalled_runs=[{"workflow": "E2E", "conclusion": "failure"}]
    ),
    "job-that-may-fail": case(
        "nothing", "not repaired", checks=[check(), check("nightly", "failure", continue_on_error=True)]
    ),
    "skips-alone": case("nothing", checks=[check(conclusion="skipped"), check("docs", "neutral")]),
    "passed-on-second-run": case("merge", checks=[*FAILING, check()]),
    "second-run-queued": case("nothing", checks=[check(), check(status="queued")]),
    "workflow-held": case("nothing", "approval", stalled_runs=[{"workflow": "E2E"}]),
    "workflow-invalid": case("nothing", "start", stalled_runs=[{"workflow": "E2E", "conclusion": "startup_failure"}]),
    "workflow-without-jobs-yet": case("nothing", "E2E", stalled_runs=[{"workflow": "E2E", "conclusion": "queued"}]),
    "stale-check": case("nothing", "Stale", checks=[check(), check("e2e", "stale")]),
    "just-pushed": case("nothing", "less than 2m", age="30s"),
    "many-passing": case("merge", "test passed", passing_checks=250),
    "ignored-failure": case("merge", policy={"ignored_checks": ["cov*"]}, checks=[check(), check("cover", "failure")]),
    "ignored-is-no-evidence": case("nothing", "No check", policy={"ignored_checks": ["test"]}),
    "checks-unreadable": case("nothing", "doctor", repo={"denied": ["checks:read"]}),
    "statuses-unreadable": case("nothing", repo={"denied": ["statuses:read"]}, statuses=status("ci", "failure")),
    # Red
    "failure": case("repair", "Failed: test", checks=FAILING),
    "failed-on-second-run": case("repair", checks=[check(), *FAILING]),
    "same-name-in-two-workflows": case("repair", checks=[check("test", "failure", workflow="API"), check()]),
    "same-name-for-two-events": case("repair", checks=[check("test", "failure", event="push"), check()]),
    "same-name-in-two-apps": case("repair", checks=[check("test", "failure", app="circleci"), check()]),
    "same-name-as-a-status": case("repair", statuses=status("test", "error")),
    "failure-on-page-two": case("repair", passing_checks=130, checks=FAILING),
    "failure-with-cancelled-sibling": case("repair", checks=[*FAILING, check("test (3.12)", "cancelled")]),
    "cancelled": case("rerun", checks=[check(conclusion="cancelled")]),
    "timed-out": case("rerun", checks=[check(conclusion="timed_out"), check("lint", "timed_out")]),
    "cancelled-elsewhere": case("nothing", "only GitHub Actions", checks=[check("test", "cancelled", app="circleci")]),
    "cancelled-long-ago": case("nothing", "month ago", age="40d", checks=[check(conclusion="cancelled")]),
    "base-red": case("nothing", "same fails on main", repo={"base_checks": FAILING}, checks=FAILING),
    "base-red-on-page-two": case(
        "nothing", "same fails", repo={"base_checks": [*(check(f"c{n}") for n in range(110)), *FAILING]}, checks=FAILING
    ),
    "base-red-in-part": case("repair", repo={"base_checks": FAILING}, checks=[*FAILING, check("lint", "failure")]),
    "base-red-to-be-fixed": case("repair", repo={"base_checks": FAILING}, policy={"fix_base": True}, checks=FAILING),
    "red-without-sandbox": case("nothing", "sandbox", policy={"sandbox": False}, checks=FAILING),
    "verify-all": case("repair", "verify_all", policy={"verify_all": True}),
    # Rebases
    "conflict-dependabot": case("rebase", mergeable="CONFLICTING"),
    "conflict-renovate": case("rebase", **renovate(mergeable="CONFLICTING")),
    "conflict-renovate-without-box": case("rebase", **renovate(box="", mergeable="CONFLICTING")),
    "conflict-before-ci": case("rebase", mergeable="CONFLICTING", checks=FAILING),
    "conflict-over-a-person": case("nothing", **renovate(mergeable="CONFLICTING", commits=[{}, {"author": "sam"}])),
    "never-computed": case("nothing", "whether it can merge. That has lasted over 2h", mergeable="UNKNOWN"),
    "behind-without-rule": case("merge", behind=True),
    "behind-with-rule": case("rebase", repo={"protection": {"strict": True, "required_checks": ["test"]}}, behind=True),
    # Checks that are not about what would land
    "lock-file-moved": case("rebase", "poetry.lock", repo=MOVED, behind=True),
    "lock-file-moved-before-a-queue": case("enqueue", repo=MOVED | {"ruleset": {"merge_queue": True}}, behind=True),
    "base-turned-red": case("rebase", "turned red", repo={"base_checks": FAILING}, behind=True),
    "base-was-red-already": case("merge", repo={"base_checks": FAILING}, behind=True, old_base_checks=FAILING),
    "base-was-mended": case("rebase", "passes there now", behind=True, checks=FAILING, old_base_checks=FAILING),
    "base-only-moved": case("repair", behind=True, checks=FAILING),
    "every-check-expired": case("rebase", "deleted", age="120d"),
    "failure-expired": case("rebase", "deleted", age="120d", checks=[*FAILING, check("lint", age="9d")]),
    "retention-is-long": case("merge", repo={"retention": "400d"}, age="120d"),
    # Merging
    "head-moves": case("nothing", "head moved", on_merge="head_moves"),
    "base-moves": case("merge", on_merge="base_modified_once"),
    "reply-lost": case("merge", "Green", on_merge="reply_lost"),
    "forbidden": case("nothing", "Contents write", on_merge="forbidden"),
    "only-rebase-merges": case("merge", repo={"merge_methods": ["rebase"]}),
    "ruleset-narrows-methods": case("merge", repo={"ruleset": {"merge_methods": ["merge"]}}),
    "linear-history": case("merge", repo={"protection": {"linear_history": True}}, policy={"merge_method": "merge"}),
    "merge-queue": case("enqueue", repo={"ruleset": {"merge_queue": True}}),
    "needs-review": case("nothing", "approving review", repo={"protection": {"approvals": 1}, "admin": True}),
    "approves": case("approve merge", repo={"protection": {"approvals": 1}}, policy={"approve": True}),
    "approval-not-enough": case(
        "approve", "not enough", repo={"protection": {"approvals": 2}, "admin": True}, policy={"approve": True}
    ),
    "never-approves-red": case("repair", policy={"approve": True}, checks=FAILING),
    "changes-requested": case("nothing", "changes", reviews=[{"author": "sam", "state": "CHANGES_REQUESTED"}]),
    "changes-requested-by-a-passer-by": case("merge", reviews=[{"author": "kim", "state": "CHANGES_REQUESTED"}]),
    "could-bypass": case("nothing", "bypass_rules", repo={"ruleset": {"approvals": 1, "bypass": True}}),
    "bypasses": case("merge", repo={"ruleset": {"approvals": 1, "bypass": True}}, policy={"bypass_rules": True}),
    "cannot-bypass": case("nothing", "review", repo={"ruleset": {"approvals": 1}}, policy={"bypass_rules": True}),
    "changes-requested-by-a-review-bot": case(
        "nothing", "changes", reviews=[{"author": "reviewer[bot]", "state": "CHANGES_REQUESTED"}]
    ),
    "changes-requested-then-approved": case(
        "merge", reviews=[{"author": "sam", "state": "CHANGES_REQUESTED"}, {"author": "sam", "state": "APPROVED"}]
    ),
    "workflows-permission": case(
        "nothing",
        "Workflows permission",
        repo={"denied": ["workflows:write"]},
        title="Bump actions/checkout from 4.1 to 4.2",
        files=[WORKFLOW],
    ),
    # Policy
    "hold-label": case("nothing", "regreen:hold", labels=["Regreen:Hold"]),
    "hold-label-on-page-two": case("nothing", "regreen:hold", labels=[*map(str, range(100)), "regreen:hold"]),
    "too-young": case("nothing", "min_age", policy={"min_age": "3d"}),
    "old-enough": case("merge", policy={"min_age": "3d"}, age="4d"),
    "ignored-dependency": case("nothing", "requests", policy={"ignored_dependencies": ["req*"]}),
    "minor": case("merge", policy=MINOR, title="chore(deps): bump attrs from 23.1 to 23.2 in /worker"),
    "major": case("nothing", "major update", policy=MINOR, title="Bump actions/cache from 3 to 4"),
    "zero-minor": case("nothing", policy=MINOR, title="Bump ruff from 0.5.7 to 0.6.0"),
    "prerelease": case("nothing", policy=MINOR, title="Bump rack from 3.0.0 to 3.1.0.beta.1"),
    "range": case("merge", policy=MINOR, title="Update pytz requirement from ~=2024.1.1 to ~=2024.1.2"),
    "group-of-minors": case("merge", policy=MINOR, title="Tools", commits=[{"message": GROUP.format("2.0 to 2.1")}]),
    "group-with-a-major": case("nothing", policy=MINOR, title="Tools", commits=[{"message": GROUP.format("2 to 3")}]),
    "table-minor": case("merge", policy=MINOR, **renovate("^4.0.2", "^4.1.0")),
    "table-major": case("nothing", policy=MINOR, **renovate("4.9.0", "5.0.0")),
    "unknown-size": case("nothing", policy=MINOR, author=RENOVATE, title="Lock file maintenance"),
    "own-file-tightens": case(
        "nothing",
        "merge_up_to is patch",
        repo={"contents": {SETTINGS_FILE: 'merge_up_to = "patch"'}},
        **renovate("1.0", "1.1"),
    ),
    "own-file-cannot-loosen": case(
        "nothing", repo={"contents": {SETTINGS_FILE: 'merge_up_to = "major"'}}, policy=MINOR, **renovate("1.0", "2.0")
    ),
}
