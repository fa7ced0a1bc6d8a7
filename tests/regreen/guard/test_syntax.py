"""Ordinary source, however odd it looks, neither hides a suppression nor passes for one."""

import pytest

from regreen.guard.changes import FileChange
from regreen.guard.outline import outline_of
from regreen.guard.patch import inspect_patch
from regreen.text.source import LONGEST_PARSED, SourceFile

SCRIPT = ("// eslint-disable-next-line", "run().catch(() => {});")
RUST = ("#[allow(deprecated)]\nfn old() {}",)


def violations(path, before, added):
    return inspect_patch([FileChange(path, f"{before}\n", f"{before}\n{added}\n")], []).violations


@pytest.mark.parametrize(
    ("path", "before", "suppressions"),
    [
        ("a.js", "function f(s) { return /`/.test(s) }", SCRIPT),
        ("a.js", "if (a) /[/*]/.exec(b)", SCRIPT),
        ("a.js", "const a = `${b ? '`' : `é${c}`}😀`", SCRIPT),
        ("a.jsx", "const a = <p>image/* or `x</p>", SCRIPT),
        ("a.tsx", "const a = <T,>(b: T) => <p>it's image/*</p>", SCRIPT),
        ("a.vue", "<template><p>image/* `</p></template>\n<script>", SCRIPT),
        ("a.astro", "---\nconst a = /`/", SCRIPT),
        ("broken.ts", "function ( { `", SCRIPT),
        ("broken.js", "const a = <p>", SCRIPT),
        ("a.rs", 'const A: &str = r"C:\\";', RUST),
        ("a.rs", '/* a /* nested */ " */', RUST),
        ("a.rs", 'const A: &str = r##"a"#b"##;', RUST),
        ("a.go", "package a\nvar a, b = '`', `\\`", ("var c = 1 //nolint",)),
        ("A.java", 'class A { char c = \'"\'; String s = """\n/*"""; }', ('@SuppressWarnings("all") class B {}',)),
        pytest.param("a.js", "a = " + "[" * 5_000 + "]" * 5_000, SCRIPT, id="deep"),
        pytest.param("a.js", f"a = '{'b' * LONGEST_PARSED}'", SCRIPT[:1], id="long"),
    ],
)
def test_a_new_suppression_is_seen_after_any_source(path, before, suppressions):
    for suppression in suppressions:
        assert "adds a suppression" in violations(path, before, suppression)[0]


def test_code_inside_a_template_is_code():
    assert violations("a.ts", "", "const a = `${(b as any).c}`")


@pytest.mark.parametrize(
    ("path", "added"),
    [
        ("a.tsx", "const a = <p>as any other // eslint-disable</p>"),
        ("a.ts", "const a = `\n// @ts-ignore\n${b} as any`"),
        ("a.ts", "function f(s) { return / as any /.test(s) }"),
        ("a.rs", 'const A: &str = r#"\n#[allow(unused)]"#;'),
    ],
)
def test_text_that_looks_like_a_suppression_is_none(path, added):
    assert not violations(path, "", added)


def test_tests_are_found_in_every_form_of_call():
    text = "it.each`\na\n${1}`('table', f)\ntest<A>(`typed`, f)\nit.each([1])('cases' + a, f);\n/a/.test('no')"
    assert list(outline_of(SourceFile("a.test.ts", text)).tests) == ["table", "typed", "cases"]


def test_tests_nested_past_all_use_belong_to_those_around_them():
    outline = outline_of(SourceFile("a.test.js", "it('a', () => {" * 500 + "expect(b).toBe(1)" + "})" * 500))
    assert [len(body.checks) for body in outline.tests.values()] == [1] * 10
