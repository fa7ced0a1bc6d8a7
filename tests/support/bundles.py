"""A project whose CI rebuilds a bundle and compares it with the one that is committed."""

from regreen.records.messages import MAX_PATCH_BYTES
from tests.support.broken_update import FILES, FIXED_APP, WORKFLOW

COPIES = MAX_PATCH_BYTES // 20
COMPARING_JOB = """\
  bundle:
    runs-on: ubuntu-latest
    steps:
      - run: uv pip install -r requirements.txt
      - run: python build.py > dist/bundle.txt
      - run: git diff --exit-code --stat
"""
STALE = [{"name": "bundle", "conclusion": "failure", "log": "1 file changed"}]


def project(build, bundle, app):
    workflow = WORKFLOW + COMPARING_JOB
    return FILES | {".github/workflows/ci.yml": workflow, "app.py": app, "build.py": build, "dist/bundle.txt": bundle}


def bundling_the_version(more=""):
    build = (
        f"import itsdangerous, os\nprint(f'bundled itsdangerous {{itsdangerous.__version__}}\\n' * {COPIES}{more})\n"
    )
    return project(build, "bundled itsdangerous 2.0.1\n" * COPIES + "\n", FIXED_APP)
