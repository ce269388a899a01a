"""Start-up, memory, and what a long log changes."""

import asyncio
import contextlib
import re
import sqlite3
import sys
import time

import aiohttp
import psutil

from bench.hub.figures import bare_environment, median, report, timed
from tests.support.cli import BRIDGE, served
from tests.support.hosts import FILES_SERVER
from tests.support.real import machine_in

ROUNDS = 11
DEPENDENCIES = "import aiohttp.web, anyio.abc, click, platformdirs, psutil; from pydantic import BaseModel"
"""Those that `bridge serve` loads. The terminal's and chat's would make the comparison easier."""
EVENTS, OTHER_SESSIONS, SESSIONS = 1_000_000, 20, 100
IDLE_SECONDS = 15
"""The hub has pruned once by then."""


@contextlib.asynccontextmanager
async def _started(env):
    """Gives a function that gets from the API, as soon as the hub has printed its link."""
    command = (BRIDGE, "serve", "--port", "0", "--no-open")
    process = await asyncio.create_subprocess_exec(*command, env=env, stdout=asyncio.subprocess.PIPE)
    try:
        url, token = re.search(r"(http://\S+)/#token=(\S+)", (await process.stdout.readline()).decode()).groups()
        async with aiohttp.ClientSession(url, headers={"Authorization": f"Bearer {token}"}) as http:

            async def get(path):
                async with http.get(f"/api/{path}", raise_for_status=True) as response:
                    return await response.read()

            yield get
    finally:
        process.terminate()
        await process.wait()


async def start(folder):
    env, imports, starts = bare_environment(folder), [], []
    for _ in range(ROUNDS):
        with timed(imports):
            command = (sys.executable, "-c", f"{DEPENDENCIES}; import os; os._exit(0)")
            await (await asyncio.create_subprocess_exec(*command, env=env)).wait()
        async with contextlib.AsyncExitStack() as stack:
            with timed(starts):
                await (await stack.enter_async_context(_started(env)))("sessions")
    ratio = median(starts) / median(imports)
    report(
        "start to first answer", f"{median(starts):.0f} ms against {median(imports):.0f} ms of imports ({ratio:.2f}x)"
    )


async def idle(folder):
    async with machine_in(folder, short_lived=False) as machine, served(machine.env) as api:
        hub = psutil.Process(api.process.pid)
        await api.ok("GET", "sessions")
        await asyncio.sleep(IDLE_SECONDS)
        report("idle memory", f"{hub.memory_info().rss / 2**20:.1f} MiB")


async def memory(folder):
    (project := folder / "project").mkdir()
    async with machine_in(folder, short_lived=False) as machine, served(machine.env) as api:
        hub, sizes = psutil.Process(api.process.pid), []
        for _ in range(SESSIONS + 1):
            session = await api.session("codex", project, "workspace")
            await session.turn([{"say": "Hello."}])
            sizes.append(hub.memory_info().rss / 2**20)
        report("memory after the first turn", f"{sizes[0]:.0f} MiB")
        # The hub also starts each session's MCP server, which is the user's own.
        interpreters = sum("python" in child.name() and child.cmdline() != FILES_SERVER for child in hub.children())
        each = f"{(sizes[-1] - sizes[0]) / SESSIONS:.2f} MiB, and {interpreters} interpreters in all"
        report(f"each of {SESSIONS} further sessions, after a turn", each)


def _fill(database, sessions):
    body = '{"session":"%s","time":%f,"type":"notice","level":"info","text":"' + "x" * 300 + '","problem":null}'
    rows = ((id, "notice", body % (id, time.time())) for _ in range(EVENTS // len(sessions)) for id in sessions)
    with contextlib.closing(sqlite3.connect(database)) as db, db:
        db.executemany("INSERT INTO events (session, type, body) VALUES (?, ?, ?)", rows)


async def long_log(folder):
    """Both logs have the same sessions. In one, all but the one that is opened have a million events between them."""
    envs, opened = {}, {}
    for name in ("empty", "long"):
        (folder / name).mkdir()
        envs[name] = bare_environment(folder / name)
        async with served(envs[name]) as api:
            opened[name], *others = [(await api.session("codex", folder)).id for _ in range(OTHER_SESSIONS + 1)]
    _fill(folder / "long" / "data" / "bridge.db", others)
    times = {(step, name): [] for step in ("start", "listing", "opening") for name in envs}
    for _ in range(ROUNDS):
        for name, env in envs.items():
            async with contextlib.AsyncExitStack() as stack:
                with timed(times["start", name]):
                    get = await stack.enter_async_context(_started(env))
                    await get("health")
                with timed(times["listing", name]):
                    await get("sessions")
                with timed(times["opening", name]):
                    await get(f"sessions/{opened[name]}")
                    await get(f"sessions/{opened[name]}/events")
    for step in ("start", "listing", "opening"):
        empty, long = (median(times[step, name]) for name in envs)
        report(f"{EVENTS:,} events: {step}", f"{long:.1f} ms against {empty:.1f} ms ({long / empty:.2f}x)")
