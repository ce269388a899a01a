"""What the guards and rules add to a decision. Run it with `.venv/bin/python -m bench.guards`."""

import asyncio
import itertools
import os
import statistics
import tempfile
import time
from pathlib import Path

from bridge.model.calls import Edit, FileChange, Read
from bridge.model.events import ToolFinished
from tests.support.api import hub_api
from tests.support.fake_host import FakeAdapter, fake_context

ROUNDS = 200
MEBIBYTES = 250
FILES = 10_000
CALLS = {
    "read": Read(("a.txt",)),
    "edit": Edit((FileChange("a.txt", content="two\n"),)),
    "command": "git status && cat a.txt",
    "search": "grep -rn one .",
}
RULES = "".join(f'[[deny]]\nprefix = "tool{number} run"\n' for number in range(50)) + '[[deny]]\nread = "**/.env"\n'
NUMBERS = itertools.count()


async def milliseconds(agent, action):
    call, began = f"call-{next(NUMBERS)}", time.perf_counter()
    verdict = await agent.call(action, id=call)
    taken = 1000 * (time.perf_counter() - began)
    assert verdict.allowed, verdict.reason
    agent.link.emit(ToolFinished(call=call, ok=True, output=""))
    await asyncio.sleep(0.001)
    return taken


async def report(title, agent):
    medians = {
        name: statistics.median([await milliseconds(agent, action) for _ in range(ROUNDS)])
        for name, action in CALLS.items()
    }
    print(f"{title}: " + ", ".join(f"{name} {median:.1f} ms" for name, median in medians.items()))


async def main(folder):
    workspace, fake = folder / "project", FakeAdapter()
    for number in range(FILES):
        (workspace / f"d{number // 100}").mkdir(parents=True, exist_ok=True)
        (workspace / f"d{number // 100}" / f"{number}.py").touch()
    (workspace / "a.txt").write_text("one\n")
    (workspace / "large").write_bytes(os.urandom(1 << 20) * MEBIBYTES)
    context = fake_context(folder, fake)
    async with hub_api(context) as api:
        agents = []
        for count in (1, 2):
            await (await api.session("fake", workspace, "workspace")).send("go")
            agents.append(await fake.prompted(count))
        await report("no rules", agents[0])
        hashing, others = asyncio.create_task(milliseconds(agents[1], Read(("large",)))), []
        while not hashing.done():
            others.append(await milliseconds(agents[0], CALLS["read"]))
        print(f"hashing {MEBIBYTES} MiB: {hashing.result():.0f} ms; meanwhile another session's {len(others)} reads:")
        print(f"  median {statistics.median(others):.1f} ms, slowest {max(others):.1f} ms")
        context.data.rules.write_text(RULES)
        await report(f"51 deny rules, {FILES} files", agents[0])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        asyncio.run(main(Path(temporary).resolve()))
