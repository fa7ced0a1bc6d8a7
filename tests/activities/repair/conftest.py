import pytest

from activities.context import activity_context
from activities.settings.loading import LocalSettings


@pytest.fixture(scope="package")
def shared_settings(tmp_path_factory):
    return LocalSettings(cache_dir=tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="module")
def worker(shared_settings):
    """Lets a test call activities as plain functions."""
    with activity_context(shared_settings):
        yield shared_settings


@pytest.fixture
def folder(worker, tmp_path):
    return tmp_path / "project"
