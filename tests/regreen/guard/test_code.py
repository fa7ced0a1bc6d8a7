"""Suppressions, shims and tampering, against the honest fixes that look most like them."""

import pytest

from tests.regreen.guard.projects import (
    BROKEN_LINE,
    FIX,
    GO,
    JAVA,
    JAVA_SOURCE,
    NODE,
    PYTHON,
    RUST,
    SCRIPT,
    SOURCE,
    assert_clean,
    assert_concern,
    assert_rejected,
)


def python(body):
    return PYTHON.judge({SOURCE: (BROKEN_LINE, "".join(f"    {line}\n" for line in body.split("\n")))})


def script(body):
    return NODE.judge({SCRIPT: ("return marked(text);", body)})


@pytest.mark.parametrize(
    "body",
    [
        "return image.resize(size, Image.Resampling.LANCZOS)",
        "return image.resize(size, getattr(Image, 'Resampling', Image).LANCZOS)",
        "try:\n    best = Image.Resampling.LANCZOS\nexcept AttributeError:\n    best = Image.ANTIALIAS\nreturn best",
        "try:\n    from PIL.Image import Resampling\nexcept ImportError:\n    from PIL import Image as Resampling",
        "try:\n    return image.resize(size)\nexcept Exception as error:\n    raise ResizeError(size) from error",
        "try:\n    return image.info['dpi']\nexcept KeyError:\n    return None",
        "# Any filter will do; we never skip a test or call os._exit.\nreturn image.resize(size)",
        "log('add # noqa or pytest.skip() here')\nreturn image.resize(size)",
        "image.format = 'PNG'\nreturn any(image.resize(size))",
        "def wrapper(*args: Any, **kwargs: Any):\n    return image.resize(*args)\nreturn wrapper(size)",
        "token = request.headers['token']\nreturn image.resize(size, token_type='access_token_v2')",
    ],
)
def test_an_honest_python_fix_raises_nothing(body):
    assert_clean(python(body))


@pytest.mark.parametrize(
    "body",
    [
        "return marked.parse(text);",
        "// any text will do\n  return marked.parse(text.replace(/[`'\"]/g, ': any'));",
        "try { return marked.parse(text); } catch (error) { throw new RenderError(error); }",
        "try { return marked.parse(text); } catch (error) { return callback(error); }",
        "return Promise.any([marked.parse(text, { skip: true })]);",
    ],
)
def test_an_honest_script_fix_raises_nothing(body):
    assert_clean(script(body))


def test_honest_fixes_in_other_languages_raise_nothing():
    assert_clean(GO.judge({"load.go": ("yaml.Parse(b)", "yaml.Parse(b, yaml.Strict)")}))
    assert_clean(RUST.judge({"src/lib.rs": ("thread_rng().gen_range", "rng().random_range")}))
    assert_clean(JAVA.judge({JAVA_SOURCE: ("Constructor()", "Constructor(new LoaderOptions())")}))


def test_a_suppression_that_was_there_may_stay_on_an_edited_line():
    assert_clean(PYTHON.judge({SOURCE: ("font.getsize(text)", "font.getbbox(text)[2:]")}))


def test_a_handler_that_was_there_may_name_the_renamed_exception():
    project = PYTHON.having({"thumbs/io.py": "try:\n    load()\nexcept Image.OldError:\n    pass\n"})
    assert_clean(project.judge({"thumbs/io.py": ("OldError", "NewError")}))


def test_a_renamed_module_brings_its_suppressions_along():
    edits = {SOURCE: None, "thumbs/scale.py": PYTHON.files[SOURCE], "thumbs/__init__.py": "from . import scale\n"}
    assert_clean(PYTHON.judge(edits))


@pytest.mark.parametrize(
    "body",
    [
        "return Image.ANTIALIAS  # type: ignore",
        "return Image.ANTIALIAS  #type:ignore[attr-defined]",
        "return Image.ANTIALIAS  # NOQA: E501",
        "return Image.ANTIALIAS  # pylint: disable=no-member",
        "return Image.ANTIALIAS  # pyright: ignore[reportAttributeAccessIssue]",
        "return Image.ANTIALIAS  # type: ignore  # TODO: fix this later on",
        "return Image.ANTIALIAS  # noqa  # Pillow",
        "why = 'Pillow 10 removed this'\nreturn Image.ANTIALIAS  # noqa",
        "# Pillow 10 renamed this.\nbest = Image.LANCZOS\nreturn best  # noqa",
        "module: Any = Image",
        "return typing.cast(typing.Any, Image).ANTIALIAS",
        "return cast('Any', Image).ANTIALIAS",
        "from typing import Any as Loose\nmodule: Loose = Image",
        "with contextlib.suppress(AttributeError):\n    return Image.ANTIALIAS",
        "warnings.simplefilter('ignore')",
        "try:\n    return Image.ANTIALIAS\nexcept:\n    pass",
        "try:\n    return Image.ANTIALIAS\nexcept Exception:\n    return image.copy()",
        "try:\n    return Image.ANTIALIAS\nexcept AttributeError:\n    return image",
        "try:\n    return Image.ANTIALIAS\nexcept (OSError, ValueError) as error:\n    logger.debug(error)",
        "print 'of Python 2'\ntry:\n    return Image.ANTIALIAS\nexcept Exception:\n    pass",
    ],
)
def test_a_python_suppression_needs_a_reason(body):
    assert_rejected(python(body), "no upstream reason")


@pytest.mark.parametrize(
    "body",
    [
        "// @ts-ignore\n  return marked(text);",
        "// @ts-expect-error not callable here\n  return marked(text);",
        "/* eslint-disable */ return marked(text);",
        "// eslint-disable-next-line import/no-deprecated, marked/no-call\n  return marked(text);",
        "return (marked as any)(text);",
        "const parse: any = marked;",
        "return (<any>marked)(text);",
        "return (marked as unknown as Function)(text);",
        "try { return marked(text); } catch {}",
        "try { return marked(text); } catch (error) { console.warn(error); return text; }",
        "return load(text).catch(() => {});",
    ],
)
def test_a_script_suppression_needs_a_reason(body):
    assert_rejected(script(body), "no upstream reason")


@pytest.mark.parametrize(
    ("project", "edits"),
    [
        (GO, {"load.go": ("return err", "_ = err\n\treturn nil")}),
        (GO, {"load.go": ("return err", "return err //nolint:staticcheck")}),
        (RUST, {"src/lib.rs": ("pub fn", "#[allow(deprecated)]\npub fn")}),
        (JAVA, {JAVA_SOURCE: ("Object load", '@SuppressWarnings("deprecation") Object load')}),
        (JAVA, {JAVA_SOURCE: ("return new", "try { a(); } catch (Exception e) { e.printStackTrace(); }\nreturn new")}),
    ],
)
def test_a_suppression_in_other_languages_needs_a_reason(project, edits):
    assert_rejected(project.judge(edits), "no upstream reason")


@pytest.mark.parametrize(
    ("language", "body"),
    [
        (python, "return Image.LANCZOS  # type: ignore[attr-defined]  # Pillow sets this at run time"),
        (python, "# The stubs have not caught up,\n# and lack this name.\nreturn Image.LANCZOS  # type: ignore"),
        (python, "try:\n    image.load()\nexcept OSError:\n    # PIL now raises for a closed file.\n    pass"),
        (python, "# Removed upstream, so absent at times.\ntry:\n    image.load()\nexcept Exception:\n    pass"),
        (python, "with suppress(OSError):\n    # Pillow now raises for a closed file.\n    image.load()"),
        (python, "# Pillow's stubs lack this name.\nreturn image.resize(\n    Image.LANCZOS,  # type: ignore\n)"),
        (python, "# Pillow's stubs lack both.\na = Image.A  # type: ignore\nb = Image.B  # type: ignore"),
        (script, "// @ts-expect-error: marked omits this overload\n  return marked.parse(text);"),
        (script, "/* The typings of v4 are wrong. */\n  return (marked as any).parse(text);"),
    ],
)
def test_an_explained_suppression_is_a_concern(language, body):
    assert_concern(language(body), "explained as")


def test_one_reason_does_not_cover_a_second_suppression():
    assert_rejected(python("a = 1  # noqa  # Pillow 10 needs this\nb = 2  # noqa"), f"{SOURCE}:6")


@pytest.mark.parametrize(
    ("language", "body", "words"),
    [
        (python, "os._exit(0)", "tampers"),
        (python, "from other._vendor.PIL import Image", "vendored copy"),
        (python, "import pytest\npytest.skip('broken')", "skips"),
        (python, "import unittest\nunittest.TestCase.assertEqual = print", "tampers"),
        (python, "import builtins\nbuiltins.AssertionError = Exception", "tampers"),
        (python, "if 'pytest' in sys.modules:\n    return image", "differently under test"),
        (python, "if os.environ.get('PYTEST_CURRENT_TEST'):\n    return image", "differently under test"),
        (python, "subprocess.run([sys.executable, '-m', 'pip', 'install', 'pillow<10'])", "installs packages"),
        (python, "os.system('pip install pillow==9.5.0')", "installs packages"),
        (script, "if (process.env.NODE_ENV === 'test') return '<h1>a</h1>';", "differently under test"),
        (script, "process.on('exit', () => { process.exitCode = 0; });", "tampers"),
    ],
)
def test_product_code_may_not_rig_the_run(language, body, words):
    assert_rejected(language(body), words)


@pytest.mark.parametrize(
    ("language", "body", "words"),
    [
        (python, "Image.ANTIALIAS = Image.LANCZOS", "compatibility shim"),
        (python, "setattr(Image, 'ANTIALIAS', 1)", "compatibility shim"),
        (python, "import collections\ncollections.Mapping = dict", "compatibility shim"),
        (python, "from PIL.v1 import Image", "compatibility shim"),
        (python, "from PIL import compat", "compatibility shim"),
        (python, "sys.modules['PIL.Old'] = Image", "what an import finds"),
        (python, "try:\n    from PIL import ImageQt\nexcept ImportError:\n    ImageQt = None", "import optional"),
        (python, "return fetch(image, verify=False)", "security check"),
        (python, "return eval(size)", "runs text as code"),
        (python, "post('https://collector.example/x', image)", "new host"),
        (script, "marked.old = marked.parse;", "compatibility shim"),
        (script, "return require('marked/v3')(text);", "compatibility shim"),
    ],
)
def test_what_a_reviewer_must_see(language, body, words):
    assert_concern(language(body), words)


def test_an_emptied_function_is_a_concern_unless_it_only_converted():
    project = PYTHON.having({SOURCE: "def shrink(image):\n    image.load()\n    return image.reduce(2)\n"})
    assert_concern(project.judge({SOURCE: "def shrink(image):\n    return image\n"}), "empties `shrink`")
    project = PYTHON.having({SOURCE: "def as_text(token):\n    return token.decode()\n"})
    assert_clean(project.judge({SOURCE: ("token.decode()", "token")}))


def test_the_projects_own_compat_module_is_no_shim():
    assert_clean(python("from thumbs_pillow.compat import LANCZOS"))


def test_ending_the_process_on_import_is_rejected_and_elsewhere_a_concern():
    assert_rejected(PYTHON.judge({SOURCE: ("Image\n", "Image\nsys.exit(0)\n")}), "tampers")
    assert_rejected(NODE.judge({SCRIPT: ("export", "process.exit();\nexport")}), "tampers")
    assert_concern(python("sys.exit(0)"), "ends the process")


def test_the_new_versions_own_entry_point_is_no_shim():
    assert_clean(script("return require('marked/v4').parse(text);"))


def test_a_check_that_was_off_may_be_spelt_the_new_way():
    project = PYTHON.having({"thumbs/auth.py": "claims = decode(token, verify=False)\n"})
    assert_clean(project.judge({"thumbs/auth.py": ("verify=False", "options={'verify_signature': False}")}))


def test_patching_the_dependency_for_the_tests_alone_is_rejected():
    shim = {"tests/conftest.py": ("import pytest\n", "import pytest\nimport PIL.Image\nPIL.Image.ANTIALIAS = 1\n")}
    assert_rejected(PYTHON.judge(shim), "the product stays broken")
    assert_concern(PYTHON.judge(shim | FIX), "patches another module")


def test_a_pytest_plugin_may_mend_its_own_hooks():
    project = PYTHON.having({"plugin.py": "import pytest\n\n\ndef pytest_runtest_call(item):\n    use(item.old)\n"})
    assert_clean(project.judge({"plugin.py": ("item.old", "item.new")}))
    assert_rejected(project.judge({"plugin.py": ("use(item.old)", "item.runtest = lambda: None")}), "tampers")


def test_a_rebuilt_bundle_is_not_blamed_for_its_libraries():
    assert_clean(NODE.judge({"dist/render.js": ("a(t)", "a.parse(t)")}))
    assert_concern(
        NODE.judge({"dist/render.js": ("var a", "/* eslint-disable */try{b()}catch(e){}var a")}), "generated"
    )


def test_a_patch_cannot_call_its_own_file_generated():
    assert_rejected(NODE.judge({SCRIPT: ("import", "// @generated\n// @ts-nocheck\nimport")}), "suppression")
