"""Each case teaches with one fix, and shows what the rules then do to a file that is written another way."""
# ruff: noqa: E501

import ast

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regreen.guard.changes import FileChange
from regreen.imports.languages import re_exports_of, taken_from
from regreen.lessons.deriving import is_only_renames, renames_in
from regreen.lessons.rewriting import rewrite, widened
from regreen.lessons.sharing import forced_by_the_update, own_modules, worth_sharing
from regreen.records.messages import ApiName
from regreen.text.source import SourceFile


def taught(before, after, path="app.py"):
    return renames_in([FileChange(path, before, after)])


def applied(rules, text, path="app.py", **more):
    return rewrite(SourceFile(path, text), rules, **more)[0]


FIELD = "from marshmallow import fields\nx = fields.String({}='a')\n"
KEYWORD = taught(FIELD.format("missing"), FIELD.format("load_default"))
MOVED = taught("from jinja2 import escape\nescape(x)\n", "from markupsafe import escape\nescape(x)\n")
RENAMED = taught("import numpy as np\nnp.float_(1)\n", "import numpy as np\nnp.float64(1)\n")
DEEPER = taught("from PIL import Image\nf(Image.ANTIALIAS)\n", "from PIL import Image\nf(Image.Resampling.LANCZOS)\n")
BUILT_IN = taught("import numpy as np\nf(dtype=np.int)\n", "import numpy as np\nf(dtype=int)\n")
TO_STDLIB = taught(
    "from werkzeug.urls import url_quote\nurl_quote(a)\n", "import urllib.parse\nurllib.parse.quote(a)\n"
)
METHOD = taught("import pandas as pd\nd = pd.DataFrame()\nd.iteritems()\n", "import pandas as pd\nd = pd.DataFrame()\nd.items()\n")  # fmt: skip


@pytest.mark.parametrize(
    "text",
    [
        "from marshmallow.fields import String\nString(KEY=1), String(required=True, KEY=2)\n",
        "import marshmallow as ma\nma.fields.String(\n    KEY=1,  # missing\n)\n",
        "from marshmallow.fields import String as Text\né = 'é', Text(KEY='missing')\n",
        "from marshmallow.fields import *\nString(KEY=1)\n",
        "from marshmallow import fields\nText = fields.String\nText(KEY=1)\n",
        "def f():\n    import marshmallow.fields\n    return marshmallow.fields.String(KEY=1)\n",
        "from marshmallow import fields\nclass Slug(fields.String):\n    pass\nSlug(KEY=1)\n",
        "from functools import partial\nfrom marshmallow import fields\npartial(fields.String, KEY=1)\n",
        "\ufefffrom marshmallow import fields\r\nfields.String(KEY=1)\r\n",
        "from marshmallow import fields\nclass A:\n    fields = 1\n    def f(self):\n        fields.String(KEY=1)\n",
        "from marshmallow import fields\nclass A(fields.String):\n    def __init__(self):\n        super().__init__(KEY=1)\n",
        "try:\n    from marshmallow import fields\nexcept ImportError:\n    fields = None\nfields.String(KEY=1)\n",
        "from marshmallow import fields\nfields.String(**{'KEY': 1}), fields.String(**dict(KEY=1))\n",
        "from marshmallow import fields\noptions = {'KEY': 1}\nfields.String(**options)\n",
        # Namesakes
        "from marshmallow import fields\noptions = {'missing': 1}\nfields.String(**options), own(**options)\n",
        "from marshmallow import fields\nclass A(Own, fields.String):\n    def __init__(self):\n        super().__init__(missing=1)\n",
        "class A(super()):\n    super().__init__(missing=1)\n",
        "from marshmallow import fields\nfields.String(KEY=lookup(missing=1), metadata=dict(missing=2))\n",
        "from wtforms import fields\nfields.String(missing=1)\n",
        "from marshmallow import fields\ndef f(fields):\n    fields.String(missing=1)\n",
        "from marshmallow import fields\n[fields.String(missing=1) for fields in forms]\n",
        "from marshmallow.fields import *\ndef String(missing): ...\nString(missing=1)\n",
        "from marshmallow import fields\nclass A(fields.String):\n    def __init__(self, missing): ...\nA(missing=1)\n",
        "from . import fields\nfields.String(missing=1)\n",
        "from marshmallow import fields\nfields.String(missing=1\n",
    ],
)
def test_a_keyword_is_renamed_in_calls_of_the_dependency_alone(text):
    assert applied(KEYWORD, text.replace("KEY", "missing")) == text.replace("KEY", "load_default")


@pytest.mark.parametrize("statement", ["from shop.compat import fields", "from .compat import fields"])
def test_a_name_is_followed_through_the_repositorys_own_module(statement):
    re_exports = re_exports_of([SourceFile("src/shop/compat.py", "from marshmallow import fields\n")], {"marshmallow"})
    text = statement + "\nfields.String({}=1)\n"
    found = applied(KEYWORD, text.format("missing"), "src/shop/app.py", re_exports=re_exports)
    assert found == text.format("load_default")
    assert renames_in([FileChange("src/shop/app.py", text.format("missing"), found)], re_exports) == KEYWORD


@pytest.mark.parametrize(
    ("rules", "before", "after"),
    [
        (MOVED, "from jinja2 import A, escape\nescape(A)\n", "from jinja2 import A\nfrom markupsafe import escape\nescape(A)\n"),
        (MOVED, "from jinja2 import escape as e, A\n", "from jinja2 import A\nfrom markupsafe import escape as e\n"),
        (MOVED, "import jinja2 as j\nj.escape(1)\n", "from markupsafe import escape\nescape(1)\n"),
        (MOVED, "import jinja2\nimport markupsafe\njinja2.escape(1)\n", "import markupsafe\nmarkupsafe.escape(1)\n"),
        (
            MOVED,
            "import jinja2\ndef escape(x):\n    return jinja2.escape(x), jinja2.A\n",
            "import jinja2\nfrom markupsafe import escape as markupsafe_escape\n"
            "def escape(x):\n    return markupsafe_escape(x), jinja2.A\n",
        ),
        (MOVED, "def f():\r\n    from jinja2 import escape, A\r\n", "def f():\r\n    from jinja2 import A\r\n    from markupsafe import escape\r\n"),
        (MOVED, "from jinja2 import escape\nfrom markupsafe import Markup\n", "from markupsafe import Markup, escape\n"),
        (MOVED, "from jinja2 import (\n    A,  # a\n    escape,\n)\n", "from jinja2 import (\n    A,  # a\n)\nfrom markupsafe import escape\n"),
        (MOVED, "import jinja2\ndef f() -> 'list[jinja2.escape]': ...\n", "from markupsafe import escape\ndef f() -> 'list[escape]': ...\n"),
        (MOVED, "import jinja2\nfrom jinja2 import escape\nescape(jinja2.escape)\n", "from markupsafe import escape\nescape(escape)\n"),
        (MOVED, "from jinja2 import *\nescape(1)\n", "from jinja2 import *\nfrom markupsafe import escape\nescape(1)\n"),
        (
            METHOD,
            "import pandas\nclass A:\n    def f(self):\n        self.d = pandas.DataFrame()\n    def g(self):\n        self.d.items(), self.d.iteritems()\nclass B:\n    def g(self):\n        self.d.iteritems(1)\n",
            "import pandas\nclass A:\n    def f(self):\n        self.d = pandas.DataFrame()\n    def g(self):\n        self.d.items(), self.d.items()\nclass B:\n    def g(self):\n        self.d.iteritems(1)\n",
        ),
        (MOVED, "from html import escape\nescape(1)\n", None),
        (MOVED, "try:\n    from markupsafe import escape\nexcept ImportError:\n    from jinja2 import escape\n", None),
        (RENAMED, "import numpy\nnumpy.float_.max, own.float_\n", "import numpy\nnumpy.float64.max, own.float_\n"),
        (RENAMED, "from numpy import a, float_\nf'{float_(1)}'\n", "from numpy import a, float64\nf'{float64(1)}'\n"),
        (RENAMED, "from numpy import float_\n__all__ = ['float_']\n", "from numpy import float64 as float_\n__all__ = ['float_']\n"),
        (RENAMED, "from numpy import float_\nfloat64 = float_\n", "from numpy import float64 as float_\nfloat64 = float_\n"),
        (DEEPER, "import PIL.Image\nPIL.Image.ANTIALIAS\n", "import PIL.Image\nPIL.Image.Resampling.LANCZOS\n"),
        (DEEPER, "from PIL.Image import ANTIALIAS\nf(ANTIALIAS)\n", "from PIL import Image\nf(Image.Resampling.LANCZOS)\n"),
        (BUILT_IN, "import numpy\nnumpy.zeros(1, numpy.int), numpy.int8\n", "import numpy\nnumpy.zeros(1, int), numpy.int8\n"),
        (TO_STDLIB, "from werkzeug import urls\nurls.url_quote(1)\n", "import urllib.parse\nurllib.parse.quote(1)\n"),
        (TO_STDLIB, "from werkzeug.urls import url_quote\nurl_quote(1)\n", "from urllib.parse import quote\nquote(1)\n"),
        (
            METHOD,
            "from pandas import DataFrame\ndef f(a: DataFrame, b):\n    a.iteritems(), b.iteritems()\n",
            "from pandas import DataFrame\ndef f(a: DataFrame, b):\n    a.items(), b.iteritems()\n",
        ),
    ],
)  # fmt: skip
def test_a_python_name_is_renamed_or_moved_with_its_import(rules, before, after):
    assert rules
    assert applied(rules, before) == (after or before)


def in_script(before, after):
    return taught(before, after, "a.ts")


YAML = in_script("const y = require('js-yaml');\ny.safeLoad(t);\n", "const y = require('js-yaml');\ny.load(t);\n")
MARKED = in_script("import marked from 'marked'\nmarked(t)\n", "import { marked } from 'marked'\nmarked(t)\n")
UUID = in_script("const id = require('uuid/v4');\nid();\n", "const { v4: id } = require('uuid');\nid();\n")
GRACEFUL = in_script("import d from 'nl'\nd.graceful(t)\n", "import { detectGraceful } from 'nl'\ndetectGraceful(t)\n")
TYPE = in_script("import { type Ware } from '@k/r'\nlet a: Ware\n", "import { type RWare } from '@k/r'\nlet a: RWare\n")
OPTION = in_script("import { run } from 'r'\nrun(a, { old: 1 })\n", "import { run } from 'r'\nrun(a, { fresh: 1 })\n")


@pytest.mark.parametrize(
    ("rules", "before", "after"),
    [
        (YAML, "import * as Y from 'js-yaml'\nY.safeLoad(own.safeLoad)\n", "import * as Y from 'js-yaml'\nY.load(own.safeLoad)\n"),
        (YAML, "import Y from 'js-yaml'\nY?.safeLoad('é')\n", "import Y from 'js-yaml'\nY?.load('é')\n"),
        (YAML, "import { dump, safeLoad } from 'js-yaml'\nsafeLoad(1)\n", "import { dump, load } from 'js-yaml'\nload(1)\n"),
        (YAML, "import { safeLoad as read } from 'js-yaml'\nread(1)\n", "import { load as read } from 'js-yaml'\nread(1)\n"),
        (YAML, "const { safeLoad } = require('js-yaml')\nmodule.exports = { safeLoad }\n", "const { load: safeLoad } = require('js-yaml')\nmodule.exports = { safeLoad }\n"),
        (YAML, "const { safeLoad } = require('js-yaml')\nfunction load() { safeLoad() }\n", "const { load: safeLoad } = require('js-yaml')\nfunction load() { safeLoad() }\n"),
        (YAML, "const read = require('js-yaml').safeLoad;\nread(1);\n", "const { load: read } = require('js-yaml');\nread(1);\n"),
        (YAML, "require('js-yaml').safeLoad(1)\n", "require('js-yaml').load(1)\n"),
        (YAML, "const y = await import('js-yaml')\ny.default.safeLoad(1)\n", "const y = await import('js-yaml')\ny.default.load(1)\n"),
        (YAML, "import y = require('js-yaml')\nconst { safeLoad: s } = y\n", "import y = require('js-yaml')\nconst { load: s } = y\n"),
        (YAML, "export { safeLoad } from 'js-yaml'\n", "export { load as safeLoad } from 'js-yaml'\n"),
        (YAML, "import y from 'js-yaml'\nconst f = (y: Own) => y.safeLoad()\n{ const y = own; y.safeLoad() }\n", None),
        (YAML, "import y from './js-yaml'\ny.safeLoad('y.safeLoad') // y.safeLoad\n", None),
        (YAML, "const y = require('js-yaml')\nconst read = y.load ?? y.safeLoad\n", None),
        (YAML, "let y\ntry { y = require('js-yaml') } catch { y = null }\n;(y as any).safeLoad(1)\n", "let y\ntry { y = require('js-yaml') } catch { y = null }\n;(y as any).load(1)\n"),
        (YAML, "let y = require('js-yaml')\ny = own\ny.safeLoad(1)\n", None),
        (YAML, "export const { safeLoad } = require('js-yaml')\nsafeLoad(1)\n", "export const { load: safeLoad } = require('js-yaml')\nsafeLoad(1)\n"),
        (YAML, "class A { y = require('js-yaml'); f() { this.y.safeLoad() } }\n", "class A { y = require('js-yaml'); f() { this.y.load() } }\n"),
        (MARKED, "const m = require('marked')\nconst { Lexer } = m\nconst n = m\nn(1)\n", "const m = require('marked')\nconst { Lexer } = m\nconst n = m.marked\nn(1)\n"),
        (UUID, "const id = require('uuid/v4')()\n", "const id = require('uuid').v4()\n"),
        (UUID, "export { default as id } from 'uuid/v4'\n", "export { v4 as id } from 'uuid'\n"),
        (OPTION, "import { run } from 'r'\nconst o = { 'old': 1, in: { old: 2 } }\nrun({ ...o })\n", "import { run } from 'r'\nconst o = { 'fresh': 1, in: { old: 2 } }\nrun({ ...o })\n"),
        (OPTION, "import { run } from 'r'\nconst o = { old: 1 }\nrun(o), o.old\n", None),
        (MARKED, 'const md = require("marked");\nmd(1);\n', 'const { marked: md } = require("marked");\nmd(1);\n'),
        (MARKED, "const m = require('marked')\nm.use(m(1))\n", "const m = require('marked')\nm.use(m.marked(1))\n"),
        (MARKED, "var a = 1, marked = require('marked')\nmarked(1)\n", "var a = 1, { marked } = require('marked')\nmarked(1)\n"),
        (MARKED, "import { marked } from 'marked'\nmarked(1)\n", None),
        (MARKED, "const m = require('marked')\nm(m.marked(1))\n", "const m = require('marked')\nm.marked(m.marked(1))\n"),
        (UUID, "import uuid from 'uuid/v4';\nuuid();\n", "import { v4 as uuid } from 'uuid';\nuuid();\n"),
        (GRACEFUL, "import x from 'nl'\nx.graceful(1)\n", "import { detectGraceful } from 'nl'\ndetectGraceful(1)\n"),
        (TYPE, "import R, { type Ware } from '@k/r'\nlet a: Ware[]\n", "import R, { type RWare } from '@k/r'\nlet a: RWare[]\n"),
        (TYPE, "import * as r from '@k/r'\nlet a: r.Ware\n", "import * as r from '@k/r'\nlet a: r.RWare\n"),
        (OPTION, "const r = require('r')\nr.run({ old }, own({ old: 1 }))\n", "const r = require('r')\nr.run({ fresh: old }, own({ old: 1 }))\n"),
    ],
)  # fmt: skip
def test_a_script_name_is_renamed_or_moved_with_its_import(rules, before, after):
    assert rules
    assert applied(rules, before, "b.ts") == (after or before)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("p.get(proxies={'a': b})", "p.get(proxy=b)"),
        ("p.old(a, b)", "p.new(b, a)"),
        ("p.old(a)", "p.new(a, strict=True)"),
        ("p.old(a)\np.old(b)", "p.new(a)\np.old(b)"),
        ("p.old(a)\np.old(b)", "p.new(a)\np.other(b)"),
        ("p.old(a)", "own(a)"),
        ("own.old(a=1)", "own.new(b=1)"),
    ],
)
def test_what_is_not_a_plain_rename_gives_no_rule(before, after):
    assert taught(f"import p\n{before}\n", f"import p\n{after}\n") == []


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.py", "from jinja2 import escape\n", "from markupsafe import escape\n"),
        ("a.py", "from p import Old\nOld().old()\n", "from p import New\nNew().new()\n"),
        ("a.js", "require('p').old(1)\n", "require('p').fresh(1)\n"),
        ("a.js", "export { old } from 'p'\n", "export { fresh as old } from 'p'\n"),
        ("a.js", "import p from 'p'\np({ a: { old: 1 }, old: 2 })\n", "import p from 'p'\np({ b: { fresh: 1 }, old: 2 })\n"),
    ],
)  # fmt: skip
def test_the_rules_of_a_fix_make_that_fix(path, before, after):
    rules = taught(before, after, path)
    assert applied(rules, before, path) == after
    assert is_only_renames([FileChange(path, before, after)], rules, {})
    assert not is_only_renames([FileChange(path, before, f"{after}more()\n")], rules, {})


@pytest.mark.parametrize(
    ("shared", "taken"),
    [
        ("module.exports = require('js-yaml')", "const y = require('../lib')"),
        ("const y = require('js-yaml'); module.exports = { y }", "const { y } = require('../lib/index.js')"),
        ("import y from 'js-yaml'; export default y", "import y from '../lib'"),
        ("import * as y from 'js-yaml'; export { y }", "import { y } from '../lib'"),
    ],
)
def test_a_script_name_is_followed_through_the_repositorys_own_module(shared, taken):
    re_exports = re_exports_of([SourceFile("lib/index.js", shared)], {"js-yaml"})
    assert applied(YAML, f"{taken}\ny.safeLoad()", "app/a.js", re_exports=re_exports) == f"{taken}\ny.load()"


def test_a_name_that_another_file_imports_keeps_its_spelling():
    exported = taken_from([SourceFile("shop/app.py", "from .compat import float_\n")])["compat"]
    found = applied(RENAMED, "from numpy import float_\nfloat_(1)\n", exported=exported)
    assert found == "from numpy import float64 as float_\nfloat_(1)\n"


def test_a_package_in_any_folder_is_the_repositorys_own():
    own = own_modules(["backend/app/__init__.py", "backend/app/json.py", "tools/html.py", "src/shop/cart.py"])
    assert own >= {"app", "html", "shop"}
    assert "json" not in own


def test_a_rule_is_found_among_other_changes():
    before = "import p\n\nx = p.Old(size=1, old='a')\ny = p.f(lambda n: n)\n"
    after = 'import p\n\nx = p.New(\n    size=1,\n    new="a",  # renamed\n)\ny = p.f(p.Range(1))\n'
    assert list(map(str, taught(before, after))) == ["`p.Old` is now `p.New`", "`p.New(old=)` is now `new=`"]


def test_only_what_the_update_forced_is_shared_and_as_widely_as_it_was_removed():
    [rule] = taught("import its\nits.json.dumps(1)\n", "import json\njson.dumps(1)\n")
    assert forced_by_the_update(rule, [], "its.json.dumps(1)\nAssertionError: 1 != 2") is None
    assert forced_by_the_update(rule, [], "DeprecationWarning: 'dumps' is going") == rule
    assert forced_by_the_update(rule, [], "", vanished={"dumps"}) == rule
    wider = forced_by_the_update(rule, [ApiName(name="its.json")], "")
    assert applied([wider], "from its import json as j\nj.loads(1)\n") == "import json as j\nj.loads(1)\n"


def test_a_fix_of_nothing_but_renames_vouches_for_those_that_cannot_be_looked_up():
    forced = {MOVED[0]: MOVED[0], RENAMED[0]: None, METHOD[0]: None, OPTION[0]: None}
    assert worth_sharing(forced, are_whole_fix=False) == MOVED
    assert worth_sharing(forced, are_whole_fix=True) == MOVED + METHOD + OPTION
    assert worth_sharing({RENAMED[0]: None}, are_whole_fix=True) == RENAMED


def test_a_rule_reaches_the_same_name_in_another_module_only_if_that_has_gone_too():
    text = "from jinja2.utils import escape\n"
    assert applied(widened(MOVED, []), text) == text
    assert applied(widened(MOVED, [ApiName(name="jinja2.utils.escape")]), text) == "from markupsafe import escape\n"


_LINES = ["import jinja2", "import jinja2 as j", "from jinja2 import escape, A", "from jinja2 import (A, escape as e,)"]
_LINES += ["from jinja2 import *", "import os, jinja2; x = 1", "if x: import jinja2", "escape = j.escape", "a = a.b"]
_LINES += ["jinja2.escape(j.escape(e))", "escape('é')", "def escape(j): return j.escape", "import markupsafe"]
_LINES += ["from markupsafe import Markup", "from markupsafe import (escape,)"]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(_LINES), max_size=6))
def test_rewritten_python_still_parses_and_a_second_pass_changes_nothing(lines):
    once = applied(MOVED, "\n".join(lines) + "\n")
    ast.parse(once)
    assert applied(MOVED, once) == once
