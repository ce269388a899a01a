"""What masking a project's keys costs: `python -m bench.keys`."""

import asyncio
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from bridge.hub.journal.live_output import LiveOutputs
from bridge.hub.keys.known import KnownKeys
from bridge.hub.keys.mask import Mask
from bridge.hub.keys.output import OutputPipes
from bridge.hub.keys.records import LogMask
from bridge.model.places import Places


def _milliseconds(work: Callable[[], object], runs: int) -> float:
    times = []
    for _ in range(runs):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return 1000 * statistics.median(times)


def main(top: Path) -> None:
    project = top / "project"
    project.mkdir()
    known, places = KnownKeys({}), Places(str(project), "/nowhere", "/nowhere", "/nowhere")
    mask, feed = LogMask(known), SimpleNamespace(publish_live=lambda piece: piece.model_dump_json())
    journal: Any = SimpleNamespace(state=SimpleNamespace(id=""), feed=feed, mask=mask, masked=mask.record)

    async def current_mask(output: bytes) -> Mask:
        await asyncio.to_thread(known.update, places, {}, output=output)
        return known.masks.for_model

    async def run(command: str, masked: bool) -> None:
        pipes = OutputPipes(top / "pipes") if masked else None
        argv = (*(pipes.prefix if pipes else ()), "sh", "-c", command)
        process = await asyncio.create_subprocess_exec(*argv, stdout=subprocess.DEVNULL, cwd=project)
        live = LiveOutputs(journal).open("call", None)
        await asyncio.gather(process.wait(), *([pipes.carry(current_mask, live)] if pipes else []))

    def report(what: str, command: str, runs: int) -> None:
        bare = _milliseconds(lambda: asyncio.run(run(command, False)), runs)
        print(f"{what}: {_milliseconds(lambda: asyncio.run(run(command, True)), runs) - bare:.0f} ms more")

    report("A command in an empty project", "echo hello", 30)
    (project / ".env").write_text("".join(f"SERVICE_{n}_KEY=k{n}x7Qp{n * 7919}Zr81mWv{n}aB3dE\n" for n in range(50)))
    for folder in range(5000):
        (path := project / str(folder // 70) / str(folder)).mkdir(parents=True)
        for file in range(10):
            (path / f"{file}.txt").write_text("text\n")
    time.sleep(0.1)
    print(f"The first search of 50,000 files: {_milliseconds(lambda: known.update(places, {}), 1):.0f} ms")
    print(f"Each later one: {_milliseconds(lambda: known.update(places, {}), 20):.1f} ms")
    report("100 MB of output there", "yes 'A line of the build, 12345' | head -c 100000000", 3)
    report("The same in colour", "yes \"$(printf 'A \\033[32mline\\033[0m of the build')\" | head -c 100000000", 1)
    report("The same with a key on each line", 'yes "$(head -1 .env)" | head -c 100000000', 1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
