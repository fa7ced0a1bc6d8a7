"""Runs inside the sandbox, in the project's Python (3.6 or later), and writes down what pytest and unittest report.

A `--junitxml` option would be lost to the project's own, to a second pytest run, and to tox's clean environment.
"""

import atexit
import os
import sys

TYPE_CHECKING = False  # importing `typing` would slow every Python process down
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable
    from typing import Any

FOLDER_VARIABLE = "REGREEN_REPORTS"
_folder = os.environ.get(FOLDER_VARIABLE, "")
_process = os.getpid()
_statuses: "dict[str, str]" = {}
_running: "list[object]" = []  # a test may run tests of its own, and those are not the suite's
_altered: "set[str]" = set()  # parts of the runner that something has replaced
_originals: "list[tuple[Any, dict[str, object]]]" = []

_RUNNER_CLASSES = {  # these run a test and judge it
    "unittest.case": ("TestCase", "_Outcome", "_AssertRaisesContext"),
    "_pytest.python": ("Function",),
    "_pytest.runner": ("CallInfo",),
    "_pytest.unittest": ("TestCaseFunction",),
}
_RUNNER_HOOKS = ("pytest_runtestloop", "pytest_runtest_protocol", "pytest_runtest_call", "pytest_pyfunc_call")


def _begin(run: object) -> None:
    if not _running and os.environ.pop(FOLDER_VARIABLE, "") != "":
        atexit.register(_write_report)
    _running.append(run)


def _end(run: object) -> None:
    if run in _running:
        _running.remove(run)


def _record(run: object, test_id: str, status: str) -> None:
    if _running[:1] in ([], [run]) and _statuses.get(test_id) != "failed":
        _statuses[test_id] = status
        _note_replacements()


def _note_replacements() -> None:
    for owner, methods in _originals:
        now = vars(owner)
        _altered.update(owner.__name__ + "." + name for name in methods if now.get(name) is not methods[name])


def _write_report() -> None:
    import json
    import tempfile

    if os.getpid() != _process:
        return
    loaded = {name: getattr(module, "__dict__", {}) for name, module in list(sys.modules.items()) if "." not in name}
    imported = {
        name: os.path.realpath(space["__file__"])
        for name, space in loaded.items()
        if isinstance(space.get("__file__"), str)
    }
    with tempfile.NamedTemporaryFile("w", suffix=".json", dir=_folder, delete=False) as report:
        json.dump({"tests": list(_statuses.items()), "imported": imported, "altered": sorted(_altered)}, report)


class _PytestRecorder:
    def __init__(self) -> None:
        self.root = ""
        self.raised: dict[str, bool] = {}

    def pytest_sessionstart(self, session: "Any") -> None:
        self.root = "{}/".format(getattr(session.config, "rootpath", None) or session.config.rootdir)
        _begin(self)

    def pytest_sessionfinish(self, session: "Any") -> None:
        for name in _RUNNER_HOOKS if _running[:1] == [self] else ():
            hooks = getattr(session.config.hook, name).get_hookimpls()
            if any(map(_is_the_projects, (hook.function for hook in hooks))):
                _altered.add(name)

    def pytest_unconfigure(self) -> None:
        _end(self)

    def pytest_collectreport(self, report: "Any") -> None:
        if not report.passed:
            _record(self, self.root + report.nodeid, report.outcome)

    def pytest_deselected(self, items: "Iterable[Any]") -> None:
        for item in items:
            _record(self, self.root + item.nodeid, "skipped")

    def pytest_runtest_makereport(self, item: "Any", call: "Any") -> None:
        self.raised[item.nodeid] = call.excinfo is not None
        if call.when == "call" and _running[:1] == [self] and _has_another_body(item):
            _altered.add(self.root + item.nodeid)

    pytest_runtest_makereport.__dict__["pytest_impl"] = {"tryfirst": True}  # `hookimpl`, without importing pytest

    def pytest_runtest_logreport(self, report: "Any") -> None:
        if report.passed and report.when == "call":
            # A hook can turn a failure's report into a pass, but the exception came first.
            _record(self, self.root + report.nodeid, "failed" if self.raised.get(report.nodeid) else "passed")
        elif report.failed or report.skipped:
            _record(self, self.root + report.nodeid, report.outcome)


def _is_the_projects(function: object) -> bool:
    return "-packages/" not in getattr(getattr(function, "__code__", None), "co_filename", "")


def _has_another_body(item: "Any") -> bool:
    """Plugins wrap a test's function too, but keep its name."""
    body = vars(item).get("runtest") or vars(item).get("_obj")
    if body is None or not _is_the_projects(body):
        return False
    written = getattr(getattr(item.parent, "obj", None), item.name.partition("[")[0], body)
    return getattr(body, "__name__", "") != getattr(written, "__name__", "")


def _after(owner: object, method: str, follow: "Callable[..., object]") -> None:
    original = getattr(owner, method)

    def both(*arguments: object, **options: object) -> object:
        returned = original(*arguments, **options)
        follow(*arguments)
        return returned

    setattr(owner, method, both)


def _watch_pytest(config: "Any") -> None:
    _after(config.PytestPluginManager, "__init__", lambda manager, *_: manager.register(_PytestRecorder()))


def _unittest_id(test: "Any") -> str:
    test = getattr(test, "test_case", test)  # of a subtest
    module = type(test).__module__
    path = getattr(sys.modules.get(module), "__file__", None)
    if not path or not test.id().startswith(module + "."):
        return str(test.id())
    return "{}::{}".format(os.path.realpath(path), test.id()[len(module) + 1 :].replace(".", "::"))


def _watch_unittest(result: "Any") -> None:
    def recording(status: str) -> "Callable[..., None]":
        return lambda results, test, *_: _record(results, _unittest_id(test), status)

    record_failure = recording("failed")
    _after(result.TestResult, "startTest", lambda results, _: _begin(results))
    _after(result.TestResult, "stopTest", lambda results, _: _end(results))
    _after(result.TestResult, "addSubTest", lambda results, test, _, error: error and record_failure(results, test))
    _after(result.TestResult, "addSuccess", recording("passed"))
    for method in ("addError", "addFailure", "addUnexpectedSuccess"):
        _after(result.TestResult, method, record_failure)
    for method in ("addSkip", "addExpectedFailure"):
        _after(result.TestResult, method, recording("skipped"))
    _remember(result.TestResult)


def _remember(owner: object) -> None:
    methods = {name: part for name, part in vars(owner).items() if callable(part) or isinstance(part, classmethod)}
    _originals.append((owner, methods))


def _remember_classes(module: "Any") -> None:
    for name in vars(module).keys() & _RUNNER_CLASSES[module.__name__]:
        _remember(getattr(module, name))


def _follow_into_children(_: object) -> None:
    """tox starts its commands with an environment of its own making."""
    import subprocess

    start = subprocess.Popen.__init__
    here = __file__.rpartition("/")[0]

    def start_with_probe(*arguments: "Any", **options: "Any") -> None:
        if options.get("env") is not None:
            search_path = os.pathsep.join(filter(None, [options["env"].get("PYTHONPATH"), here]))
            options["env"] = dict(options["env"], PYTHONPATH=search_path, **{FOLDER_VARIABLE: _folder})
        start(*arguments, **options)

    type.__setattr__(subprocess.Popen, "__init__", start_with_probe)


class _ImportWatcher:
    """Acts on a module once something else has imported it, so that no process pays for a runner it does not use."""

    def __init__(self) -> None:
        self.watchers: dict[str, Callable[[Any], None]] = {
            **dict.fromkeys(_RUNNER_CLASSES, _remember_classes),
            "pytest": _remember,
            "_pytest.config": _watch_pytest,
            "unittest.result": _watch_unittest,
            "tox": _follow_into_children,
        }

    def find_spec(self, name: str, *_: object) -> "Any":
        watcher = self.watchers.pop(name, None)
        if watcher is None:
            return None
        import importlib.util

        spec = importlib.util.find_spec(name)
        if spec and spec.loader:
            _after(spec.loader, "exec_module", lambda module: module.__name__ == name and watcher(module))
        return spec


if _folder:
    sys.meta_path.insert(0, _ImportWatcher())
