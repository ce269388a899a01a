import asyncio
import contextlib
import shutil
from pathlib import Path

import pytest

from tests.sandbox.conftest import shell_in  # noqa: F401
from tests.support.fake_host import fake_context
from tests.support.hosts import ROOT
from tests.support.waiting import until


@pytest.fixture
def sandbox():
    return "auto"


@pytest.fixture
def context(tmp_path, fake, sandbox):
    (tmp_path / "home").mkdir()
    context = fake_context(tmp_path, fake, sandbox=sandbox, readable=[str(ROOT / "web/node_modules")])
    assert context.sandbox.available == (sandbox == "auto")
    return context


@pytest.fixture
async def start_server(workspace):
    """Runs a command of a session's that prints to `log`, until the test ends. Gives what it printed."""
    async with contextlib.AsyncExitStack() as stack:

        async def start_server(shell, command="node dev_server.mjs", ready="\n"):
            shutil.copy(Path(__file__).with_name("dev_server.mjs"), workspace)
            (log := workspace / "log").write_text("")
            shell.env["SCRIPT"] = f"{command} >log 2>&1"
            verdict, _ = await shell.verdict('eval "$SCRIPT"')
            stack.push_async_callback(asyncio.wait, [asyncio.create_task(shell.start(verdict, 'eval "$SCRIPT"'))])
            stack.push_async_callback(shell.session.stop, release=True)
            await until(lambda: ready in log.read_text())
            return log.read_text()

        yield start_server


@pytest.fixture
async def served(shell_in, start_server):  # noqa: F811
    """A session, and the two ports of its server."""
    shell = await shell_in("workspace")
    return shell.session, *map(int, (await start_server(shell)).split())
