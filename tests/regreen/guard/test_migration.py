"""Uses of a removed name that a patch leaves, against those that are guarded for the old version."""

import pytest

from regreen.guard.migration import is_served_by_the_update, unfinished_migration
from regreen.packages.tree import Tree
from regreen.records.messages import ApiName
from regreen.text.source import SourceFile

REMOVED = [
    ApiName(name="jinja2.escape"),
    ApiName(name="jinja2.old"),
    ApiName(name="marshmallow.fields.Int", keyword="missing"),
    ApiName(name="safeLoad", module="js-yaml"),
]
PYTHON = "import jinja2, markupsafe\nfrom marshmallow import fields\n"
SCRIPT = "const yaml = require('js-yaml');\n"


def left_in(path, code):
    return unfinished_migration(REMOVED, [SourceFile(path, code)])


@pytest.mark.parametrize(
    "code",
    [
        "def footer(text):\n    return f'<p>{jinja2.escape(text)}</p>'",
        "import jinja2 as j\nfilters = [j.escape]",
        "def footer():\n    from jinja2 import escape",
        "from jinja2.old.inner import thing",
        "jinja2.escape(text).strip()",
        "count = fields.Int(required=False, missing=1)",
        "if debug:\n    jinja2.escape(text)",
        "try:\n    jinja2.escape(text)\nexcept KeyError:\n    pass",
        "try:\n    jinja2.escape(text)\nexcept Exception:\n    raise Failed",
        "def f(new_text):\n    if not new_text:\n        return ''\n    return jinja2.escape(new_text)",
        "def f(page):\n    if page.version or hasattr(page, 'html'):\n        return jinja2.escape(page)",
        "if sys.version_info < (3, 9):\n    raise SystemExit\njinja2.escape(text)",
        "try:\n    jinja2.escape(text)\nexcept Exception:\n    log.exception('failed')",
        "from jinja2 import *\nescape(text)",
        "templates = jinja2\ntemplates.escape(text)",
        "class Count(fields.Int): ...\nCount(missing=1)",
        "options = {'missing': 1}\nfields.Int(**options)",
        "def footer():\n    if not text:\n        return ''\n    return jinja2.escape(text)",
    ],
)
def test_a_use_in_python_is_found(code):
    assert "page.py:" in left_in("page.py", PYTHON + code)


@pytest.mark.parametrize(
    "code",
    [
        "# jinja2.escape\nname = 'jinja2.escape'",
        "jinja2.escape_all(text); markupsafe.escape(text); fields.Int(load_default=1); fields.Str(missing='')",
        "from .jinja2 import escape",
        "def f(jinja2):\n    jinja2.escape(text)",
        "bundled = 'escape' in vars(jinja2)\ndef f():\n    if bundled:\n        jinja2.escape(text)",
        "try:\n    fields.Int(missing=1)\nexcept TypeError:\n    fields.Int(load_default=1)",
        "try:\n    from jinja2 import escape\nexcept ImportError:\n    from markupsafe import escape\nescape(text)",
        "try:\n    from markupsafe import escape\nexcept ImportError:\n    escape = jinja2.escape",
        "try:\n    import markupsafe as html\nexcept ImportError:\n    import jinja2 as html\nhtml.escape(text)",
        "escape = jinja2.escape if hasattr(jinja2, 'escape') else markupsafe.escape",
        "escape = getattr(markupsafe, 'escape', None) or jinja2.escape",
        "if MARSHMALLOW_4:\n    fields.Int(load_default=1)\nelse:\n    fields.Int(missing=1)",
        "def f():\n    if jinja2.__version__ >= '3.1':\n        return new(text)\n    return jinja2.escape(text)",
        "@pytest.mark.skipif(is_new, reason='')\ndef test_old():\n    jinja2.escape(text)",
        "with pytest.raises(TypeError):\n    fields.Int(missing=1)",
        "jinja2.escape = markupsafe.escape\njinja2.escape(text)",
    ],
)
def test_one_that_is_guarded_or_no_use_is_not(code):
    assert left_in("page.py", PYTHON + code) == ""


@pytest.mark.parametrize(
    "code",
    [
        "exports.read = (text) => yaml.safeLoad(text);",
        "import { safeLoad as read } from 'js-yaml';",
        "import * as all from 'js-yaml'; all.safeLoad(text);",
        "const { safeLoad } = require('js-yaml'); safeLoad(text);",
        "const data = yaml.safeLoad(text) || {};",
        "if (yaml.safeLoad(text)) go();",
        "if (text) yaml.safeLoad(text);",
        "function read(text) { if (typeof text !== 'string') return null; return yaml.safeLoad(text); }",
        "try { JSON.parse(text); } catch { yaml.safeLoad(text); }",
        "require('js-yaml').safeLoad(text);",
        "const { safeLoad } = yaml;",
        "const parser = yaml; parser.safeLoad(text);",
        "try { yaml.safeLoad(text); } catch (error) { throw new Invalid(error); }",
    ],
)
def test_a_use_in_javascript_is_found(code):
    assert "`js-yaml.safeLoad`" in left_in("read.js", SCRIPT + code)


@pytest.mark.parametrize(
    "code",
    [
        "yaml.load(text); other.safeLoad(text); // yaml.safeLoad",
        "import { safeLoad } from 'js-yaml/legacy'; safeLoad(text);",
        "const read = yaml.load ?? yaml.safeLoad;",
        "const read = yaml.safeLoad || yaml.load;",
        "if (typeof yaml.safeLoad === 'function') yaml.safeLoad(text);",
        "const data = major < 4 ? yaml.safeLoad(text) : yaml.load(text);",
        "function read() { if (yaml.load) return yaml.load(text); return yaml.safeLoad(text); }",
        "try { yaml.safeLoad(text); } catch { yaml.load(text); }",
        "yaml.safeLoad?.(text);",
        "const read = (yaml) => yaml.safeLoad(text);",
        "const { load, safeLoad } = require('js-yaml'); const read = load ?? safeLoad;",
    ],
)
def test_one_that_is_guarded_in_javascript_is_not(code):
    assert left_in("read.js", SCRIPT + code) == ""


def test_the_failure_names_each_place_up_to_a_limit():
    failure = left_in("page.py", PYTHON + "fields.Int(missing=1)\n" * 25)
    assert "page.py:3: `marshmallow.fields.Int(missing=)`" in failure
    assert "And 5 more." in failure


@pytest.mark.parametrize(
    ("path", "is_served"),
    [("app/page.py", True), ("tools/run.py", True), ("examples/old/page.py", False), ("app/_vendor/page.py", False)],
)
def test_code_with_a_version_of_its_own_is_left_alone(path, is_served):
    files = {"examples/old/requirements.txt": "Jinja2==2.11", "tools/requirements.txt": "click"}
    assert (
        is_served_by_the_update(path, ["jinja2"], ["requirements.txt"], Tree(frozenset(files), files.get)) is is_served
    )
