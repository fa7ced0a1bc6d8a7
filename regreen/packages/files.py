"""What kind of file a path names. Paths are relative to the repository's root, with forward slashes."""

import re
from fnmatch import translate
from pathlib import PurePosixPath

from regreen.packages.ecosystems import ECOSYSTEMS, LOCK_FORMATS
from regreen.packages.interface import named
from regreen.text.patterns import any_of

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
_GENERATED = any_of(
    r"(?:^|/)(?:dist|_{0,2}generated_{0,2})/",
    r"[.-](?:min|bundle)\.[cm]?js$|\.[cm]?js\.map$|\.(?:gen|generated)\.\w+$|_pb2(?:_grpc)?\.pyi?$|\.pb\.go$",
)


def _any_glob(globs: str) -> re.Pattern[str]:
    return any_of(*map(translate, globs.split()), flags=re.IGNORECASE)


_LOCK_FILES = any_of(named(" ".join(LOCK_FORMATS)), *(each.unread_locks for each in ECOSYSTEMS))
_MANIFESTS = any_of(*(each.manifests for each in ECOSYSTEMS))
_TEST_FILES = _any_glob("""
    test_*.py *_test.py *_tests.py tests.py test.py conftest.py *.test.* *.spec.[cm][jt]s *.spec.[jt]s *.spec.[jt]sx
    *.test-d.ts *.cy.[jt]s test.[jt]s test.[cm][jt]s tests.[jt]s test-*.[jt]s test-*.[cm][jt]s *[-_]test.[jt]s *.snap
    *_test.go tests.rs *_spec.rb *_test.rb *_test.exs
""")
_TEST_CLASS = re.compile(r"Tests?\.(?:java|kt|scala|groovy|cs|php|swift)$")
_TEST_FOLDERS = _any_glob("""
    test tests e2e testdata test_data __tests__ __mocks__ __snapshots__ __fixtures__ cypress
    *[-_.]tests unittests
""")
_CI_FILES = _any_glob("""
    .github/workflows/* .github/actions/* .circleci/* .buildkite/* .woodpecker/* .gitea/* .forgejo/* .gitlab/ci/*
    .azure-pipelines/* .semaphore/* .tekton/* .ci/* .gitlab-ci.yml .travis.yml .drone.yml .cirrus.yml .woodpecker.yml
    azure-pipelines*.yml appveyor.yml .appveyor.yml bitbucket-pipelines.yml cloudbuild.yaml Jenkinsfile*
""")


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def module_name(path: str) -> str:
    """What other code calls the file when it imports it."""
    file = PurePosixPath(path)
    return file.parent.name if file.stem in ("__init__", "index", "mod") else file.stem


def is_lock_file(path: str) -> bool:
    return bool(_LOCK_FILES.search(path))


def is_manifest(path: str) -> bool:
    """Whether the file declares dependencies. Lock files are not manifests."""
    return bool(_MANIFESTS.search(path))


def is_test(path: str) -> bool:
    """Tests, with their helpers, fixtures and snapshots."""
    *folders, name = path.split("/")
    if {"spec", "specs"} & set(folders) and not name.endswith(".py"):  # in Python that is a specification's code
        return True
    return bool(_TEST_FILES.match(name) or _TEST_CLASS.search(name) or any(map(_TEST_FOLDERS.match, folders)))


def is_generated_path(path: str) -> bool:
    return bool(_GENERATED.search(path))


def is_ci_file(path: str) -> bool:
    return bool(_CI_FILES.match(path))


def is_artifact(path: str, *, tracked: bool) -> bool:
    """Whether installs and test runs leave it behind. Many repositories do not ignore all such files.

    A lock file counts only when it is new: a repository that has none does not want one from us.
    """
    if tracked:
        return bool(_REGENERATED.search(path))
    return bool(_REGENERATED.search(path) or _LEFT_BEHIND.search(path)) or is_lock_file(path)
