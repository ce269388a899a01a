"""What the supervisor of control files adds to work on many files. Run it with `.venv/bin/python bench/supervisor.py`.

It prints processor time, the supervisor's included, and in brackets the time on the clock.
Arguments are commands to time instead, in a copy of this folder.
"""

import asyncio
import ctypes
import os
import shutil
import sys
import tempfile
from pathlib import Path

import psutil

from bridge.hub.context import Context
from bridge.model.decisions import RunPlan, SandboxKind, Writes
from bridge.policy.control import refused_settings
from bridge.sandbox.denied import Denied
from bridge.sandbox.interface import open_sandbox

FILES, ROUNDS = 10_000, 2
ADOPT_ORPHANS = 36
FILL = "git init -q && git add . && git -c user.name=a -c user.email=a@a commit -qm A && rm -r tree"


async def seconds(argv, line, folder):
    began, others = os.times(), psutil.Process().children()
    # With input, a wrapper starts a launcher of its own, whose processor time can be counted here.
    streams = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.DEVNULL}
    process = await asyncio.create_subprocess_exec(*argv, line, cwd=folder, **streams)
    process.stdin.close()
    assert await process.wait() == 0, line
    elapsed = os.times().elapsed - began.elapsed
    await asyncio.to_thread(psutil.wait_procs, [each for each in psutil.Process().children() if each not in others])
    return sum(os.times()[:4]) - sum(began[:4]), elapsed


async def main(folder):
    project, lines = folder / "project", sys.argv[1:]
    for name in ("home", "data/scratch/s"):
        (folder / name).mkdir(parents=True)
    if lines:
        shutil.copytree(".", project, symlinks=True)
    else:
        for number in range(FILES):
            (project / f"tree/{number // 20}").mkdir(parents=True, exist_ok=True)
            (project / f"tree/{number // 20}/{number}").write_text(str(number % 100))
        await seconds(["bash", "-c"], FILL, project)
        lines = ["git checkout -q .", "true", "rm -r tree"]
    env = {"HOME": str(folder / "home"), "BRIDGE_HOME": str(folder / "data"), "PATH": os.environ["PATH"]}
    context = Context.of(env)
    places = context.places(str(project), "s")
    sandbox = open_sandbox(context.sandbox, folder / "data" / "sandbox", env, {}, (), print)
    sandbox.control.review_settings = refused_settings
    bare, confined = {line: [] for line in lines}, {line: [] for line in lines}
    for _ in range(ROUNDS):
        for line in lines:
            bare[line].append(await seconds(["bash", "-c"], line, project))
        for line in lines:
            wrapper = await sandbox.wrapper_for(RunPlan(SandboxKind.CONFINED, Writes.WORKSPACE), places, Denied(), "")
            confined[line].append(await seconds([wrapper], line, project))
    await sandbox.end_commands(discard_overlay=True)
    for line in lines:
        figures = ("{:6.2f} s ({:.2f} s)".format(*map(min, zip(*each[line], strict=True))) for each in (bare, confined))
        print("{} bare  {} confined ".format(*figures), line)


if __name__ == "__main__":
    ctypes.CDLL(None).prctl(ADOPT_ORPHANS, 1, 0, 0, 0)
    with tempfile.TemporaryDirectory() as temporary:
        asyncio.run(main(Path(temporary).resolve()))
