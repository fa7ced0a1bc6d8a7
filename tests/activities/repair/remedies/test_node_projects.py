"""Real installs from the npm registry, in the real sandbox."""

import json

import pytest

LOADS = 'require("node:test")("loads", () => {{ {} }});\n'
MANAGERS = {  # the version to use, the command that locks, and the lock file
    "npm": ({}, "npm install --package-lock-only", "package-lock.json"),
    "pnpm": ({"pnpm": "9"}, "pnpm install --lockfile-only --no-frozen-lockfile", "pnpm-lock.yaml"),
    "bun": ({"bun": "1"}, "bun install --lockfile-only", "bun.lock"),
    "yarn 1": ({"yarn": "1"}, "yarn install", "yarn.lock"),
    "yarn 4": ({"yarn": "4"}, "touch yarn.lock; yarn install --no-immutable", "yarn.lock"),
}
each_manager = pytest.mark.parametrize(
    "manager", [pytest.param(name, marks=[] if name == "npm" else [pytest.mark.slow]) for name in MANAGERS]
)


def manifest(dependencies, **more):
    content = {"name": "app", "version": "1.0.0", "scripts": {"test": "node --test"}, "dependencies": dependencies}
    return json.dumps(content | more, indent=2) + "\n"


def lock(project, manager, branch="main"):
    toolchains, command, path = MANAGERS[manager]
    project.generate(command, branch, node="", **toolchains)
    return path


@each_manager
def test_a_stale_lock_file_gets_the_very_version_of_the_update(project, manager):
    project.commit({"package.json": manifest({"ms": "^1.0.0"}), "test.js": LOADS.format('require("ms")')})
    path = lock(project, manager)
    project.replace("package.json", "^1.0.0", "^2.1.1")
    remedied = project.remedy("ms 1.0.0 2.1.1")
    remedied.assert_passes_the_gates()
    assert remedied.paths == [path]
    assert "2.1.3" not in remedied.remedy.patch


@pytest.mark.slow
@each_manager
def test_a_peer_is_raised_to_its_lowest_release_that_accepts_the_update(project, manager):
    test = LOADS.format('require("react-dom/server").renderToString(require("react").createElement("p"))')
    project.commit({"package.json": manifest({"react": "18.3.1", "react-dom": "^18.3.1"}), "test.js": test})
    path = lock(project, manager)
    project.replace("package.json", '"18.3.1"', '"19.0.0"')
    remedied = project.remedy("react 18.3.1 19.0.0")
    remedied.assert_passes_the_gates()
    assert sorted(remedied.paths) == sorted([path, "package.json"])
    assert '"react-dom": "^19.0.0"' in remedied.added


@pytest.mark.slow
@each_manager
def test_conflicts_in_a_manifest_and_its_lock_file_keep_both_sides(project, manager):
    versions = 'require("assert").ok(require("ms/package.json").version && require("mime/package.json").version)'
    project.commit({"package.json": manifest({"mime": "1.4.1", "ms": "1.0.0"}), "test.js": LOADS.format(versions)})
    lock(project, manager)
    project.replace("package.json", '"ms": "1.0.0"', '"ms": "2.0.0"')
    lock(project, manager, "update")
    project.replace("package.json", "1.4.1", "1.6.0", branch="main")
    lock(project, manager)
    remedied = project.remedy("ms 1.0.0 2.0.0")
    remedied.assert_passes_the_gates()
    removed = [line[1:].strip() for line in remedied.remedy.patch.splitlines() if line.startswith("-")]
    assert '"ms": "1.0.0"' in removed
    assert not any("1.4.1" in line for line in remedied.added)


@pytest.mark.slow
def test_a_workspace_member_is_fixed_in_the_lock_file_at_the_root(project):
    member = {"packages/a/package.json": manifest({"ms": "^1.0.0"}, name="a")}
    member["packages/a/test.js"] = LOADS.format('require("ms")')
    project.commit({"package.json": manifest({}, workspaces=["packages/*"])} | member)
    lock(project, "npm")
    project.replace("packages/a/package.json", "^1.0.0", "^2.1.1")
    remedied = project.remedy("ms 1.0.0 2.1.1")
    remedied.assert_passes_the_gates()
    assert remedied.paths == ["package-lock.json"]


@pytest.mark.slow
def test_a_formatter_is_found_behind_package_scripts(project):
    scripts = {"test": "npm run lint && node --test", "lint": 'prettier --check "src/**/*.js"'}
    long_call = f"f(\n  {'a' * 50},\n  {'b' * 50}\n);\n"
    files = {"src/a.js": long_call, "other.js": "x=1", "test.js": LOADS.format("")}
    project.commit({"package.json": manifest({"prettier": "2.8.8"}, scripts=scripts)} | files)
    lock(project, "npm")
    project.replace("package.json", "2.8.8", "3.0.0")
    remedied = project.remedy("prettier 2.8.8 3.0.0")
    remedied.assert_passes_the_gates()
    assert remedied.paths == ["package-lock.json", "src/a.js"]


@pytest.mark.slow
def test_stale_type_declarations_are_raised(project):
    dependencies = {"@types/semver": "5.5.0", "semver": "5.7.2", "typescript": "5.4.5"}
    source = 'import { minVersion } from "semver";\n'
    project.commit(
        {"package.json": manifest(dependencies, scripts={"test": "tsc --noEmit a.ts"}), "a.ts": "export {};\n"}
    )
    lock(project, "npm")
    project.commit({"a.ts": source}, "update")
    project.replace("package.json", "5.7.2", "6.3.1")
    lock(project, "npm", "update")
    remedied = project.remedy("semver 5.7.2 6.3.1")
    remedied.assert_passes_the_gates()
    assert '"@types/semver": "6.0.0",' in remedied.added
