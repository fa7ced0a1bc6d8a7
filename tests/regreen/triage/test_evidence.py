import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regreen.settings.policy import Policy
from regreen.triage.evidence import is_deployment, is_evidence
from regreen.triage.snapshot import Check, State, WorkflowFile
from regreen.triage.workflow_jobs import jobs_behind
from tests.support.views import BOT, check

CHECKOUT = {"uses": "actions/checkout@v4"}
TESTS = {"run": "npm test"}


def file(path, document):
    return WorkflowFile(path=f".github/{path}", text=json.dumps(document))


def workflow(name="CI", **jobs):
    return file("workflows/ci.yml", {"name": name, "on": "pull_request", "jobs": jobs})


def job(*steps, **more):
    return {"steps": [CHECKOUT, *steps], **more}


def counts(name, *files, **more):
    return is_evidence(
        check(name, **{"event": "pull_request"} | more), files, Policy(), BOT.login, "dependabot/pip/oak-2"
    )


@pytest.mark.parametrize(
    "script",
    [
        "pip install . && python -m pytest", "uv run --no-install-project mypy", "tox run --installpkg dist/a.whl",
        "npm ci\nnpm run build", "pnpm -r lint", "yarn typecheck", "go vet ./...", "cargo +nightly build --no-deps",
        "./gradlew clean build", "mvn -B install -Dlicense.skip", "bundle exec rake", "vendor/bin/pest", "make",
        "dotnet build", "./build.ps1", "bash ci/run.sh", "docker build .", "terraform -chdir=infra validate",
        "helm lint charts/app", "cmake --build ${{ runner.temp }}", "docker compose -f ci.yml run app",
        "./mvnw verify sonar:sonar", "make licenses build",
        "sudo make check", "yarn validate", "npx ng build", "helm unittest .", "mvn dependency:go-offline verify",
        "set +e\npytest\nif [ $? = 1 ]; then exit 1; fi\nexit 0",
    ],
)  # fmt: skip
def test_the_projects_own_commands_are_evidence(script):
    assert counts("main", workflow(main=job({"run": script})))


@pytest.mark.parametrize(
    "script",
    [
        "echo 'no tests'", "exit 0", "npm ci", "pip install pytest", "make install", "npm audit", "tox --version",
        'gh pr merge --auto "$URL"', "npx commitlint --from HEAD~1", "cargo deny check", "./scripts/check-changelog.sh",
        "python .github/scripts/greet.py", "pytest || true", "npm publish", "actionlint", "cargo fmt --check",
        "test -f README.md", "govulncheck ./...", 'if [ "${{ needs.test.result }}" = failure ]; then exit 1; fi',
        "python scripts/add_labels.py", "curl -d 'tests passed' \"$HOOK\"",
        "go run x.example/govulncheck@latest", "./gradlew dependencyCheckAnalyze", "mvn -B dependency:tree",
        "./mvnw sonar:sonar", "./gradlew --version",
        "./scripts/verifyDco.sh", "uv run coverage report", "make help", "set +e\npytest\nexit 0",
    ],
)  # fmt: skip
def test_other_commands_are_not(script):
    assert not counts("test", workflow(test=job({"run": script})))


@pytest.mark.parametrize(
    ("step", "is_proof"),
    [
        ({"uses": "docker/build-push-action@v6"}, True),
        ({"uses": "acme/run-tests@v1"}, True),
        ({"uses": "nick-fields/retry@v3", "with": {"command": "npm test"}}, True),
        ({"uses": "gradle/gradle-build-action@v2", "with": {"arguments": "check"}}, True),
        ({"uses": "./"}, True),
        ({"uses": "gradle/gradle-build-action@v2"}, False),
        ({"uses": "docker/setup-buildx-action@v3"}, False),
        ({"uses": "dorny/test-reporter@v1"}, False),
        ({"uses": "actions/labeler@v5"}, False),
        ({"uses": "actions/dependency-review-action@v4"}, False),
        (TESTS | {"continue-on-error": True}, False),
        (TESTS | {"if": "github.actor != 'dependabot[bot]'"}, False),
        (TESTS | {"if": "${{ github.event_name == 'push' }}"}, False),
        (TESTS | {"if": False}, False),
        (TESTS | {"if": "github.actor != 'renovate[bot]'"}, True),
        (TESTS | {"if": "matrix.os == 'linux'"}, True),
        (TESTS | {"if": "matrix.os == 'linux' && github.actor != 'dependabot[bot]'"}, False),
        (TESTS | {"if": "matrix.os == 'linux' || github.actor != 'dependabot[bot]'"}, True),
        (TESTS | {"if": "github.ref == 'refs/heads/main'"}, False),
        (TESTS | {"if": "${{ !startsWith(github.head_ref, 'dependabot/') }}"}, False),
        (TESTS | {"if": "github.event.pull_request.head.repo.full_name == github.repository"}, True),
        (TESTS | {"if": "hashFiles('skip') == '' && !cancelled()"}, True),
        (TESTS | {"continue-on-error": "${{ github.actor == 'dependabot[bot]' }}"}, False),
        (TESTS | {"continue-on-error": "${{ matrix.experimental }}"}, True),
    ],
)
def test_a_step(step, is_proof):
    assert counts("main", workflow(main=job(step))) == is_proof


def test_a_scanner_that_builds_the_project_is_not_evidence():
    assert not counts("main", workflow(main=job({"uses": "github/codeql-action/init@v3"}, {"run": "make"})))


def test_a_chore_is_known_by_its_name_whatever_script_it_runs():
    script = job({"run": "node tools/run.js"})
    assert counts("main", workflow(main=script))
    assert not counts("label", workflow(label=script))
    assert not counts("main", workflow("CLA Assistant", main=script), workflow="CLA Assistant")


def test_a_check_is_matched_to_the_job_whose_name_fits_best():
    ci = workflow(a=job(TESTS, name="${{ matrix.os }}"), b=job({"run": "true"}, name="All done"), unit=job(TESTS))
    assert counts("ubuntu", ci)
    assert counts("unit (3.12, macos)", ci)
    assert not counts("All done", ci)
    assert not counts("unit", ci, workflow="Another")


def test_a_job_must_check_out_the_update():
    of_pull = {"steps": [CHECKOUT | {"with": {"ref": "${{ github.event.pull_request.head.sha }}"}}, TESTS]}
    of_base = {"steps": [CHECKOUT | {"with": {"ref": "${{ github.base_ref }}"}}, TESTS]}
    assert counts("test", workflow(test=of_pull), event="pull_request_target")
    assert not counts("test", workflow(test=job(TESTS)), event="pull_request_target")
    assert not counts("test", workflow(test=of_base))
    of_main = {"steps": [CHECKOUT | {"with": {"ref": "refs/heads/main"}}, TESTS]}
    assert not counts("test", workflow(test=of_main), event="pull_request_target")
    assert not counts("test", workflow(test=of_main))


def test_a_step_of_an_action_runs_only_if_the_action_does():
    action = file("actions/verify/action.yml", {"runs": {"steps": [TESTS | {"if": "always()"}]}})
    on_push = workflow(test=job({"uses": "./.github/actions/verify", "if": "github.event_name == 'push'"}))
    assert counts("test", on_push, action, event="push")
    assert not counts("test", on_push, action)


def test_the_repositorys_own_actions_and_reusable_workflows_are_read():
    action = file("actions/verify/action.yml", {"runs": {"using": "composite", "steps": [TESTS]}})
    called = file("workflows/shared.yml", {"jobs": {"a": job({"uses": "./.github/actions/verify"}), "b": job()}})
    caller = workflow(call={"uses": "./.github/workflows/shared.yml", "strategy": {}})
    assert counts("call (linux) / a", caller, called, action)
    assert not counts("call (linux) / b", caller, called, action)
    assert not counts("call (linux) / a", caller, called)


@pytest.mark.parametrize(
    ("called", "name", "is_proof"),
    [
        ("node-ci.yml", "shared / Node 22", True),
        ("pipeline.yml", "shared / unit tests (3.12)", True),
        ("node-ci.yml", "shared / Dependency Review", False),
        ("node-ci.yml", "shared / Generate job matrix", False),
        ("labeler.yml", "shared / run", False),
        ("ack.yml", "shared / ack", False),
    ],
)
def test_another_repositorys_workflow_is_judged_by_its_names(called, name, is_proof):
    caller = workflow("PR", shared={"uses": f"acme/shared/.github/workflows/{called}@v1"})
    assert counts(name, caller, workflow="PR") == is_proof


@pytest.mark.parametrize(
    ("name", "app", "url", "is_proof"),
    [
        ("ci/circleci: build", "", "", True),
        ("continuous-integration/jenkins/pr-merge", "", "", True),
        ("api", "", "https://buildkite.example/acme/api/builds/1", True),
        ("acme.api (Linux)", "azure-pipelines", "", True),
        ("ci/circleci: danger", "", "", False),
        ("ci/circleci: deploy", "", "", False),
        ("codecov/patch", "", "https://codecov.example/gitlab/acme", False),
        ("coverage/coveralls", "", "", False),
        ("license/cla", "", "", False),
        ("pre-commit.ci - pr", "", "", False),
        ("test", "coderabbitai", "", False),
        ("DCO", "dco", "", False),
    ],
)
def test_other_checks_count_only_from_a_ci_service(name, app, url, is_proof):
    assert is_evidence(Check(name=name, state=State.PASSED, app=app, url=url), (), Policy()) == is_proof


def test_the_operator_can_vouch_for_any_check_but_the_bots_own():
    policy = Policy(required_checks=("*",))
    assert is_evidence(Check(name="Vercel", state=State.PASSED), (), policy)
    assert not is_evidence(Check(name="renovate/stability-days", state=State.PASSED), (), policy)


def test_a_job_tells_its_secrets_and_whether_it_deploys():
    ci = workflow(test=job(TESTS | {"env": {"A": "${{ secrets.NPM_TOKEN }}"}}), site=job(TESTS, environment="live"))
    assert [found.secrets for found in jobs_behind(check(), (ci,))] == [("NPM_TOKEN",)]
    assert [is_deployment(check(name), (ci,)) for name in ("test", "site")] == [False, True]


def test_a_file_as_windows_saves_it_reads_the_same():
    text = "\ufeffname: CI\r\njobs:\r\n  test:\r\n    steps:\r\n      - run: |\r\n          make\r\n"
    assert counts("test", WorkflowFile(path=".github/workflows/ci.yml", text=text))


KEYS = st.sampled_from(["name", "steps", "uses", "with", "if", "ref", "runs", "strategy", "env", "test"])
LEAVES = st.none() | st.booleans() | st.sampled_from(["", "test", "./.github/workflows/ci.yml", "${{", "a/b@v1"])


@given(st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner), max_leaves=12))
def test_no_job_without_a_command_is_evidence_however_it_is_malformed(body):
    assert not counts("main", workflow(main=body))


KEY = {"env": {"KEY": "${{ secrets.KEY }}"}}
PROBE = KEY | {"id": "ask", "run": 'if [ -n "$KEY" ]; then\n  echo "has=true" >> "$GITHUB_OUTPUT"\nfi'}
ASKING = job(PROBE, outputs={"has": "${{ steps.ask.outputs.has }}"})
FLAG = {"env": {"HAS": "${{ secrets.KEY != '' }}"}}


@pytest.mark.parametrize(
    ("main", "is_proof"),
    [
        (job(TESTS | {"if": "env.KEY != ''"}, **KEY), False),
        (job(TESTS | KEY | {"if": "${{ env.KEY }}"}), False),
        (job(TESTS | {"if": "env.SHARED != '' || github.event_name == 'push'"}), False),
        (job(TESTS | {"if": "env.HAS == 'true'"}, **FLAG), False),
        (job(PROBE, TESTS | {"if": "steps.ask.outputs.has == 'true'"}), False),
        (job({"run": "echo \"ok=${{ secrets.KEY != '' }}\" >> $GITHUB_ENV"}, TESTS | {"if": "env.ok"}), False),
        (job(TESTS | {"if": "needs.asking.outputs.has == 'true'"}), False),
        (job({"uses": "./.github/actions/test", "with": {"key": "${{ secrets.KEY }}"}}), False),
        (job(KEY | {"run": 'if [ -z "$KEY" ]; then\n  echo skipped\n  exit 0\nfi\nnpm test'}), False),
        (job(KEY | {"run": '[ -n "${KEY:-}" ] || exit 0\nnpm test'}), False),
        (job({"run": 'if [ -n "${{ secrets.KEY }}" ]; then\n  npm test\nelse\n  echo skipped\nfi'}), False),
        (job(TESTS, **KEY), True),
        (job(TESTS | {"if": "env.KEY == ''"}, **KEY), True),
        (job(TESTS, {"run": "npm run e2e", "if": "env.KEY != ''"}, **KEY), True),
        (job(TESTS | {"if": "env.KEY != ''"}, env={"KEY": "${{ secrets.KEY || secrets.GITHUB_TOKEN }}"}), True),
        (job(KEY | {"run": 'npm test\nif [ -n "$KEY" ]; then\n  codecov\nfi'}), True),
        (job(KEY | {"run": 'if [ -n "$KEY" ]; then\n  npm run e2e\nelse\n  npm test\nfi'}), True),
        (job(KEY | {"run": 'if [ -z "$KEY" ]; then\n  exit 1\nfi\nnpm test'}), True),
    ],
)
def test_tests_that_are_skipped_without_a_secret_count_for_any_bot_but_dependabot(main, is_proof):
    shared = {"SHARED": "${{ secrets.KEY }}"}
    files = (
        file("workflows/ci.yml", {"name": "CI", "env": shared, "jobs": {"asking": ASKING, "main": main}}),
        file("actions/test/action.yml", {"runs": {"steps": [TESTS | {"if": "inputs.key != ''"}]}}),
    )
    assert counts("main", *files) == is_proof
    assert is_evidence(check("main", event="pull_request"), files, Policy(), "renovate[bot]")
