"""Reading manifests and lock files, and changing nothing in them but a version."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regreen.packages.ecosystems import declared_in, lock_format, locked_in
from regreen.packages.manifests import updates_between
from regreen.packages.ranges import admits, moved_to
from regreen.remedy.editing import making_room, merge_manifest, with_pins
from tests.support.registries import two_registries

MANIFESTS = {  # each asks for lib at the version in the braces, beside a package whose name ends alike
    "requirements.txt": "# lib 1.2.0\nmy-lib==1.2.0\nlib[extra] == {} ; python_version > '3'  # why\n",
    "pyproject.toml": '[project]\ndependencies = ["my-lib==1.2.0", "lib~={}"]\n',
    "api/pyproject.toml": '[tool.poetry.dependencies]\nmy-lib = "^1.2.0"\nlib = {{ version = "^{}", extras = [] }}\n',
    "setup.py": "setup(install_requires=['my-lib==1.2.0', 'lib=={}'])\n",
    "setup.cfg": "[options]\ninstall_requires =\n    my-lib==1.2.0\n    lib=={}\n",
    "package.json": '{{\n\t"dependencies": {{"@my/lib": "^1.2.0", "lib": "^{}"}}\n}}\n',
    "Cargo.toml": '[dependencies]\nmy-lib = "1.2.0"\nlib = "{}"\n',
}
LOCK_FILES = {
    "uv.lock": '[[package]]\nname = "lib"\nversion = "{}"\n',
    "package-lock.json": '{{"packages": {{"": {{}}, "node_modules/lib": {{"version": "{}"}}}}}}',
    "npm-shrinkwrap.json": '{{"dependencies": {{"lib": {{"version": "{}"}}}}}}',
    "Pipfile.lock": '{{"default": {{"lib": {{"version": "=={}"}}}}}}',
    "yarn.lock": '"lib@^1", "lib@>=1":\n  version "{}"\n',
    "pnpm-lock.yaml": "packages:\n\n  lib@{}:\n    resolution: x\n",
}
each_saving = pytest.mark.parametrize(
    "saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")], ids=["plain", "Windows"]
)
versions = st.tuples(st.integers(0, 30), st.integers(0, 30), st.integers(0, 30)).map("{0[0]}.{0[1]}.{0[2]}".format)


@each_saving
@pytest.mark.parametrize("path", MANIFESTS)
def test_a_range_is_moved_and_every_other_byte_kept(path, saved):
    before, after = (saved(MANIFESTS[path].format(version)) for version in ("1.2.0", "2.0.1"))
    assert making_room(path, before, {"Lib": "2.0.1"}, {"lib": "1.2.0"}) == after


@each_saving
@pytest.mark.parametrize("path", MANIFESTS | LOCK_FILES)
def test_an_update_is_read_from_the_change_to_a_file(path, saved):
    before, after = (saved((MANIFESTS | LOCK_FILES)[path].format(version)) for version in ("1.2.0", "2.0.1"))
    (update,) = updates_between([(path, before, after)])
    assert (update.name, update.old[-5:], update.new[-5:]) == ("lib", "1.2.0", "2.0.1")


@given(st.sampled_from([*MANIFESTS, *LOCK_FILES, "go.mod", "pom.xml"]), st.text('[]{}"=:,\n ', max_size=30))
def test_a_broken_file_names_no_package(path, text):
    assert (declared_in(path, text), locked_in(path, text)) == ([], {})


def test_what_a_library_promises_its_users_is_left_alone():
    manifest = {"peerDependencies": {"lib": "^1.0.0"}, "devDependencies": {"lib": "^1.0.0"}}
    edited = json.loads(making_room("package.json", json.dumps(manifest), {"lib": "2.0.0"}, {"lib": "1.0.0"}))
    assert edited == {"peerDependencies": {"lib": "^1.0.0"}, "devDependencies": {"lib": "^2.0.0"}}


@given(
    st.sampled_from(["=={}", "^{}", "~{}", "~={}", "<{}", ">=0.1,<{}", "{} || 99.x"]), versions, versions, st.booleans()
)
def test_a_moved_range_admits_its_version(form, old, new, npm):
    assert admits(moved_to(form.format(old), new, npm=npm), new, npm=npm)


def test_a_new_pin_takes_its_place_in_a_sorted_file():
    assert with_pins("a==1\r\nc==1\r\n", {"b": "2", "a": "9"}) == "a==1\r\nb==2\r\nc==1\r\n"


@given(versions, versions)
def test_neighbouring_pins_merge(ours, theirs):
    pins = "a=={}\nb=={}\n".format
    merged = merge_manifest("requirements.txt", pins("0", "0"), pins(ours, "0"), pins("0", theirs))
    assert merged == pins(ours, theirs)


def test_where_both_sides_moved_one_pin_the_higher_wins():
    merged = [merge_manifest("requirements.txt", "a==1\n", "a==2\n", base) for base in ("a==1.5\n", "a==3\n")]
    assert merged == ["a==2\n", "a==3\n"]


def test_a_manifest_with_more_than_versions_changed_is_left_to_the_model():
    sides = ({"name": name, "dependencies": {"a": wanted}} for name, wanted in (("x", "1"), ("y", "2"), ("z", "1")))
    assert merge_manifest("package.json", *map(json.dumps, sides)) is None


@given(two_registries)
def test_the_workers_mirror_does_not_end_up_in_a_lock_file(registries):
    public, mirror = registries
    resolved = '"resolved": "{}/lib/-/lib-{}.tgz"'.format
    assert lock_format("package-lock.json").without_mirror(
        resolved(public, 1), resolved(f"{mirror}/npm", 2)
    ) == resolved(public, 2)
    assert lock_format("uv.lock").without_mirror(f'registry = "{public}"', f'registry = "{mirror}"') is None
