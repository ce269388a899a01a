"""What the sandbox adds to the start of a command. Run it with `.venv/bin/python bench/sandbox.py`."""

import asyncio
import os
import statistics
import tempfile
import time
from pathlib import Path

from bridge.hub.context import Context
from bridge.model.decisions import RunPlan, SandboxKind, Writes
from bridge.sandbox.denied import Denied
from bridge.sandbox.interface import open_sandbox

ROUNDS = 40


async def milliseconds(start, workspace):
    times = []
    for _ in range(ROUNDS):
        began = time.perf_counter()
        process = await asyncio.create_subprocess_exec(*await start(), "true", cwd=workspace)
        assert await process.wait() == 0
        times.append(1000 * (time.perf_counter() - began))
    return statistics.median(times)


async def main(folder):
    for name in ("home", "project", "data/scratch/s"):
        (folder / name).mkdir(parents=True)
    env = {"HOME": str(folder / "home"), "BRIDGE_HOME": str(folder / "data"), "PATH": os.defpath}
    context = Context.of(env)
    places = context.places(str(folder / "project"), "s")
    sandbox = open_sandbox(context.sandbox, folder / "data" / "sandbox", env, {}, (), print)

    async def bare():
        return ["bash", "-c"]

    async def leaving():
        return [await sandbox.wrapper_for(RunPlan(SandboxKind.OPEN, Writes.ANYWHERE), places, Denied())]

    def confined(writes):
        async def start():
            return [await sandbox.wrapper_for(RunPlan(SandboxKind.CONFINED, writes), places, Denied())]

        return start

    ways = {
        "full": bare,
        "leaving": leaving,
        "read-only": confined(Writes.NOTHING),
        "plan": confined(Writes.OVERLAY),
        "workspace": confined(Writes.WORKSPACE),
    }
    for name, start in ways.items():
        print(f"{name:10} {await milliseconds(start, places.workspace):5.1f} ms")
        await sandbox.end_commands(discard_overlay=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        asyncio.run(main(Path(temporary).resolve()))
