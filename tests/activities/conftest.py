import dataclasses

import pytest
from temporalio.testing import ActivityEnvironment

from activities.context import activity_context
from activities.settings.loading import LocalSettings


class Host:
    """Runs activities as a worker would, against the Gemini stand-in, and keeps their checkpoints."""

    def __init__(self, settings):
        self.settings = settings
        self.checkpoints = []
        self.environment = ActivityEnvironment()
        self.environment.on_heartbeat = self.checkpoints.append

    def configure(self, **changes):
        self.settings = self.settings.model_validate(dict(self.settings) | changes)

    def run(self, activity, argument, resume_from=None):
        details = [] if resume_from is None else [resume_from]
        self.environment.info = dataclasses.replace(self.environment.info, heartbeat_details=details)
        with activity_context(self.settings):
            return self.environment.run(activity, argument)


@pytest.fixture
def host(settings, gemini):
    host = Host(settings)
    host.configure(gemini_api_key=gemini.key, gemini_base_url=gemini.url)
    return host


@pytest.fixture(scope="session")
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


@pytest.fixture
def waits(monkeypatch):
    """What an activity would have waited, in place of the waiting."""
    asked = []
    monkeypatch.setattr("temporalio.activity.wait_for_cancelled_sync", asked.append)
    return asked
