import os
import subprocess
import sys
from pathlib import Path

import pytest
import requests
from github.Auth import AppAuth

from rehearsal.github.access import APP_ID, INSTALLATION_ID, app_private_key

STARTER = Path(__file__).parents[2] / "starter.py"


class Api:
    """A bare HTTP client, so that these tests share nothing with the product's."""

    def __init__(self, github, token):
        self.github, self.token = github, token

    def __call__(self, verb, path, body=None):
        url = path if path.startswith("http") else self.github.api_url + path
        headers = {"Authorization": f"Bearer {self.token}"}
        return requests.request(verb, url, json=body, headers=headers, allow_redirects=False, timeout=30)

    def graphql(self, query, **variables):
        return self("POST", f"{self.github.site}/api/graphql", {"query": query, "variables": variables}).json()

    def ask_pull(self, fields, number=1):
        pull = f"pullRequest(number: {number}) {{ {fields} }}"
        return self.graphql(f'{{ repository(owner: "acme", name: "api") {{ {pull} }} }}')

    def pull(self, fields, number=1):
        return self.ask_pull(fields, number)["data"]["repository"]["pullRequest"]

    def merge(self, number=1, **body):
        return self("PUT", f"/repos/acme/api/pulls/{number}/merge", body)

    def as_app(self):
        return Api(self.github, AppAuth(APP_ID, app_private_key()).token)

    def as_installation(self):
        issued = self.as_app()("POST", f"/app/installations/{INSTALLATION_ID}/access_tokens")
        return Api(self.github, issued.json()["token"])


@pytest.fixture
def github(stand_ins):
    return stand_ins.github


@pytest.fixture
def api(github):
    return Api(github, github.access.token)


@pytest.fixture(scope="session")
def regreen():
    """Runs the command line as a process, in a folder that holds none of the developer's settings."""

    def run(folder, *arguments, **variables):
        command = [sys.executable, STARTER, *arguments]
        return subprocess.run(command, cwd=folder, env=os.environ | variables, capture_output=True, text=True)

    return run
