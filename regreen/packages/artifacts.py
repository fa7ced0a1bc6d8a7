"""What installs and test runs leave in a checkout. Many repositories do not ignore all of it."""

import re

from regreen.packages.files import is_lock_file

_REGENERATED = re.compile(r"(?:^|/)(?:[^/]+\.egg-info/|__pycache__/)|\.py[co]$")
_LEFT_BEHIND = re.compile(
    r"""(?:^|/)(?:
        (?: node_modules | \.tox | \.nox | \.eggs | \.hypothesis | \.benchmarks | \.\w+_cache | \.cache | htmlcov
          | \.nyc_output | \.turbo | \.gradle | \.pnpm-store | \.yarn/(?:cache|unplugged) | [^/]+\.dist-info
          | build/(?:lib|bdist|temp|scripts)[^/]* | coverage/(?:lcov-report|tmp)
          | target/(?:debug|release|classes|test-classes|surefire-reports|maven-status) )/
      | (?: \.coverage(?:\.[^/]+)? | coverage\.xml | lcov\.info | coverage-final\.json | clover\.xml | junit[^/]*\.xml
          | \.eslintcache | \.pnp\.[^/]+ | install-state\.gz | npm-debug\.log | yarn-error\.log | \.env
          | [^/]+\.(?:tsbuildinfo|orig|rej|whl|so|o) )$
    )""",
    re.VERBOSE,
)


def is_artifact(path: str, *, tracked: bool) -> bool:
    """A lock file counts only when it is new: a repository that has none does not want one from us."""
    if tracked:
        return bool(_REGENERATED.search(path))
    return bool(_REGENERATED.search(path) or _LEFT_BEHIND.search(path)) or is_lock_file(path)
