"""The part of an API's difference that a repository touches."""

import pytest

from regreen.brief.evidence import Relevance
from regreen.brief.failure import Place
from regreen.brief.npm_api import Surface, npm_changes, npm_references
from regreen.brief.python_api import ApiComparison
from regreen.brief.python_package import PythonPackage
from regreen.brief.python_usage import python_usage
from regreen.packages.updates import Update

OLD = {
    "paint/__init__.py": "from paint.core import Canvas, blend, mix, unused\n",
    "paint/core.py": """
def mix(a, b):
    warn("mix is deprecated, use blend instead", DeprecationWarning)
def blend(a, b, fast=False): ...
def unused(): ...
class Canvas:
    def draw_outline(self): ...
    def save(self, path): ...
""",
    "paint/legacy.py": "def old(): ...\n",
}
NEW = {
    "paint/__init__.py": "raise SystemExit('never imported')\nfrom paint.core import Canvas, blend\n",
    "paint/core.py": """
def blend(a, b, *, space): ...
class Canvas:
    def draw_outlines(self): ...
    def save(self, path, quality): ...
""",
}


def python_changes(files, failure="", failing=(), versions=(OLD, NEW)):
    old, new = (PythonPackage(sources, sources.get) for sources in versions)
    comparison = ApiComparison(Update(name="paint", old="1.0", new="2.0"), old, new, failure)
    return comparison.changes(python_usage(files, old.roots), failing)


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("import paint\npaint.mix(1, 2)", ["paint.mix: removed", "was (a, b)", "use blend instead"]),
        ("from paint import blend as b\nb(1, 2, fast=True)", ["no longer takes fast", "now requires space"]),
        ("from paint.legacy import old", ["paint.legacy: removed"]),
        ("from paint import Canvas\nCanvas().draw_outline()", ["draw_outline: removed", "now: draw_outlines"]),
        ("import paint\nclass Mine(paint.Canvas):\n    def save(self, path): ...", ["now takes path, quality"]),
    ],
)
def test_a_change_that_the_repository_touches_is_described_and_no_other(code, words):
    (change,) = python_changes({"app.py": code})

    assert all(word in change.description for word in words), change.description


MANY = ", ".join(f"option_{at}=None" for at in range(30))
WARNS = 'warn("`{}` is deprecated. Use `{}` instead.", DeprecationWarning)'
SERVES = f'def __getattr__(name):\n    if name == "mix":\n        {WARNS.format("mix", "blend")}\n        return blend'


@pytest.mark.parametrize(
    ("old", "new", "code", "words"),
    [
        pytest.param(
            "from shlex import quote as q\ndef mix(a):\n    'Mixes.'\n    return q(a)",
            "",
            "paint.mix(1)",
            ["its old code: return q(a)", "shlex.quote"],
            id="the old body",
        ),
        pytest.param(
            f"def mix(a):\n    {WARNS.format('mix', 'blend')}",
            "def blend(a, space): ...",
            "paint.mix(1)",
            ["Use `blend` instead", "blend takes (a, space)"],
            id="how to call the replacement",
        ),
        pytest.param(
            f"def mix(a, {MANY}, fast=None):\n    if fast:\n        {WARNS.format('fast', 'speed')}",
            f"def mix(a, {MANY}, speed=1): ...",
            "paint.mix(1, fast=True)",
            ["was (a, ..., fast=None)", "now (a, ..., speed=1)", "Use `speed` instead"],
            id="a late parameter",
        ),
        pytest.param(
            "class A:\n def __init__(self, fast=0): ...\nclass B(A):\n def __init__(self, **rest): ...",
            "class A:\n def __init__(self): ...\nclass B(A):\n def __init__(self, **rest): ...",
            "paint.B(fast=1)",
            ["paint.B: no longer takes fast"],
            id="a keyword of a base class",
        ),
        pytest.param(
            "class A:\n @property\n def size(self): ...\ndef make() -> A: ...",
            "class A:\n def size(self): ...\ndef make() -> A: ...",
            "paint.make().size + 1",
            ["was a property, and is now a method"],
            id="a property of a result",
        ),
        pytest.param("def mix(): ...", SERVES, "paint.mix()", ["still served", "Use `blend`"], id="__getattr__"),
    ],
)
def test_a_change_comes_with_what_the_source_says_of_the_way_forward(old, new, code, words):
    (change,) = python_changes({"app.py": f"import paint\n{code}"}, versions=({"paint.py": old}, {"paint.py": new}))

    assert all(word in change.description for word in words), change.description
    assert change.is_removed == (": removed" in change.description)


def test_a_call_that_another_package_makes_is_explained_too():
    failure = "TypeError: Canvas.save() missing 1 required positional argument: 'quality'"

    (change,) = python_changes({"app.py": "import easel"}, failure)

    assert (change.relevance, change.uses) == (Relevance.BLAMED, ())
    assert "now requires quality" in change.description


def test_a_use_is_followed_through_the_repository_s_own_compat_module():
    files = {"app/compat.py": "import paint as p\n", "app/main.py": "from .compat import p\n\np.mix(1, 2)\n"}

    assert python_changes(files)[0].uses == (Place("app/main.py", 3),)


def test_what_the_failure_blames_comes_first():
    files = {"app.py": "import paint\npaint.blend(1, 2, fast=True)\npaint.mix(1, 2)\n"}

    changes = python_changes(files, "AttributeError: module 'paint' has no attribute 'mix'")

    assert [(change.name, change.relevance) for change in changes] == [
        ("mix", Relevance.BLAMED),
        ("blend", Relevance.BROKEN),
    ]


def test_a_file_that_cannot_be_parsed_is_passed_over():
    assert python_changes({"app.py": "import paint\nprint paint.mix"}) == []


@pytest.mark.parametrize(
    "code",
    [
        "const yaml = require('yaml');\nyaml.safeLoad(text);",
        "const { safeLoad: load } = require('yaml');\nload(text);",
        'import * as yaml from "yaml";\nyaml.safeLoad(text);',
        "import { safeLoad } from 'yaml';\nsafeLoad(text);",
        "import yaml = require('yaml');\nyaml.safeLoad(text);",
        "const load = require('yaml').safeLoad;\nload(text);",
        "const { safeLoad } = await import('yaml');\nsafeLoad(text);",
        "import { /* it's old */ safeLoad as load } from 'yaml/lib';\nload(text);",
    ],
)
def test_an_npm_export_that_is_gone_is_traced_to_its_use(code):
    old = Surface(exports={"safeLoad": "a function", "safeDump": "a function", "load": "a function"})
    new = Surface(exports={"load": "a function"})

    gone, listing = npm_changes(old, new, npm_references({"a.ts": code}, "yaml"), (), ())

    assert gone.description == "safeLoad:\n  was a function\n  now not exported"
    assert Place("a.ts", 2) in gone.uses
    assert listing.description == "its main module exports now: load"


def test_a_changed_type_declaration_is_shown_both_ways():
    old = Surface(declarations="export function parse(text: string): string;\nexport function other(): void;\n")
    new = Surface(declarations="export function parse(text: string): Promise<string>;\n")

    (change,) = npm_changes(old, new, npm_references({"a.ts": "import { parse } from 'md';"}, "md"), (), ())

    assert "was declared: export function parse(text: string): string" in change.description
    assert "now declared: export function parse(text: string): Promise<string>" in change.description


def test_a_declaration_without_a_semicolon_ends_where_the_next_begins():
    old, new = (Surface(declarations=f"interface A {{\n  parse(): void\n  other: {kind}\n}}") for kind in "BC")

    assert npm_changes(old, new, (), ["parse"], ()) == []
    assert npm_changes(old, new, (), ["other"], ())[0].description.endswith("now declared: other: C")


def test_comments_and_strings_are_no_uses_of_a_package():
    code = "import { parse } from 'md'\n// parse(text)\nlog('parse(text)')\n// require('md').render"

    assert {(use.name, use.place.line) for use in npm_references({"a.js": code}, "md")} == {("", 1), ("parse", 1)}


@pytest.mark.parametrize("module", ["paint.core", "paint.surfaces"])
def test_the_methods_of_a_class_that_has_moved_are_compared_too(module):
    new = {"paint/__init__.py": "", "paint/core.py": "", "paint/surfaces.py": NEW["paint/core.py"]}
    changes = python_changes({"app.py": f"from {module} import Canvas\nCanvas().draw_outline()"}, versions=(OLD, new))

    [method] = [change for change in changes if change.name == "draw_outline"]
    assert method.description.endswith("similar names now: draw_outlines\n  draw_outlines takes ()")


def test_new_exports_are_shown_as_declared_and_a_long_list_only_by_its_likely_names():
    others = {f"other{number}": "a function" for number in range(100)}
    old = Surface(exports=others | {"sandbox": "a function"})
    new = Surface(exports=others | {"newSandbox": "a function"}, declarations="export function newSandbox(): Mock")

    gone, added = npm_changes(old, new, npm_references({"a.js": "require('mock').sandbox()"}, "mock"), (), ())

    assert gone.description.endswith("similar names now: newSandbox")
    assert added.description == "new exports, as declared:\n  export function newSandbox(): Mock"


def test_a_path_that_can_no_longer_be_imported_comes_first_and_a_word_that_is_new_by_chance_not_at_all():
    old = Surface(entry_points='{"paths":["./dist/decode.js"]}', declarations="export function decode(): A")
    new = Surface(entry_points='{"paths":["./decode"]}', declarations="export function json(): any")
    references = npm_references({"a.ts": "import { decode } from 'html/dist/decode.js'"}, "html")

    paths, decode = npm_changes(old, new, references, ["json"], [Place("a.ts", 1)])

    assert "./decode" in paths.description
    assert decode.description.endswith("no longer declared")
