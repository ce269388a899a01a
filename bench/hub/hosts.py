"""Each real host, driven directly and through `bridge serve`. The two take turns, so that noise hits both alike."""

import asyncio
import contextlib
import json
import re
import time

from bench.hub.direct import DRIVERS
from bench.hub.figures import median, report, spread, timed
from bridge.scripted import script
from tests.support.cli import served
from tests.support.real import machine_in

WARM_UP = 5
ANSWER = script.prompt([{"say": "Hello."}])
STREAM = script.prompt([{"stream": 1000, "gap_ms": 5}])


@contextlib.asynccontextmanager
async def through_hub(api, host, cwd, mode="workspace"):
    session = await api.session(host, cwd, mode)
    async with api.http.ws_connect(f"{api.url}/api/stream?session={session.id}") as socket:

        async def turn(text, on_delta):
            await session.send(text)
            while (event := json.loads(await socket.receive_str()))["type"] != "turn.ended":
                if event["type"] == "text.delta":
                    on_delta(event["text"])
            assert event["status"] == "completed", event

        yield turn
    await session.stop(release=True)


async def times_of(turns, prompt, rounds):
    times = [[] for _ in turns]
    for _ in range(rounds):
        for turn, own in zip(turns, times, strict=True):
            await asyncio.sleep(0.2)  # a host goes on working for a moment after a turn
            with timed(own):
                await turn(prompt, len)
    return [median(own) for own in times]


async def delays_of(turn):
    delays = []
    await turn(STREAM, lambda text: delays.extend((time.time_ns() - int(n)) / 1e6 for n in re.findall(r"\d{19}", text)))
    assert len(delays) == 1000, len(delays)
    return delays


async def compare(folder):
    for host, driver in DRIVERS.items():
        (project := folder / host / "project").mkdir(parents=True)
        async with (
            machine_in(folder / host, short_lived=False) as machine,
            served(machine.env) as api,
            driver(machine.env, project) as direct,
            through_hub(api, host, project) as hub,
        ):
            await times_of((direct, hub), ANSWER, WARM_UP)
            alone, through = await delays_of(direct), await delays_of(hub)
            report(f"{host}: model to client", f"{spread(through)}; directly {spread(alone)}")
