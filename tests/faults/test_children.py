import asyncio
import os
import sys

from bridge.sandbox.processes import Child


async def test_ending_a_child_does_not_cancel_whoever_waits_for_its_last_words(tmp_path):
    """The test holds the child's stderr open, as a process that got away from it would."""
    program = "import os, sys; print(os.getpid(), flush=True); sys.stdin.read()"
    child = await Child.start([sys.executable, "-c", program], {}, tmp_path)
    held = os.open(f"/proc/{int(await child.stdout.readline())}/fd/2", os.O_WRONLY)
    try:
        ending = asyncio.create_task(child.end())
        await child.stdout.read()
        while not ending.done():
            assert (await child.exit_report()).startswith("The process got signal")
            await asyncio.sleep(0)  # A report that is ready does not yield.
    finally:
        os.close(held)
