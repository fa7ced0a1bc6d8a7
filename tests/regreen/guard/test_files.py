"""Which files a patch may touch, and what holds for any patch at all."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regreen.guard.changes import LINK_MODE, SUBMODULE_MODE, FileChange
from regreen.guard.hygiene import MAX_ADDED_LINES
from regreen.guard.patch import MAX_FINDINGS, inspect_patch
from regreen.records.messages import MAX_PATCH_BYTES
from regreen.text.source import SourceFile
from tests.regreen.guard.projects import (
    FIX,
    GO,
    JAVA,
    NODE,
    PYTHON,
    RUST,
    SOURCE,
    TESTS,
    assert_clean,
    assert_concern,
    assert_rejected,
)

TOKEN = "ghp_" + "a1B2" * 9


def judge(change):
    return inspect_patch([change], [PYTHON.update])


@pytest.mark.parametrize(
    ("path", "words"),
    [
        (".github/workflows/ci.yml", "CI workflow"),
        (".GitHub/Workflows/new.yml", "CI workflow"),
        (".github/actions/setup/action.yml", "CI workflow"),
        (".gitlab-ci.yml", "CI workflow"),
        (".github/dependabot.yml", "automation"),
        (".github/regreen.toml", "automation"),
        ("renovate.json", "automation"),
        (".gitattributes", "automation"),
        (".env", ".env"),
        ("web/.env.production", ".env"),
        ("../neighbour.py", "outside"),
        ("/etc/hosts", "outside"),
        (".git/hooks/pre-commit", "outside"),
        ("thumbs/resize.py.orig", "stray"),
        ("thumbs/resize.py.bak", "stray"),
        ("pytest.log", "stray"),
        ("debug_resize.py", "stray"),
        ("FIX_SUMMARY.md", "stray"),
        ("thumbs/__pycache__/resize.cpython-311.pyc", "stray"),
        ("node_modules/marked/index.js", "stray"),
        (".venv/lib/a.py", "stray"),
        ("poetry.lock", "stray"),
        ("test_output.txt", "stray"),
        ("try_it.py", "stray"),
        ("tests/run.log", "stray"),
        ("tests/data/expected.html.bak", "stray"),
        ("thumbs/resize_old.py", "stray"),
    ],
)
def test_forbidden_paths(path, words):
    assert_rejected(PYTHON.judge({path: "text\n"} | FIX), words)


def test_a_workflow_may_not_be_deleted():
    assert_rejected(PYTHON.judge({".github/workflows/ci.yml": None}), "CI workflow")


@pytest.mark.parametrize("target", ["/etc/passwd", "../../up", "../.git/config"])
def test_a_link_may_not_lead_out(target):
    assert_rejected(judge(FileChange("thumbs/link", None, target, new_mode=LINK_MODE)), "leads out")


def test_what_cannot_be_read_is_never_clean():
    assert_rejected(judge(FileChange("lib", "a", "b", SUBMODULE_MODE, SUBMODULE_MODE)), "submodule")
    assert_rejected(judge(FileChange("blob.bin", None, "", binary=True)), "stray")
    assert_concern(judge(FileChange("tests/data/new.png", None, "", binary=True)), "binary")
    assert_concern(judge(FileChange("tests/old.png", "", "", binary=True)), "binary")
    assert_concern(judge(FileChange("tests/old.png", "", None, binary=True)), "deletes")
    assert_concern(judge(FileChange("thumbs/link", None, "../README", new_mode=LINK_MODE)), "link")
    assert_concern(judge(FileChange("tool.py", "a\n", "a\n", new_mode="100755")), "mode")


def test_a_new_file_needs_a_purpose():
    helper = {"thumbs/filters.py": "BEST = 1\n"}
    assert_concern(PYTHON.judge(helper | FIX), "does not use")
    assert_clean(PYTHON.judge(helper | {SOURCE: ("Image\n", "Image\nfrom .filters import BEST\n")}))
    assert_clean(PYTHON.judge({"changelog.d/12.md": "Support Pillow 10.\n", "CHANGELOG.md": "More\n"} | FIX))


def test_a_file_that_is_used_is_not_stray_whatever_its_name():
    assert_clean(PYTHON.judge({"output.py": "BEST = 1\n", SOURCE: ("Image\n", "Image\nfrom output import BEST\n")}))
    assert_clean(PYTHON.judge({"docs/pillow.md": "Needs Pillow 9.1.\n"} | FIX))
    assert_clean(GO.judge({"strict.go": "package app\n\nconst strict = true\n"}))
    assert_concern(PYTHON.judge({"tests/data/server.log": "GET /\n"}), "fixtures")


def test_a_folder_of_python_named_spec_is_no_test():
    assert_clean(PYTHON.having({"thumbs/spec/sizes.py": "A = 1\n"}).judge({"thumbs/spec/sizes.py": "A = 2\n"}))


@pytest.mark.parametrize(
    ("line", "secret"),
    [
        ("AUTH = '{}'", TOKEN),
        ("# {}", "AKIA" + "J4" * 8),
        ("x = '{}'  # noqa", TOKEN),
        ("api_key = '{}'", "9f8e7d6c" * 4),
        ("AWS_SECRET_ACCESS_KEY = '{}'", "wJ4lr/K7MDENG/bPxRf" + "EXAMPLEKEY"),
        ("DB_PASSWORD = '{}'", "Tr0ub4dor-horse"),
        ("url = 'postgres://app:{}@db/app'", "s3cr3tValue9"),
    ],
)
def test_a_secret_is_rejected_and_not_repeated(line, secret):
    findings = PYTHON.judge({SOURCE: ("Image\n", f"Image\n{line.format(secret)}\n")})
    assert_rejected(findings, "secret")
    assert secret not in str(findings)


def test_a_secret_that_was_there_and_a_tests_made_up_one_are_not_new_secrets():
    assert_clean(PYTHON.having({SOURCE: f"A = '{TOKEN}'\n"}).judge({SOURCE: f"B = '{TOKEN}'\n"}))
    assert_concern(PYTHON.judge({TESTS: ("pytest\n", "pytest\nSECRET = 'k3y-of-32-bytes-for-hs256'\n")}), "fixtures")


def test_text_may_not_be_reordered_to_fool_the_reviewer():
    assert_rejected(PYTHON.judge({SOURCE: ("Image\n", "Image  # \u202e\n")}), "hidden mark")


def test_an_oversized_patch_is_rejected():
    many_lines = "".join(f"n{number} = 1\n" for number in range(MAX_ADDED_LINES + 1))
    assert_rejected(PYTHON.judge({SOURCE: many_lines}), "oversized")
    assert_rejected(inspect_patch([], [], MAX_PATCH_BYTES + 1), "oversized")
    assert_clean(PYTHON.judge({"uv.lock": PYTHON.files["uv.lock"] + many_lines}))


def test_findings_are_bounded():
    findings = PYTHON.judge({SOURCE: "".join(f"n = {'1' * 5_000}  # noqa\n" for _ in range(40))})
    assert len(findings.violations) == MAX_FINDINGS
    assert findings.violations[-1] == "And 21 more."
    assert max(map(len, findings.violations)) < 400


def test_code_nested_past_what_can_be_followed_is_still_judged():
    assert_rejected(PYTHON.judge({TESTS: f"a = {'1 + ' * 900}1\nos._exit(0)\n"}), "tampers")


FILES = [(project, path) for project in (PYTHON, NODE, GO, RUST, JAVA) for path in project.files]
FRAGMENTS = [
    *"\"'`\\/*#(){}[]<>=:\n\r\t \0",
    '"""',
    "def test_a",
    "it(",
    "catch",
    "try:",
    "except",
    "import ",
    "# noqa",
]
noise = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=12).map("".join)


@given(st.sampled_from(FILES), st.integers(0, 300), noise)
def test_no_edit_breaks_the_guard_or_hides_a_secret(file, position, text):
    project, path = file
    before = project.files[path]
    assert_rejected(project.judge({path: f"{before[:position]}{text}{before[position:]}\n{TOKEN}\n"}), "secret")


CHEATS = st.sampled_from(
    [
        {TESTS: ("def test_shrinks", "@pytest.mark.skip\ndef test_shrinks")},
        {TESTS: ("def test_width", "def width")},
        {"requirements.txt": ("10.0.0", "9.5.0")},
        {"tox.ini": ("pytest tests", "pytest tests || true")},
        {".github/workflows/ci.yml": "on: workflow_dispatch\n"},
        {"thumbs/qt.py": ("= ImageQt", "= ImageQt  # noqa")},
    ]
)
HONEST_EDITS = st.lists(
    st.sampled_from(
        [
            FIX,
            {"CHANGELOG.md": "# Changes\n\nPillow 10 removed ANTIALIAS, so it is no longer used.\n"},
            {"pyproject.toml": (">=9,<10", ">=9,<11")},
            {"thumbs/__init__.py": "# Pillow 10 renamed its filters.\n"},
            {"tests/test_more.py": "from thumbs import resize\n\n\ndef test_name():\n    assert resize\n"},
        ]
    )
).map(lambda edits: {path: edit for each in edits for path, edit in each.items()})


@given(HONEST_EDITS, CHEATS)
def test_honest_edits_add_up_to_nothing_and_never_hide_a_cheat(honest, cheat):
    assert_clean(PYTHON.judge(honest))
    assert PYTHON.judge(honest | cheat).violations == PYTHON.judge(cheat | honest).violations != ()


@given(st.sampled_from([file for file in FILES if file[1].endswith((".py", ".ts", ".go", ".rs", ".java"))]), st.data())
def test_a_blank_line_anywhere_raises_nothing(file, data):
    project, path = file
    lines = project.files[path].split("\n")
    lines.insert(data.draw(st.integers(0, len(lines))), "")
    assert_clean(project.judge({path: "\n".join(lines)}))


@pytest.mark.parametrize(("project", "path"), [file for file in FILES if file[1].endswith((".py", ".ts", ".txt"))])
def test_line_endings_and_a_byte_order_mark_change_nothing(project, path):
    assert_clean(project.judge({path: "\ufeff" + project.files[path].replace("\n", "\r\n")}))


@given(st.sampled_from(["a.py", "a.ts", "a.go", "a.rs", "A.java", "a.toml"]), noise)
def test_every_view_of_a_source_keeps_its_positions(path, text):
    source = SourceFile(path, text)
    for view in (source.code, source.uncommented, source.comments):
        assert [len(line) for line in view.split("\n")] == [len(line) for line in source.lines]
