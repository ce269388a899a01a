"""Real git and the real `gh`, against GitHub on loopback."""

from pathlib import Path

import pytest

from tests.support.github import github_for
from tests.support.repository import git


@pytest.fixture
async def github(tmp_path, workspace, context):
    async with github_for(tmp_path, workspace, context.env) as github:
        yield github


class Work:
    """A session in a worktree, whose files the test writes."""

    def __init__(self, api, state):
        self.api, self.id, self.folder, self.branch = api, state["id"], Path(state["cwd"]), state["worktree"]["branch"]

    def commit(self, subject, files):
        for path, text in files.items():
            (self.folder / path).write_text(text)
        git(self.folder, "add", "-f", *files)
        git(self.folder, "commit", "-qm", subject)
        return self.head

    @property
    def head(self):
        return git(self.folder, "rev-parse", "HEAD").strip()

    async def post(self, route, **body):
        return await self.api.ok("POST", f"sessions/{self.id}/{route}", body)

    async def get(self, route):
        return await self.api.ok("GET", f"sessions/{self.id}/{route}")

    async def refusal(self, route, **body):
        status, answer = await self.api.request("POST", f"sessions/{self.id}/{route}", body)
        assert status >= 400, answer
        return answer["error"]["code"], answer["error"]["message"]


@pytest.fixture
def work_in(api, workspace):
    async def work_in(route="sessions", **options):
        body = {"host": "fake", "cwd": str(workspace), "worktree": True, **options}
        return Work(api, await api.ok("POST", route, body))

    return work_in
