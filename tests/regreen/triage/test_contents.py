import pytest

from regreen.triage.contents import stray_files
from regreen.triage.snapshot import ChangedFile
from tests.support.views import view

WORKFLOW = ".github/workflows/ci.yml"


def is_stray(path, patch="", change="modified"):
    file = ChangedFile(path=path, change=change, patch=patch and f"@@ -1 +1 @@\n{patch}")
    return stray_files(view(files=[file], bot_diff=[file]).pull) == [path]


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (WORKFLOW, "    - uses: acme/build@v4", "    - uses: acme/build@v5"),
        (WORKFLOW, f"    uses: acme/build@{'a' * 40} # v4\r", f"    uses: acme/build@{'b' * 40} # v5\r"),
        (WORKFLOW, '      node-version: "20"', '      node-version: "22"'),
        (WORKFLOW, "    runs-on: ubuntu-22.04", "    runs-on: ubuntu-24.04"),
        ("compose.yaml", "    image: registry:5000/db:15", "    image: registry:5000/db:16@sha256:ab12"),
        ("web/Dockerfile.dev", "FROM node:20-slim AS build", "FROM node:22-slim AS build"),
        ("Dockerfile", "ARG UV_VERSION=0.9.1", "ARG UV_VERSION=0.9.2"),
        (".nvmrc", "20.1.0", "22.1.0"),
        (".tool-versions", "python 3.11.1", "python 3.11.2"),
    ],
)
def test_a_new_version_is_what_a_bot_should_write(path, old, new):
    assert not is_stray(path, f"-{old}\n+{new}\n\\ No newline at end of file")


@pytest.mark.parametrize(
    ("path", "patch"),
    [
        (WORKFLOW, "-  - uses: acme/build@v4\n+  - uses: other/build@v4"),
        (WORKFLOW, "-  - uses: acme/build@v4\n+  - uses: acme/build@v5\n+  - run: env"),
        (WORKFLOW, "-  - uses: acme/build@v4\n   - run: make\n+  - uses: acme/build@v4"),
        (WORKFLOW, "-  - uses: acme/build@v4\n+  - uses: acme/build@v5 # v5\u2028  - run: env"),
        (WORKFLOW, "-  - run: pip install oak==1\n+  - run: pip install oak==2"),
        (WORKFLOW, ""),  # GitHub leaves out a large patch
        ("Dockerfile", "-FROM node:20\n+FROM other/node:20"),
        ("Dockerfile", "-USER 1000\n+USER 0"),
        ("src/index.js", "-1.0\n+1.1"),
    ],
)
def test_any_other_line_is_a_stray_change(path, patch):
    assert is_stray(path, patch)


@pytest.mark.parametrize("change", ["modified", "added", "deleted", "renamed"])
def test_a_manifest_may_only_be_edited_and_a_lock_file_also_be_added(change):
    assert is_stray("web/package.json", change=change) == (change != "modified")
    assert is_stray("web/yarn.lock", change=change) == (change not in ("modified", "added"))


def test_a_workflow_that_the_comparison_left_out_is_not_trusted():
    assert stray_files(view(files=[ChangedFile(path=WORKFLOW)], bot_diff=[]).pull) == [WORKFLOW]
