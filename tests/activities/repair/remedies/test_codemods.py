"""Each codemod itself, from the registry and in the real sandbox, on a project that the real update breaks."""

import json

import pytest

UV = {"install_command": "uv pip install -r requirements.txt", "test_command": "python -m unittest"}
CHECKS = (
    "import unittest\n\n\nclass T(unittest.TestCase):\n    def test(self):\n        import app\n\n        assert {}\n"
)
pytestmark = pytest.mark.slow


def python_update(project, update, files, assertion):
    name, old, new = update.split()
    project.commit(files | {"requirements.txt": f"{name}=={old}\n", "test_app.py": CHECKS.format(assertion)})
    project.replace("requirements.txt", old, new)
    remedied = project.remedy(update, **UV)
    remedied.assert_passes_the_gates()
    return remedied


def node_update(project, update, files, check, others=None):
    name, old, new = update.split()
    for branch, version in {"main": old, "update": new}.items():
        manifest = {"name": "app", "private": True, "devDependencies": {name: version, **(others or {})}}
        project.commit(files | {"package.json": json.dumps(manifest, indent=2) + "\n"}, branch)
    remedied = project.remedy(update, install_command="npm install --no-package-lock", test_command=check)
    remedied.assert_passes_the_gates()
    return remedied


def test_numpy_names_are_replaced_with_their_imports_and_other_lint_stays(project):
    app = "import os\n\nimport numpy as np\nfrom numpy import product\n\n"
    app += "SIZE = product([2, 3]) + np.int(0)\nNONE = np.NaN\n"
    remedied = python_update(project, "numpy 1.23.5 2.0.2", {"app.py": app}, "app.SIZE == 6")
    assert remedied.added == ["SIZE = np.prod([2, 3]) + int(0)", "NONE = np.nan"]
    assert "-import os" not in remedied.remedy.patch


def test_django_is_migrated_and_not_modernised(project):
    modern = '\n\ndef agent(request):\n    return request.META["HTTP_USER_AGENT"]\n'
    files = {
        "app.py": f"from django.utils.encoding import force_text\n\nNAME = force_text(1)\n{modern}",
        "untested.py": 'from django.utils.translation import ugettext_lazy\n\nTITLE = ugettext_lazy("a")\n',
        "views.py": modern,
    }
    remedied = python_update(project, "django 3.2.25 4.2.16", files, 'app.NAME == "1"')
    assert remedied.paths == ["app.py", "untested.py"]
    assert "NAME = force_str(1)" in remedied.added
    assert "request.headers" not in remedied.remedy.patch


def test_pydantic_models_keep_their_meaning(project):
    app = (
        "from typing import Optional\n\nfrom pydantic import BaseModel, Field\n\n\n"
        'class Item(BaseModel):\n    code: str = Field(regex="^a")\n    note: Optional[str]\n'
    )
    remedied = python_update(project, "pydantic 1.10.18 2.9.2", {"app.py": app}, 'app.Item(code="a").note is None')
    assert remedied.added == ['code: str = Field(pattern="^a")', "note: Optional[str] = None"]


def test_reacts_types_are_migrated_where_the_compiler_objects(project):
    hook = 'import { useRef } from "react";\n\nexport const useCount = () => useRef<number>();\n'
    child = 'import * as React from "react";\n\nexport type Child = React.ReactElement;\n'
    files = {"hook.ts": hook, "child.ts": child}
    check = "npx tsc --noEmit --strict --skipLibCheck --lib es2020 hook.ts child.ts"
    remedied = node_update(project, "@types/react 18.3.12 19.0.2", files, check, {"typescript": "5.6.3"})
    assert remedied.added == ["export const useCount = () => useRef<number>(undefined);"]


def test_jests_removed_aliases_are_renamed(project):
    test = 'test("calls", () => {\n  const call = jest.fn();\n  call(1);\n  expect(call).toBeCalledWith(1);\n});\n'
    remedied = node_update(project, "jest 29.7.0 30.0.5", {"call.test.js": test}, "npx jest")
    assert remedied.added == ["expect(call).toHaveBeenCalledWith(1);"]


def test_eslints_configuration_becomes_flat_and_its_imports_are_declared(project):
    config = {"root": True, "extends": "eslint:recommended", "env": {"node": True}, "rules": {"eqeqeq": "error"}}
    files = {".eslintrc.json": json.dumps(config), ".eslintignore": "src/old.js\n", "src/old.js": "a == 1;\n"}
    remedied = node_update(project, "eslint 8.57.1 9.30.1", files | {"src/a.js": "process.exit();\n"}, "npx eslint src")
    assert remedied.paths == [".eslintignore", ".eslintrc.json", "eslint.config.mjs", "package.json"]
    assert {'eqeqeq: "error",', '"@eslint/js": "^9",'} <= set(remedied.added)
