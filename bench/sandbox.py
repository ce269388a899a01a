"""What the sandbox adds to a command. Run it with `.venv/bin/python bench/sandbox.py [CONVERSATIONS]`.

A host takes a while to get from the gate's answer to the wrapper, and the sandbox is built meanwhile. So each mode is
timed three ways, from the wrapper's start to its exit: after such a pause, with none, and with a launcher of the
wrapper's own, as for a command that has input. `order` is the hub's time before any of them.
"""

import asyncio
import os
import statistics
import sys
import tempfile
import time
import uuid
from pathlib import Path
from subprocess import DEVNULL, PIPE

from bridge.hub.context import Context
from bridge.model.decisions import RunPlan, SandboxKind, Writes
from bridge.sandbox.denied import Denied
from bridge.sandbox.interface import open_sandbox

ROUNDS = 15
HOSTS_PAUSE = 0.03
WAYS = {"after 30 ms": (HOSTS_PAUSE, DEVNULL), "at once": (0, DEVNULL), "own launcher": (HOSTS_PAUSE, PIPE)}


async def milliseconds(start, workspace, pause, stdin):
    """The medians of making the order, and of running `true`."""
    orders, runs = [], []
    for _ in range(ROUNDS):
        began = time.perf_counter()
        argv = await start()
        orders.append(time.perf_counter() - began)
        await asyncio.sleep(pause)
        began = time.perf_counter()
        process = await asyncio.create_subprocess_exec(
            *argv, "true", cwd=workspace, stdin=stdin, stdout=PIPE, stderr=PIPE
        )
        assert (await process.communicate(), process.returncode) == ((b"", b""), 0)
        runs.append(time.perf_counter() - began)
        await asyncio.sleep(0.005)  # One command's clearing up is no part of the next one's time.
    return 1000 * statistics.median(orders), 1000 * statistics.median(runs)


async def main(folder, conversations):
    for name in ("home", "project", "data/scratch/s"):
        (folder / name).mkdir(parents=True)
    for number in range(conversations):
        (folder / f"home/.claude/projects/project-{number % 10}/{uuid.uuid4()}/tool-results").mkdir(parents=True)
    env = {"HOME": str(folder / "home"), "BRIDGE_HOME": str(folder / "data"), "PATH": os.defpath}
    context = Context.of(env)
    places = context.places(str(folder / "project"), "s")
    sandbox = open_sandbox(context.sandbox, folder / "data" / "sandbox", env, {}, (), print)

    async def bare():
        return ["bash", "-c"]

    def wrapped(kind, writes):
        async def start():
            return [await sandbox.wrapper_for(RunPlan(kind, writes), places, Denied())]

        return start

    for name, start in {"full": bare, "leaving": wrapped(SandboxKind.OPEN, Writes.ANYWHERE)}.items():
        print(f"{name:10} {(await milliseconds(start, places.workspace, HOSTS_PAUSE, DEVNULL))[1]:5.1f} ms")
    for name, writes in {"read-only": Writes.NOTHING, "plan": Writes.OVERLAY, "workspace": Writes.WORKSPACE}.items():
        start = wrapped(SandboxKind.CONFINED, writes)
        times = {way: await milliseconds(start, places.workspace, *how) for way, how in WAYS.items()}
        cells = (f"{way} {run:5.1f} ms" for way, (_, run) in times.items())
        print(f"{name:10} order {times['after 30 ms'][0]:4.1f} ms", *cells, sep="   ")
        await sandbox.end_commands(discard_overlay=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        asyncio.run(main(Path(temporary).resolve(), int(sys.argv[1]) if sys.argv[1:] else 0))
