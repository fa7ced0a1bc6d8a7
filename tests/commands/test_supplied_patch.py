"""A supplied patch that is oversized only by its generated files."""

from commands.fix import read_patch
from regreen.records.messages import MAX_PATCH_BYTES


def part(path, size):
    return f"diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n-a\n+{'b' * size}\n"


def test_generated_files_are_dropped_only_when_the_patch_is_oversized(tmp_path):
    file, source = tmp_path / "fix.diff", part("src/main.js", 10)
    for patch, kept in [
        (part("dist/index.js", MAX_PATCH_BYTES) + source, source),
        (part("dist/index.js", 10) + source, None),
        (part("src/data.js", MAX_PATCH_BYTES), None),
    ]:
        file.write_text(patch)
        assert read_patch(str(file)) == (kept or patch)
