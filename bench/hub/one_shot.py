"""`bridge run` beside `claude -p`, from each program's start to its exit. They take turns, so noise hits all alike."""

import asyncio
import subprocess

from bench.hub.figures import median, report, timed
from bridge.scripted import script
from tests.support.cli import BRIDGE, served
from tests.support.hosts import program
from tests.support.real import machine_in

ROUNDS = 5
PROMPT = script.prompt([{"say": "Hello."}])


async def _answer(argv, env, cwd):
    done = await asyncio.to_thread(
        subprocess.run, argv, env=env, cwd=cwd, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    assert (done.returncode, done.stdout.strip()) == (0, "Hello."), done


async def measure(folder):
    (project := folder / "project").mkdir()
    run = [BRIDGE, "run", "--host", "claude", PROMPT]
    async with machine_in(folder, files_server=False, short_lived=False) as machine, served(machine.env):
        ways = {
            "bare": ([program("claude"), "-p", PROMPT], machine.env),
            "from cold": (run, machine.env | {"BRIDGE_HOME": str(folder / "unserved")}),
            "through a running hub": (run, machine.env),
        }
        times = {name: [] for name in ways}
        for _ in range(ROUNDS + 1):
            for name, (argv, env) in ways.items():
                with timed(times[name]):
                    await _answer(argv, env, project)
    # The first round fills the disk's cache, and is the running hub's first turn.
    bare = median(times.pop("bare")[1:])
    for name, own in times.items():
        took = median(own[1:])
        report(f"bridge run, {name}", f"{took:.0f} ms against {bare:.0f} ms of claude -p ({took / bare:.2f}x)")
