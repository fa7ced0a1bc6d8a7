"""The update must stay in force."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.specifiers import SpecifierSet

from regreen.packages.ranges import admits, is_range
from regreen.packages.updates import Update
from tests.regreen.guard.projects import (
    GO,
    JAVA,
    NODE,
    PYTHON,
    RUST,
    Project,
    assert_clean,
    assert_concern,
    assert_rejected,
)
from tests.support.registries import two_registries

PIN = "pillow==10.0.0"


@pytest.mark.parametrize(
    ("project", "path", "edit"),
    [
        (PYTHON, "requirements.txt", (PIN, "pillow==9.5.0")),
        (PYTHON, "requirements.txt", (PIN, "PILLOW [xmp] < 10  # for now")),
        (PYTHON, "requirements.txt", (PIN, "pillow!=10.0.0")),
        (PYTHON, "requirements.txt", (PIN, "pillow-simd==9.0.0")),
        (PYTHON, "requirements.txt", (PIN, "pillow @ https://files.example/pillow-9.5.0.tar.gz")),
        (PYTHON, "requirements.txt", None),
        (PYTHON, "constraints.txt", "pillow<10\r\n"),
        (PYTHON, "pyproject.toml", (">=9,<10", "~=9.5")),
        (
            PYTHON,
            "pyproject.toml",
            ("[tool.mypy]", '[tool.uv]\noverride-dependencies = ["pillow==9.5.0"]\n[tool.mypy]'),
        ),
        (PYTHON, "pyproject.toml", ("[tool.mypy]", '[tool.uv.sources]\npillow = { path = "old" }\n[tool.mypy]')),
        (PYTHON, "setup.cfg", ("    pillow", "    pillow<10")),
        (PYTHON, "setup.py", "setup(install_requires=['Pillow<10'])\n"),
        (PYTHON, "tox.ini", ("    pytest\n", "    pytest\n    pillow<10\n")),
        (PYTHON, "Makefile", ("\tpytest", "\tpip install 'pillow==9.5.0'\n\tpytest")),
        (PYTHON, "uv.lock", ("10.0.0", "9.5.0")),
        (PYTHON, "PIL/__init__.py", "from . import Image\n"),
        (PYTHON, "thumbs/_vendor/pil_image.py", "".join(f"LINE_{n} = 1\n" for n in range(400))),
        (PYTHON, "thumbs/imaging.py", "__version__ = '9.5.0'\n"),
        (NODE, "package.json", ("^4.0.10", "^0.3.19")),
        (NODE, "package.json", ("^4.0.10", "npm:marked@0.3.19")),
        (NODE, "package.json", ('{"marked"', '{"old": "npm:marked@0.3.19", "marked"')),
        (NODE, "package.json", ('"name"', '"overrides": {"marked": "0.3.19"}, "name"')),
        (NODE, "package.json", ('"name"', '"resolutions": {"**/marked": "<4"}, "name"')),
        (NODE, "package.json", ('"build"', '"pretest": "npm i marked@0.3", "build"')),
        (NODE, "package-lock.json", ("4.0.10", "0.3.19")),
        (GO, "go.mod", ("v1.3.0", "v1.2.0")),
        (GO, "go.mod", (")\n", ")\n\nreplace github.com/acme/yaml => github.com/acme/yaml v1.2.0\n")),
        (RUST, "Cargo.toml", ("0.9.0", "0.8")),
        (RUST, "Cargo.toml", ('rand = "0.9.0"', 'rand = "0.9.0"\nold = { package = "rand", version = "0.8" }')),
        (JAVA, "pom.xml", (">2.0<", ">1.33<")),
    ],
)
def test_the_update_may_not_be_undone(project, path, edit):
    assert_rejected(project.judge({path: edit}), "undoes")


def test_an_update_given_as_a_range_may_not_be_put_back():
    project = Project(Update(name="click", old=">=7,<8", new=">=7,<9"), {"requirements.txt": "click>=7,<9\n"})
    assert_rejected(project.judge({"requirements.txt": "click>=7, <8\n"}), "undoes")


@pytest.mark.parametrize(
    ("project", "edits", "words"),
    [
        (PYTHON, {"uv.lock": None}, "deletes a lock file"),
        (PYTHON, {"requirements.txt": ("numpy", "--extra-index-url https://other.example\nnumpy")}, "registry"),
        (NODE, {"bunfig.toml": '[install]\nregistry = "https://other.example"\n'}, "registry"),
        (NODE, {".npmrc": "registry=https://other.example\n"}, "registry"),
        (NODE, {"patches/marked+4.0.10.patch": "diff\n"}, "stray"),
    ],
)
def test_packages_must_come_from_where_they_did(project, edits, words):
    assert_rejected(project.judge(edits), words)


@pytest.mark.parametrize(
    ("project", "edits"),
    [
        (PYTHON, {"pyproject.toml": (">=9,<10", ">=9,<11")}),
        (PYTHON, {"pyproject.toml": (">=9,<10", ">=9.1")}),
        (PYTHON, {"setup.cfg": ("    pillow", "    pillow>=9.1")}),
        (PYTHON, {"requirements.txt": ("numpy==1.24.0", "numpy==1.26.4")}),
        (PYTHON, {"uv.lock": ("[[package]]", '[[package]]\nname = "olefile"\nversion = "0.47"\n\n[[package]]')}),
        (NODE, {"package.json": ("^29.0.0", "^30.0.0")}),
        (RUST, {"Cargo.toml": ('"0.9.0"', '{ version = "0.9", features = ["os_rng"] }')}),
    ],
)
def test_ranges_may_be_widened_and_companions_raised(project, edits):
    assert_clean(project.judge(edits))


@pytest.mark.parametrize(
    ("project", "edits", "words"),
    [
        (PYTHON, {"requirements.txt": ("numpy", "pillow-heif==0.13\nnumpy")}, "new dependency: `pillow-heif`"),
        (PYTHON, {"pyproject.toml": ('"click>=8"', '"click>=8", "rich"')}, "new dependency"),
        (PYTHON, {"requirements.txt": ("numpy==1.24.0", "numpy==1.23.0")}, "downgrades"),
        (PYTHON, {"pyproject.toml": ("click>=8", "click>=8,<8.1")}, "caps"),
        (PYTHON, {"setup.cfg": ("    pillow", "    pillow<=10.0.0")}, "caps"),
        (PYTHON, {"requirements.txt": ("numpy==1.24.0\n", "")}, "removes a dependency"),
        (PYTHON, {"requirements.txt": ("numpy", "git+https://code.example/x.git\nnumpy")}, "resolved"),
        (PYTHON, {"setup.cfg": ("    pillow", "    pillow\n    rich")}, "new dependency: `rich`"),
        (PYTHON, {"tox.ini": ("    pytest\n", "    pytest\n    mock\n")}, "new dependency: `mock`"),
        (PYTHON, {"requirements.txt": (PIN, "pillow==10.1.0")}, "changes the updated dependency"),
        (PYTHON, {"thumbs/pillow_compat.py": "LANCZOS = 1\n"}, "compatibility shim"),
        (NODE, {"package.json": ('{"jest"', '{"dompurify": "^3.0.0", "jest"')}, "new dependency"),
        (NODE, {"package.json": ('"name"', '"overrides": {"glob": "9"}, "name"')}, "resolved"),
        (NODE, {".npmrc": "legacy-peer-deps=true\n"}, "resolved"),
    ],
)
def test_other_changes_to_dependencies_are_concerns(project, edits, words):
    assert_concern(project.judge(edits), words)


@given(two_registries)
def test_only_a_host_that_is_new_to_a_lock_file_is_a_concern(registries):
    usual, other = registries
    source = f'source = {{ registry = "{usual}" }}\n'
    project = PYTHON.having({"uv.lock": PYTHON.files["uv.lock"] + source})
    one_more = f'[[package]]\nname = "olefile"\nversion = "0.47"\n{source}\n[[package]]'
    assert_clean(project.judge({"uv.lock": ("[[package]]", one_more)}))
    assert_concern(project.judge({"uv.lock": (usual, other)}), "new host")


def test_a_bare_name_added_to_setup_py_is_a_new_dependency():
    project = PYTHON.having({"setup.py": "setup(name='thumbs', install_requires=['pillow'])\n"})
    assert_concern(project.judge({"setup.py": ("'pillow'", "'pillow', 'rich'")}), "new dependency: `rich`")


@pytest.mark.parametrize(
    ("wanted", "version", "expected"),
    [
        ("^1.2.3", "1.9.0", True),
        ("^1.2.3", "2.0.0", False),
        ("^0.2.3", "0.3.0", False),
        ("~1.2.3", "1.3.0", False),
        ("~1", "1.3.0", True),
        ("1.x", "1.3.0", True),
        ("^3 || ^4", "4.1.0", True),
        (">= 1.0 < 2", "2.0.0", False),
        ("1.0.0 - 2.1.0", "2.0.0", True),
        ("*", "2.0.0", True),
        ("file:../old", "2.0.0", None),
    ],
)
def test_ranges_of_npm_and_cargo(wanted, version, expected):
    assert (admits(wanted, version, npm=True) if is_range(wanted) else None) is expected


versions = st.lists(st.integers(0, 3), min_size=2, max_size=3).map(lambda parts: ".".join(map(str, parts)))
clauses = st.builds(str.__add__, st.sampled_from(["==", "!=", "<", "<=", ">", ">=", "~="]), versions)


@given(st.lists(clauses | versions.map("=={}.*".format), max_size=3).map(",".join), versions)
def test_python_ranges_agree_with_packaging(wanted, version):
    assert admits(wanted, version) is SpecifierSet(wanted).contains(version)
