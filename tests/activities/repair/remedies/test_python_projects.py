"""Real installs from the package index, in the real sandbox."""

import pytest

from rehearsal.cases import build_case

PIP = {"install_command": "pip install -r requirements.txt", "test_command": "python -m unittest"}
RENDERS = """\
import unittest

import jinja2


class Templates(unittest.TestCase):
    def test_render(self):
        self.assertEqual(jinja2.Template("{{ a }}").render(a=1), "1")
"""
IMPORTS = "import unittest\n\nimport {0}\n\n\nclass T(unittest.TestCase):\n    def test(self):\n        assert {0}\n"
PYPROJECT = '[project]\nname = "app"\nversion = "1"\nrequires-python = ">=3.11"\ndependencies = [\n{}]\n'
POETRY = '[tool.poetry]\npackage-mode = false\n\n[tool.poetry.dependencies]\npython = "^3.11"\n'
MARKUPSAFE = "markupsafe 2.0.1 2.1.3"


def pyproject(*requirements):
    return PYPROJECT.format("".join(f'  "{requirement}",\n' for requirement in requirements))


def test_the_real_companion_case_takes_the_lowest_release_that_passes(project):
    case = build_case("jinja2-time-markupsafe", project.folder)
    remedied = project.remedy(f"{case.dependency} {case.old} {case.new}", branch=case.branch)
    remedied.assert_passes_the_gates()
    assert (remedied.added, remedied.verdict.concerns, remedied.verdict.tests.passed) == (["jinja2==3.0.0"], (), 9)
    assert "jinja2 2.11.3 → 3.0.0" in remedied.remedy.summary


@pytest.mark.slow
def test_a_formatter_update_is_settled_by_the_formatter(project):
    makefile = "SOURCES = src\nlint:\n\truff format --check $(SOURCES)\n"
    files = {"Makefile": makefile, "src/a.py": '"""A."""\nx = 1\n', "unchecked/b.py": "y=2\n"}
    project.commit(files | {"requirements.txt": "ruff==0.2.2\n"})
    project.replace("requirements.txt", "0.2.2", "0.3.0")
    remedied = project.remedy("ruff 0.2.2 0.3.0", **PIP | {"test_command": "make lint"})
    remedied.assert_passes_the_gates()
    assert (remedied.paths, remedied.remedy.summary) == (["src/a.py"], "Ran `ruff format src`.")


@pytest.mark.slow
def test_an_error_in_the_projects_own_code_has_no_remedy(project):
    case = build_case("pilkit-pillow", project.folder)
    assert project.remedy(f"{case.dependency} {case.old} {case.new}", branch=case.branch).remedy is None


@pytest.mark.slow
def test_a_search_passes_over_releases_that_still_fail_and_pins_what_the_answer_needs(project):
    pins = "click==8.1.3\nflask==2.1.3\nitsdangerous==2.1.2\njinja2==3.1.2\nmarkupsafe==2.1.3\nwerkzeug==2.2.3\n"
    project.commit({"requirements.txt": pins, "test_app.py": IMPORTS.format("flask")})
    project.replace("requirements.txt", "werkzeug==2.2.3", "werkzeug==3.0.0")
    remedied = project.remedy("werkzeug 2.2.3 3.0.0", **PIP)
    remedied.assert_passes_the_gates()
    assert remedied.added == ["flask==2.2.4"]


@pytest.mark.slow
def test_a_resolver_conflict_raises_the_pins_in_the_way_and_adds_new_ones_to_a_freeze(project):
    pins = "click==7.1.2\nflask==1.1.4\nitsdangerous==1.1.0\njinja2==2.11.3\nmarkupsafe==2.0.1\nwerkzeug==1.0.1\n"
    project.commit({"requirements.txt": pins, "test_app.py": IMPORTS.format("flask")})
    project.replace("requirements.txt", "flask==1.1.4", "flask==2.3.2")
    remedied = project.remedy("flask 1.1.4 2.3.2", **PIP)
    remedied.assert_passes_the_gates()
    assert {"click==8.1.3", "itsdangerous==2.1.2", "jinja2==3.1.2", "werkzeug==2.3.3"} < set(remedied.added)
    assert remedied.added[0].startswith("blinker==")


@pytest.mark.slow
def test_neighbouring_pins_that_conflict_are_merged(project):
    project.commit({"requirements.txt": "jinja2==3.0.0\nmarkupsafe==2.0.1\n", "test_app.py": RENDERS})
    project.replace("requirements.txt", "2.0.1", "2.1.3")
    project.replace("requirements.txt", "3.0.0", "3.0.3", branch="main")
    project.remedy(MARKUPSAFE, **PIP).assert_passes_the_gates()


@pytest.mark.slow
@pytest.mark.parametrize(
    "compile_command",
    [
        "uv pip compile requirements.in --generate-hashes -o requirements.txt",
        "uv tool run --from pip-tools pip-compile",
    ],
)
def test_a_compiled_file_is_compiled_again(project, compile_command):
    project.commit({"requirements.in": "jinja2<3\nmarkupsafe==2.0.1\nsix\n", "test_app.py": RENDERS})
    project.generate(f"{compile_command} -P six==1.15.0", python="")
    project.replace("requirements.in", "2.0.1", "2.1.3")
    project.generate(compile_command, "update", python="")
    remedied = project.remedy(MARKUPSAFE, **PIP)
    remedied.assert_passes_the_gates()
    assert [line.split()[0] for line in remedied.added if "hash" not in line] == ["jinja2>=3.0.0,<4", "jinja2==3.0.0"]


TOOLS = {  # the manifest, the command that locks it, and the lock file
    "uv": (pyproject("jinja2>=2,<3", "markupsafe==2.0.1"), "uv lock", "uv.lock"),
    "poetry": (POETRY + 'jinja2 = "^2.11"\nmarkupsafe = "2.0.1"\n', "poetry lock", "poetry.lock"),
}


@pytest.mark.slow
@pytest.mark.parametrize("tool", TOOLS)
def test_a_stale_lock_file_is_regenerated_and_then_the_companion_raised(project, tool):
    manifest, lock_command, lock = TOOLS[tool]
    project.commit({"pyproject.toml": manifest, "test_app.py": RENDERS})
    project.generate(lock_command, python="", **{tool: ""})
    project.replace("pyproject.toml", "2.0.1", "2.1.3")
    remedied = project.remedy(MARKUPSAFE)
    remedied.assert_passes_the_gates()
    assert sorted(remedied.paths) == sorted([lock, "pyproject.toml"])
    assert [line for line in remedied.added if line.startswith("version")] == ['version = "3.0.0"', 'version = "2.1.3"']


@pytest.mark.slow
def test_a_conflicted_lock_file_keeps_an_update_that_only_it_records(project):
    project.commit({"pyproject.toml": pyproject("jinja2>=3"), "test_app.py": RENDERS})
    project.generate("uv lock -P markupsafe==2.1.1", python="")
    project.generate("uv lock -P markupsafe==2.1.3", "update", python="")
    project.generate("uv lock -P markupsafe==2.1.2", python="")
    remedied = project.remedy("markupsafe 2.1.1 2.1.3")
    remedied.assert_passes_the_gates()
    assert (remedied.paths, remedied.added[0]) == (["uv.lock"], 'version = "2.1.3"')
