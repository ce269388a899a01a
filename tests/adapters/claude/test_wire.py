"""The lifetime of the tasks that serve the host's requests. `cat` plays the host, by sending back what it is sent."""

import asyncio
import shutil

import anyio
import pytest

from bridge.sandbox.processes import Child
from bridge_adapters.claude.wire import StdioProtocol
from tests.support.waiting import until


class SlowPeer:
    def __init__(self):
        self.steps = []

    async def on_request(self, request):
        self.steps.append("started")
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(0.05)
            self.steps.append("cleaned up")


@pytest.mark.parametrize("withdrawn", [False, True])
async def test_closing_waits_for_each_requests_cleanup_even_in_a_cancelled_caller(tmp_path, withdrawn):
    tasks, peer = asyncio.all_tasks(), SlowPeer()
    child = await Child.start([shutil.which("cat")], {}, tmp_path)
    wire = StdioProtocol(child, peer)
    wire.send({"type": "control_request", "request_id": "r", "request": {}})
    await until(lambda: peer.steps)
    if withdrawn:
        wire.withdraw()
    with anyio.CancelScope() as caller:
        caller.cancel()
        await wire.close()
    assert peer.steps == ["started", "cleaned up"]
    assert child.process.returncode is not None
    await until(lambda: asyncio.all_tasks() <= tasks)
