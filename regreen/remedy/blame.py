"""Which other package a failure comes from. An error that the repository's own code raises or causes blames none."""

import re
from collections.abc import Callable, Collection, Iterator

_CONFLICT = re.compile(
    r"ResolutionImpossible|conflicting dependencies|No solution found when resolving|version solving failed"
    r"|\bhas requirement .{1,200}, but you have|requires `.{1,200}`, but `.{1,200}` is installed|VersionConflict"
    r"|ERESOLVE|ERR_PNPM_PEER_DEP_ISSUES|ELSPROBLEMS"
)

_PYTHON_FRAME = re.compile(r'^[E |]*+(?:File "(?P<native>[^"\n]++)", line \d|(?P<short>[^\s:]++):\d++:(?P<rest>.*))')
_PYTHON_ERROR = re.compile(r"^(?P<from_pytest>E )?[ |]*+[\w.]+(?:Error|Exception|Warning|Failure)\b")
_RAISED_HERE = re.compile(r" [\w.]+(?:Error|Exception|Warning|Failure)\b")
_LACKS_A_NAME = re.compile(
    r"cannot import name '\w+' from '([\w.]+)'|module '([\w.]+)' has no attribute|No module named '(\w+)\."
)
_INSTALLED = re.compile(r"[/\\](?:site|dist)-packages[/\\]")
_INTERPRETER = re.compile(r"^<|[/\\]lib[/\\]python[\d.]*[/\\]", re.IGNORECASE)

# As Node, Vitest, a require stack and TAP write them. TAP's have no mark but their indent.
_NODE_FRAME = re.compile(r"^[ \t]*+(?:at |\u276f |- (?=/)|(?<= )(?=.{1,500}:\d+:\d+\)?$))(?P<place>.*)")
_NODE_PACKAGE = re.compile(r"node_modules/((?:@[\w.-]++/)?\w[\w.-]*+)/")
_NODE_INTERNAL = re.compile(r"node:|\binternal/|<anonymous>\)?$|\(native\)|\(index \d")
_TYPE_ERROR = re.compile(r"^(?P<place>\S++)(?: -)? error TS\d")
_LINT_PLUGIN = re.compile(r"(?:Error while loading rule|Rule:) ['\"](?P<plugin>@?[\w.-]+)/")


def is_conflict(failure: str) -> bool:
    """Whether a package manager found that two packages' requirements disagree."""
    return bool(_CONFLICT.search(failure))


def python_callers(failure: str, updated: Collection[str], owner_of: Callable[[str], str]) -> list[str]:
    """For each error, the package that raised it or that called into an updated one.

    `owner_of` names the package that installed a file, given its path within site-packages.
    """
    callers = []
    for traceback in _python_tracebacks(failure):
        for path in reversed(traceback):
            *outside, inside = _INSTALLED.split(path)
            if outside and (owner := owner_of(inside)) not in updated:
                callers.append(owner)
                break
            if not outside and not _INTERPRETER.search(path):
                break
    return list(dict.fromkeys(filter(None, callers)))


def python_packages_in(failure: str, owner_of: Callable[[str], str]) -> set[str]:
    """Every package that a traceback runs through."""
    paths = (_INSTALLED.split(path) for traceback in _python_tracebacks(failure) for path in traceback)
    return {owner_of(inside) for *outside, inside in paths if outside}


def node_packages_in(failure: str) -> set[str]:
    """Every package that a stack trace runs through."""
    return {_package_at(frame["place"]) for frame in map(_NODE_FRAME.match, failure.splitlines()) if frame}


def _python_tracebacks(failure: str) -> Iterator[list[str]]:
    """The files of each traceback, outermost first. pytest's long form names the last one after the error."""
    frames: list[str] = []
    has_ended = False
    for line in failure.splitlines():
        if frame := _PYTHON_FRAME.match(line):
            path, is_last = frame["native"] or frame["short"], bool(_RAISED_HERE.match(frame["rest"] or ""))
            if not frame["native"] and not path.endswith((".py", ".pyx", ">")):
                continue
            if has_ended and not (is_last and ":" not in frame["rest"]):
                yield frames
                frames = []
            frames.append(path)
            has_ended = is_last
        elif _PYTHON_ERROR.match(line):
            has_ended = bool(frames)
    if has_ended:
        yield frames


def modules_lacking_a_name(failure: str) -> list[str]:
    """As paths within site-packages. An update may rely on a newer release of something without saying so."""
    return list(dict.fromkeys("".join(found).replace(".", "/") for found in _LACKS_A_NAME.findall(failure)))


def node_callers(failure: str, updated: Collection[str], is_direct: Callable[[str], bool]) -> list[str]:
    """For each error, the innermost of the project's direct dependencies, unless its own code is further in."""
    callers = []
    is_settled = False
    for line in failure.splitlines():
        if not (frame := _NODE_FRAME.match(line)):
            is_settled = False
        elif not is_settled and not _NODE_INTERNAL.search(frame["place"]):
            package = _package_at(frame["place"])
            if package and package not in updated and is_direct(package):
                callers.append(package)
            is_settled = not package or package in callers[-1:]
    plugins = _LINT_PLUGIN.findall(failure)
    callers += [f"{name}/eslint-plugin" if name.startswith("@") else f"eslint-plugin-{name}" for name in plugins]
    return [name for name in dict.fromkeys(callers) if name not in updated and is_direct(name)]


def stale_types(failure: str, updated: Collection[str]) -> list[str]:
    """Packages whose type declarations do not compile, then those that describe an updated package."""
    places = [found["place"] for line in failure.splitlines() if (found := _TYPE_ERROR.match(line))]
    describing = [f"@types/{name.removeprefix('@').replace('/', '__')}" for name in updated if places]
    return [name for name in dict.fromkeys([*map(_package_at, places), *describing]) if name and name not in updated]


def _package_at(place: str) -> str:
    packages: list[str] = _NODE_PACKAGE.findall(place.replace("\\", "/"))
    return packages[-1] if packages else ""


def may_blame_another(failure: str, updated: Collection[str]) -> bool:
    """A first look, from names alone: False means that no install is needed to rule a companion out."""
    modules = {name.lower().replace("-", "_") for name in updated}

    def top_module(path: str) -> str:
        return re.split(r"[/\\.]", path)[0].lower().lstrip("_")

    return bool(
        is_conflict(failure)
        or python_callers(failure, modules, top_module)
        or (_INSTALLED.search(failure) and set(map(top_module, modules_lacking_a_name(failure))) - modules)
        or node_callers(failure, updated, lambda _: True)
        or stale_types(failure, updated)
    )
