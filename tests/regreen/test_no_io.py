"""The core touches no file, clock or variable. import-linter keeps out the libraries that do."""

import ast
from pathlib import Path

import pytest

import regreen

CORE = Path(regreen.__file__).parent
FILE_METHODS = {
    *("open", "read_text", "read_bytes", "write_text", "write_bytes", "touch", "mkdir", "rmdir", "unlink", "chmod"),
    *("exists", "is_file", "is_dir", "is_symlink", "stat", "iterdir", "rglob", "cwd", "home", "expanduser"),
}
OUTSIDE_STATE = {"now", "utcnow", "today", "getenv", "system", "popen", "listdir", "scandir"}


def io_in(source):
    calls = [node.func for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)]
    methods = {call.attr for call in calls if isinstance(call, ast.Attribute)} & (FILE_METHODS | OUTSIDE_STATE)
    builtins = {call.id for call in calls if isinstance(call, ast.Name)} & {"open", "print", "input"}
    return methods | builtins | ({"os.environ"} if "os.environ" in source else set())


def test_the_core_does_no_io():
    found = {str(path.relative_to(CORE)): io_in(path.read_text(encoding="utf-8")) for path in CORE.rglob("*.py")}
    assert found
    assert {path: calls for path, calls in found.items() if calls} == {}


@pytest.mark.parametrize("source", ["open(name)", "Path(name).read_text()", "datetime.now(UTC)", "os.environ['A']"])
def test_io_is_noticed(source):
    assert io_in(source)
