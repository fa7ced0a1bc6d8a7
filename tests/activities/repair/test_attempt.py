"""The tool loop, with a real checkout and a real sandbox. The model is scripted."""

import json
import subprocess
from itertools import pairwise

import pytest

from activities.repair import attempt as loop
from activities.repair.attempt import attempt_fix
from regreen.packages.updates import Update
from regreen.records import messages
from regreen.records.messages import Assignment, Baseline, Case, Ending, Problem, Recipe, Source, Step
from regreen.settings.policy import Policy
from rehearsal import replies
from rehearsal.replies import delete, edit, finish, give_up, read, run, run_checks, search, write

FILES = {
    "app.js": b"module.exports = require('greeter').hello();\n",
    "check.sh": b"grep -q 'greet()' app.js || { echo 'TypeError: hello is not a function'; exit 1; }\n",
    "package.json": b'{"dependencies": {"greeter": "2.0.0"}}\n',
    "windows.sh": b"\xef\xbb\xbf# old\r\necho old\r\n",
    "latin.txt": b"caf\xe9 old\n",
    "upstream/package.json": b'{"name": "greeter", "version": "2.0.0"}\n',
    "upstream/index.js": b"exports.greet = () => 'hi';\n",
    "upstream/CHANGELOG.md": b"## 2.0.0\n\n- Renamed `hello` to `greet`.\n- Faster.\n\n## 1.0.0\n\n- Added `hello`.\n",
}
RECIPE = Recipe(
    install=(Step(command="mkdir -p node_modules && cp -rT upstream node_modules/greeter"),),
    check=(Step(command="sh check.sh"),),
    origin="the test",
)
FIX = edit("app.js", "hello()", "greet()")


def git(folder, *words, patch=None):
    command = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *words]
    return subprocess.run(command, cwd=folder, input=patch, capture_output=True, check=True).stdout.decode().strip()


@pytest.fixture(scope="module")
def assignment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    (folder / "upstream").mkdir()
    for path, content in FILES.items():
        (folder / path).write_bytes(content)
    (folder / "windows.sh").chmod(0o755)
    (folder / "link").symlink_to(canary := tmp_path_factory.mktemp("outside") / "canary")
    canary.write_text("the canary sings")
    manifest = folder / "upstream/package.json"
    manifest.write_text(manifest.read_text().replace("2.0.0", "1.0.0"))
    git(folder, "init")
    git(folder, "add", ".")
    git(folder, "commit", "--message=Start")
    manifest.write_bytes(FILES["upstream/package.json"])
    git(folder, "commit", "--all", "--message=Update")
    head, base = git(folder, "rev-parse", "HEAD", "HEAD~").split()
    case = Case(
        source=Source(repo=str(folder), head=head, base=base),
        policy=Policy(),
        updates=(Update(name="greeter", old="1.0.0", new="2.0.0"),),
        changed_files=("package.json",),
    )
    problem = Problem(case=case, recipe=RECIPE, baseline=Baseline())
    return Assignment(problem=problem, brief="# Repair acme/api", token_allowance=1_000_000)


@pytest.fixture
def play(host, gemini, assignment):
    def play(*turns, resume_from=None, **changes):
        gemini.script(attempts=[turns])
        return host.run(attempt_fix, assignment.but(**changes), resume_from)

    return play


def told(gemini, turn):
    """What the tools answered to that turn, counted from 1."""
    return [result.get("output") or f"error: {result['error']}" for result in gemini.calls[turn].results]


def test_the_model_can_look_around_edit_check_and_finish(play, gemini):
    upstream = read("index.js", package="greeter") + search("greet", package="greeter", glob="*.js")
    notes = replies.call("read_changelog", package="greeter", words=["hello"])

    attempt = play(search("hello\\(") + read("app.js") + upstream + notes + run_checks(), FIX + run_checks(), finish())

    found, shown, source, in_package, changelog, red = told(gemini, 1)
    assert found.startswith("app.js:1:")
    assert "1: module.exports" in shown
    assert "exports.greet" in source
    assert "greeter/index.js:1:" in in_package
    assert changelog == "[2.0.0] - Renamed `hello` to `greet`."
    assert "TypeError: hello is not a function" in red
    assert told(gemini, 2)[1] == "The checks pass.\nIn the patch: app.js."
    assert (attempt.ending, attempt.cause, attempt.usage.calls) == (Ending.FINISHED, "A scripted cause.", 3)
    assert "+module.exports = require('greeter').greet();" in attempt.patch
    assert "> edit_file" in attempt.transcript


def test_a_simple_fix_takes_one_call(play):
    attempt = play(FIX + finish())

    assert (attempt.ending, attempt.usage.calls, attempt.evidence) == (Ending.FINISHED, 1, ())


def test_finish_goes_on_while_the_checks_fail_and_only_a_new_failure_gets_a_brief(play, gemini):
    check = "grep -q 'greet()' app.js || { echo 'app.js:1: TypeError: hello is not a function'; exit 1; }\n"

    attempt = play(write("check.sh", check) + finish(), delete("latin.txt") + finish(), FIX + finish())

    new, known = told(gemini, 1)[1], told(gemini, 2)[1]
    assert all(words in new for words in ("in a new way", "1: module.exports", "Renamed `hello` to `greet`"))
    assert known.startswith("The checks fail.\n")
    assert "not handed in" in known
    assert (attempt.ending, attempt.usage.calls) == (Ending.FINISHED, 3)
    assert [piece in new for piece in attempt.evidence] == [True]


def test_finish_runs_the_other_jobs_too(play, gemini, assignment):
    lint = RECIPE.but(check=(Step(command="test ! -e latin.txt"),), origin="job lint")
    baseline = Baseline(jobs=(messages.TestJob(recipe=lint, baseline=Baseline()),))

    attempt = play(FIX + finish(), delete("latin.txt") + finish(), problem=assignment.problem.but(baseline=baseline))

    assert told(gemini, 1)[1].startswith("With the patch, job lint fails:")
    assert (attempt.ending, attempt.usage.calls) == (Ending.FINISHED, 2)


@pytest.mark.parametrize(("package", "ecosystem", "release"), [("ms", "node", "2.1.3"), ("six", "python", "1.16.0")])
def test_a_package_s_releases_are_listed(play, gemini, package, ecosystem, release):
    attempt = play(replies.call("list_releases", package=package, ecosystem=ecosystem), give_up())

    assert release in told(gemini, 1)[0].split(", ")
    assert release in attempt.evidence[0]


def test_each_request_only_adds_to_the_one_before_and_keeps_its_signatures(play, gemini):
    attempt = play(
        read("app.js"), replies.say("Hm."), replies.empty(), FIX, finish(), brief="# Repair\n" + "x " * 9_000
    )

    assert [call.status for call in gemini.calls] == [200] * 5  # the stand-in refuses a dropped signature
    for earlier, later in pairwise([call.body for call in gemini.calls]):
        assert later["contents"][: len(earlier["contents"])] == earlier["contents"]
        assert (later["systemInstruction"], later["tools"]) == (earlier["systemInstruction"], earlier["tools"])
    assert attempt.usage.cached_tokens > attempt.usage.input_tokens / 2


def test_edits_keep_line_endings_encoding_and_mode(play, assignment, tmp_path):
    edits = write("windows.sh", "# old\necho new\necho newer\n") + edit("latin.txt", "old", "new")

    attempt = play(edits + FIX + finish())

    git(tmp_path, "clone", assignment.problem.case.source.repo, "copy")
    git(tmp_path / "copy", "apply", patch=attempt.patch.encode())
    assert (tmp_path / "copy/windows.sh").read_bytes() == b"\xef\xbb\xbf# old\r\necho new\r\necho newer\r\n"
    assert (tmp_path / "copy/latin.txt").read_bytes() == b"caf\xe9 new\n"
    assert "mode" not in attempt.patch


def test_only_what_the_model_means_to_keep_enters_the_patch(play):
    commands = run("sed -i s/hello/greet/ app.js; echo x > scratch.txt; echo y > wanted.js; echo z >> check.sh")
    tidying = (
        replies.call("keep_files", paths=["wanted.js"])
        + replies.call("revert_file", path="check.sh")
        + delete("latin.txt")
    )

    attempt = play(commands, tidying + finish())

    paths = [line.split(" b/")[1] for line in attempt.patch.splitlines() if line.startswith("diff --git")]
    assert paths == ["app.js", "latin.txt", "wanted.js"]


def test_a_failing_command_is_digested_and_the_checks_warn_of_the_gates(play, gemini):
    noisy = run("seq 20000; echo 'Error: the needle'; seq 20000; exit 3")

    play(noisy + edit("app.js", "hello();", "greet(); // @ts-ignore") + run_checks(), give_up())

    output, _, checks = told(gemini, 1)
    assert output.startswith("Exit code 3.")
    assert "Error: the needle" in output
    assert len(output) < 1_000
    assert "The gates would reject this: app.js:1: adds a suppression" in checks


def test_a_mistake_is_told_to_the_model_and_no_tool_leaves_the_checkout(play, gemini):
    outside = read("link") + write("link", "x") + write("../x", "x") + write(".git/config", "x") + write(".env", "A=1")
    mistakes = (
        read("absent.js") + edit("app.js", "absent", "x") + replies.call("teleport") + replies.call("read_file", line=1)
    )

    attempt = play(outside + mistakes + finish(), give_up("No way."))

    assert all(result.startswith("error: ") for result in told(gemini, 1)), told(gemini, 1)
    assert "canary sings" not in json.dumps(gemini.calls[1].body)
    assert (attempt.ending, attempt.cause, attempt.patch) == (Ending.GAVE_UP, "No way.", "")


@pytest.mark.parametrize(
    ("reply", "cause", "calls"),
    [
        (replies.empty(), "empty", 3),
        (replies.malformed(), "malformed", 3),
        (replies.cut_off(FIX + finish()), "cut off", 3),
        (replies.ScriptedReply((FIX + finish()).parts, "SAFETY"), "SAFETY", 3),
        (replies.say("I have fixed it."), "without a tool call", 3),
        (finish(), "The patch is empty", 3),
        (replies.blocked(), "blocked", 1),
    ],
)
def test_an_unusable_reply_is_never_success(play, reply, cause, calls):
    attempt = play(reply)

    assert (attempt.ending, attempt.patch, attempt.usage.calls) == (Ending.BROKE_OFF, "", calls)
    assert cause in attempt.cause


def test_a_model_that_never_finishes_is_warned_and_stopped(play, gemini, monkeypatch):
    monkeypatch.setattr(loop, "MAX_REPLIES", 6)

    attempt = play(read("app.js"))

    assert (attempt.ending, attempt.usage.calls) == (Ending.BROKE_OFF, 6)
    assert ["note" in call.results[0] for call in gemini.calls[1:]] == [False, False, True, True, True]


def test_the_budget_is_checked_before_each_call(play, gemini):
    attempt = play(FIX, read("app.js"), token_allowance=12_000)

    assert attempt.ending is Ending.OUT_OF_TOKENS
    assert 1 < attempt.usage.calls == len(gemini.calls)
    assert attempt.usage.tokens <= 12_000
    assert "greet()" in attempt.patch


def test_a_fault_resumes_from_the_checkpoint_with_the_patch_and_repeats_no_call(play, host, gemini):
    turns = (FIX, read("app.js"), finish())
    gemini.fail_once(replies.hang_up(), when=lambda call: call.turn == 2)
    with pytest.raises(Exception, match="disconnected"):
        play(*turns)

    attempt = play(*turns, resume_from=host.checkpoints[-1])

    assert [call.turn for call in gemini.calls_about()] == [1, 2, 3]
    assert "greet()" in told(gemini, 3)[0]
    assert (attempt.ending, attempt.usage.calls) == (Ending.FINISHED, 3)


def test_a_crash_between_a_reply_and_its_tools_runs_them_again(play, host, gemini):
    whole = play(FIX, finish())

    resumed = play(FIX, finish(), resume_from=host.checkpoints[0])

    assert [call.turn for call in gemini.calls] == [1, 2, 2]
    assert resumed.patch == whole.patch != ""


def test_an_overload_or_a_rate_limit_in_mid_attempt_costs_no_turn(play, gemini, waits):
    gemini.fail_once(replies.overloaded(), replies.rate_limited(None), when=lambda call: call.turn == 2)

    attempt = play(FIX, finish())

    assert (attempt.ending, attempt.usage.calls) == (Ending.FINISHED, 2)
    assert gemini.calls[1].body == gemini.calls[2].body


def test_a_later_attempt_on_vertex_builds_on_the_patch_and_hears_the_feedback(play, host, gemini):
    first = play(FIX + finish())
    host.configure(vertex=True)

    second = play(edit("latin.txt", "old", "new"), finish(), patch=first.patch, feedback="Still red.", number=2)

    assert "/publishers/google/" in gemini.calls[-1].path
    assert all(words in gemini.calls[-1].opening for words in ("# Attempt 2", "Still red.", "+module.exports"))
    assert second.patch.startswith(first.patch)
    assert "latin.txt" in second.patch


def test_no_credential_reaches_a_request_or_the_result(play, host, gemini, monkeypatch):
    token = "a-token-of-no-known-shape"
    host.configure(github_token=token)
    monkeypatch.setenv("GITHUB_TOKEN", token)
    monkeypatch.setenv("GEMINI_API_KEY", gemini.key)
    leak = run("env; printf 'a-token-of-%s\\n' no-known-shape")

    attempt = play(leak, give_up(f"Saw {token}."), feedback=f"The log said {gemini.key}.")

    assert "PATH=" in told(gemini, 1)[0]
    assert told(gemini, 1)[0].endswith("\n***")
    everything = json.dumps([call.body for call in gemini.calls]) + attempt.model_dump_json()
    assert token not in everything
    assert gemini.key not in everything
