"""One hub with 20 other machines behind real sshd. Run it with `scripts/offline .venv/bin/python -m bench.machines`."""

import asyncio
import contextlib
import json
import statistics
import tempfile
import time
from pathlib import Path

import psutil

from tests.support.cli import BRIDGE, bridge, served
from tests.support.remote.linked import Linked
from tests.support.remote.machines import remote_machines
from tests.support.waiting import until

MACHINES, SESSIONS, MISSED_TURNS = 20, 10, 25
ROUND_TRIP = 0.04
IDLE_SECONDS = 15


def report(what, seconds):
    print(f"{what}: median {statistics.median(seconds) * 1000:.0f} ms, worst {max(seconds) * 1000:.0f} ms", flush=True)


async def timed(work):
    began = time.perf_counter()
    await work
    return time.perf_counter() - began


def megabytes(*processes):
    """Pages that processes share count once."""
    return f"{sum(each.memory_full_info().pss for each in processes) / 1e6:.0f} MB"


def cpu_seconds(processes):
    return sum(sum(each.cpu_times()[:2]) for each in processes)


async def watch(here, views):
    """As the panel does."""
    async with here.api.http.ws_connect(f"{here.api.url}/api/machines-stream", max_msg_size=0) as news:
        async for frame in news:
            views |= {each["name"]: each | {"at": time.time()} for each in json.loads(frame.data)["changed"]}


async def cards(here, views, sessions):
    shown, answered = [], []
    for name, session in sessions.items():
        await session.send([{"shell": "touch made"}])
        card = (await until(lambda name=name: views[name]["cards"]))[0]
        shown.append(views[name]["at"] - card["opened_at"])
        answered.append(
            await timed(here.api.ok("POST", f"machines/{name}/api/cards/{card['id']}", {"answer": "allow"}))
        )
        await session.completed()
    report("From a card's opening there to its news here", shown)
    report("An answer, until it is confirmed", answered)


async def catch_up(here, views, sessions):
    marks = {name: (await each.stored())[-1]["seq"] for name, each in sessions.items()}
    for machine in here.fleet.values():
        machine.wire.cut()
    await until(lambda: all(each["state"] == "down" for each in views.values()))
    for turn in range(MISSED_TURNS):
        await asyncio.gather(*(each.turn(f"Turn {turn}") for each in sessions.values()))
    missed = {
        name: [e["seq"] for e in await each.stored() if e["seq"] > marks[name]] for name, each in sessions.items()
    }

    async def caught_up(name):
        await here.mend(name)
        seen, url = [], f"{here.api.url}/api/machines/{name}/api/stream?after={marks[name]}"
        async with here.api.http.ws_connect(url) as stream:
            while len(seen) < len(missed[name]):
                seen += filter(None, [(await stream.receive_json()).get("seq")])
        assert seen == missed[name]

    seconds = await timed(asyncio.gather(*map(caught_up, sessions)))
    print(f"Reconnecting all at once, and reading {sum(map(len, missed.values())):,} missed events: {seconds:.1f} s")


async def main(folder):
    (folder / "home").mkdir()
    async with contextlib.AsyncExitStack() as stack:
        fleet = await stack.enter_async_context(remote_machines(folder, *(f"m{n}" for n in range(MACHINES))))
        env = fleet.env({"HOME": str(folder / "home"), "BRIDGE_HOME": str(folder / "data"), "PATH": "/usr/bin:/bin"})
        here = Linked(await stack.enter_async_context(served(env)), env, fleet)
        hub = psutil.Process(here.api.process.pid)
        print(f"This hub with no machine: {hub.memory_info().rss / 1e6:.0f} MB resident")
        added, sessions, views = [], {}, {}
        for name, machine in fleet.items():
            machine.wire.delay = ROUND_TRIP / 2
            added.append(await timed(here.api.ok("POST", "machines", {"name": name, "target": name})))
            there = await machine.api()
            for _ in range(SESSIONS):
                sessions[name] = await there.session("light", machine.project)
            await sessions[name].turn("Begin")
        report("Adding a machine, which starts its hub", added)
        stack.callback(asyncio.create_task(watch(here, views)).cancel)
        await until(lambda: sum(len(each["sessions"]) for each in views.values()) == MACHINES * SESSIONS)
        report("GET /api/machines", [await timed(here.api.ok("GET", "machines")) for _ in range(9)])
        report("bridge ls", [await timed(bridge(env, "ls", program=BRIDGE)) for _ in range(5)])
        await cards(here, views, sessions)
        before = cpu_seconds(ours := [hub, *hub.children()])
        await asyncio.sleep(IDLE_SECONDS)
        print(f"At rest, with its ssh processes: {(cpu_seconds(ours) - before) / IDLE_SECONDS:.1%} of a core")
        print(f"This hub: {hub.memory_info().rss / 1e6:.0f} MB resident. Its ssh processes: {megabytes(*ours[1:])}")
        far = psutil.Process(fleet["m0"].process.pid).children(recursive=True)
        relay = next(each for each in far if each.cmdline()[-2:] == ["machines", "relay"])
        print(f"The relay on each machine: {relay.memory_info().rss / 1e6:.0f} MB resident")
        await catch_up(here, views, sessions)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        asyncio.run(main(Path(temporary)))
