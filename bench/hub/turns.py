"""What safety costs a turn on the real hosts. The sides take turns, so that noise hits both alike.

`python -m bench.hub.turns PART HOST,HOST [PROJECT]` runs one part on some hosts, and can use an existing project.
"""

import asyncio
import sys
import tempfile
import time
from pathlib import Path

from bench.hub.direct import DRIVERS
from bench.hub.figures import median, report
from bench.hub.first_word import make_project
from bench.hub.hosts import ANSWER, through_hub, times_of
from bridge.scripted import script
from tests.support.cli import served
from tests.support.real import machine_in

CALLS, ROUNDS, TURNS = 20, 3, 21
SMALL, LARGE = 200, 50_000
_APPEND, _SAY = {"shell": "echo line >> notes && wc -l notes"}, {"say": "Hello."}
ONE_COMMAND, COMMANDS = (
    script.prompt([_APPEND, _SAY]),
    script.prompt([*({"shell": f"echo {n} >> notes && wc -l notes"} for n in range(CALLS)), _SAY]),
)


async def _commands(machine, api, host, project):
    (project / "notes").write_text("")
    async with (
        DRIVERS[host](machine.env, project) as direct,
        through_hub(api, host, project, "full") as full,
        through_hub(api, host, project) as confined,
    ):
        await times_of((direct, full, confined), ONE_COMMAND, 1)
        alone, free, safe = await times_of((direct, full, confined), COMMANDS, ROUNDS)
    # A command that was refused would be quick.
    assert len((project / "notes").read_text().split()) == 3 * (1 + CALLS * ROUNDS)
    result = f"{safe:.0f} ms against {free:.0f} ms in full ({safe / free:.2f}x), and {alone:.0f} ms directly"
    report(f"{host}: turn of {CALLS} commands", result)


async def _until_a_word(turn):
    words, began = [], time.perf_counter()
    await turn(ANSWER, lambda text: text and words.append(time.perf_counter()))
    return 1000 * (words[0] - began)


async def _first_word(machine, api, host, project):
    async with DRIVERS[host](machine.env, project) as direct, through_hub(api, host, project) as hub:
        await times_of((direct, hub), ANSWER, 1)
        times = [], []
        for _ in range(TURNS):
            for turn, own in zip((direct, hub), times, strict=True):
                await asyncio.sleep(0.1)  # A host goes on working for a moment after a turn.
                own.append(await _until_a_word(turn))
    alone, through = map(median, times)
    report(f"{host}: first word of a warm turn", f"{through:.1f} ms against {alone:.1f} ms ({through / alone:.2f}x)")


PARTS = {"commands": (_commands, SMALL), "warm": (_first_word, LARGE)}


async def _run(part, folder, hosts=tuple(DRIVERS), project=None):
    measure, files = PARTS[part]
    async with machine_in(folder, files_server=False, short_lived=False) as machine:
        if project is None:
            make_project(project := folder / "project", files, machine.env, ignored=2 * files)
        async with served(machine.env) as api:
            for host in hosts:
                await measure(machine, api, host, project)


async def commands(folder):
    await _run("commands", folder)


async def warm(folder):
    await _run("warm", folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        asyncio.run(_run(sys.argv[1], Path(temporary).resolve(), sys.argv[2].split(","), *map(Path, sys.argv[3:])))
