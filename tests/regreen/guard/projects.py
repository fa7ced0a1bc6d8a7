"""Small projects, each broken by an update, and a short way to say what a patch does to them."""

from dataclasses import dataclass

from regreen.guard.changes import FileChange
from regreen.guard.patch import inspect_patch
from regreen.packages.updates import Update


@dataclass
class Project:
    update: Update
    files: dict[str, str]

    def judge(self, edits):
        """An edit is a file's whole new text, None to delete it, or pairs of old and new text."""
        changes = [FileChange(path, self.files.get(path), self._edited(path, edit)) for path, edit in edits.items()]
        return inspect_patch(changes, [self.update], files=list(self.files))

    def having(self, files):
        return Project(self.update, self.files | files)

    def _edited(self, path, edit):
        if not isinstance(edit, tuple):
            return edit
        text = self.files[path]
        for old, new in zip(edit[::2], edit[1::2], strict=True):
            assert old in text
            text = text.replace(old, new, 1)
        return text


def assert_rejected(findings, words):
    assert words in " ".join(findings.violations), findings


def assert_concern(findings, words):
    assert not findings.violations
    assert words in " ".join(findings.concerns), findings


def assert_clean(findings):
    assert (findings.violations, findings.concerns) == ((), ())


SOURCE, TESTS = "thumbs/resize.py", "tests/test_resize.py"
BROKEN_LINE = "    return image.resize(size, Image.ANTIALIAS)\n"
FIX = {SOURCE: ("Image.ANTIALIAS", "Image.Resampling.LANCZOS")}
PYTHON = Project(
    Update(name="Pillow", old="9.5.0", new="10.0.0"),
    {
        "thumbs/__init__.py": "",
        SOURCE: f"""\
from PIL import Image


def resize(image, size):
{BROKEN_LINE}

def measure_text(font, text):
    return font.getsize(text)  # type: ignore[misc]
""",
        "thumbs/qt.py": "from PIL import ImageQt\n\n\nclass QtPreview:\n    widget = ImageQt\n",
        TESTS: """\
import unittest

import pytest

from thumbs.resize import measure_text, resize


def assert_size(image, size):
    assert image.size == size


def test_shrinks(image):
    small = resize(image, (2, 2))
    assert small.size == (2, 2)
    assert small.mode == "RGB"


def test_runs(image):
    resize(image, (1, 1))


def test_width(font):
    assert measure_text(font, "a") == (6, 11)


class ResizeTest(unittest.TestCase):
    def test_grows(self):
        self.assertEqual(resize(self.image, (9, 9)).size, (9, 9))
""",
        "tests/test_qt.py": "from thumbs.qt import QtPreview\n\n\ndef test_widget():\n    assert QtPreview.widget\n",
        "tests/conftest.py": "import pytest\n\n\n@pytest.fixture\ndef image():\n    return load('a.png')\n",
        "tests/data/expected.html": "<img a b>\n",
        "requirements.txt": "numpy==1.24.0\npillow==10.0.0\npytest==7.3.1\n",
        "pyproject.toml": """\
[project]
name = "thumbs"
dependencies = ["pillow>=9,<10", "click>=8"]

[tool.pytest.ini_options]
testpaths = ["tests"]
filterwarnings = ["error"]

[tool.mypy]
strict = true
""",
        "setup.cfg": "[metadata]\nname = thumbs\n\n[options]\ninstall_requires =\n    pillow\n",
        "tox.ini": "[testenv]\ndeps =\n    pytest\ncommands =\n    python -m pytest tests\n",
        "Makefile": "test:\n\tpytest tests\n",
        "uv.lock": '[[package]]\nname = "pillow"\nversion = "10.0.0"\n',
        ".github/workflows/ci.yml": "on: push\n",
        "CHANGELOG.md": "# Changes\n",
    },
)

SCRIPT, SPECS = "src/render.ts", "test/render.test.ts"
NODE = Project(
    Update(name="marked", old="0.3.19", new="4.0.10"),
    {
        SCRIPT: """\
import marked from 'marked';

export function render(text: string): string {
  return marked(text);
}

export function sanitized(text: string): string {
  return marked(text, { sanitize: true });
}
""",
        SPECS: """\
import { render, sanitized } from '../src/render';

describe('render', () => {
  it('makes a heading', () => {
    expect(render('# a')).toBe('<h1>a</h1>');
  });
  it.each([1, 2])('keeps %d', (n) => {
    expect(render(String(n))).toMatch(/\\d'/);
  });
  test("escapes tags", async () => {
    expect(sanitized('<b>')).not.toContain('<b>');
  });
});
""",
        "dist/render.js": "var a=require('marked');module.exports=function(t){return a(t)}\n",
        "package.json": """\
{
  "name": "pages",
  "scripts": {"test": "jest", "lint": "eslint .", "build": "tsc"},
  "dependencies": {"marked": "^4.0.10"},
  "devDependencies": {"jest": "^29.0.0"}
}
""",
        "package-lock.json": '{"packages": {"node_modules/marked": {"version": "4.0.10"}}}',
        "tsconfig.json": '{\n  // shared\n  "compilerOptions": {\n    "strict": true,\n  }\n}\n',
        "jest.config.js": "module.exports = {\n  testEnvironment: 'node',\n};\n",
        ".eslintrc.json": '{"rules": {"no-console": "off", "eqeqeq": "error"}}',
    },
)

GO = Project(
    Update(name="github.com/acme/yaml", old="1.2.0", new="1.3.0"),
    {
        "go.mod": "module app\n\nrequire (\n\tgithub.com/acme/yaml v1.3.0\n)\n",
        "load.go": "package app\n\nfunc Load(b []byte) error {\n\terr := yaml.Parse(b)\n\treturn err\n}\n",
        "load_test.go": """\
package app

func TestLoad(t *testing.T) {
\tif err := Load(nil); err != nil {
\t\tt.Fatal(err)
\t}
}
""",
    },
)

RUST = Project(
    Update(name="rand", old="0.8.5", new="0.9.0"),
    {
        "Cargo.toml": '[package]\nname = "dice"\n\n[dependencies]\nrand = "0.9.0"\n',
        "src/lib.rs": """\
pub fn roll<'a>(_: &'a str) -> u8 {
    rand::thread_rng().gen_range(1..7)
}

#[cfg(test)]
mod tests {
    #[test]
    fn in_range() {
        assert!(super::roll("") < 7);
    }
}
""",
    },
)

JAVA_SOURCE, JAVA_TESTS = "src/main/java/App.java", "src/test/java/AppTest.java"
JAVA = Project(
    Update(name="org.yaml:snakeyaml", old="1.33", new="2.0"),
    {
        "pom.xml": """\
<project>
  <properties>
    <yaml.version>2.0</yaml.version>
  </properties>
  <dependencies>
    <dependency>
      <groupId>org.yaml</groupId>
      <artifactId>snakeyaml</artifactId>
      <version>${yaml.version}</version>
    </dependency>
  </dependencies>
</project>
""",
        JAVA_SOURCE: "class App {\n  Object load() {\n    return new SafeConstructor();\n  }\n}\n",
        JAVA_TESTS: "class AppTest {\n  @Test\n  void loads() {\n    assertNotNull(new App().load());\n  }\n}\n",
    },
)
