"""What kind of file a path names. Paths are relative to the repository's root, with forward slashes."""

import re
from fnmatch import translate
from pathlib import PurePosixPath

from regreen.packages.ecosystems import ECOSYSTEMS, LOCK_FORMATS, any_pattern
from regreen.packages.interface import named


def _any_glob(globs: str) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, globs.split())), re.IGNORECASE)


_LOCK_FILES = any_pattern([named(" ".join(LOCK_FORMATS)), *(each.unread_locks for each in ECOSYSTEMS)])
_MANIFESTS = any_pattern(each.manifests for each in ECOSYSTEMS)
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


def is_ci_file(path: str) -> bool:
    return bool(_CI_FILES.match(path))
