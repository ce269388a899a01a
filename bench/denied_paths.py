"""What it costs a confined command to find the denied paths. Run it with `.venv/bin/python -m bench.denied_paths`."""

import asyncio
import statistics
import tempfile
from pathlib import Path

from bench.guards import milliseconds
from tests.support.api import hub_api
from tests.support.fake_host import FakeAdapter, fake_context

FOLDERS, FILES_IN_EACH, ROUNDS = 5000, 10, 30
SETTLING_SECONDS = 2.1
"""A folder that changed more lately than this is listed for every command."""


async def main(folder):
    workspace, fake = folder / "project", FakeAdapter()
    for number in range(FOLDERS):
        (inner := workspace / f"d{number // 100}" / str(number)).mkdir(parents=True)
        for name in range(FILES_IN_EACH):
            (inner / (".env" if (name, number % 500) == (0, 0) else f"{name}.py")).touch()
    await asyncio.sleep(SETTLING_SECONDS)
    context = fake_context(folder, fake, sandbox="auto")
    async with hub_api(context) as api:
        await (await api.session("fake", workspace, "workspace")).send("go")
        agent = await fake.prompted()
        for title, rules in (("no rules", ""), ("deny .env and *.pem", '[[deny]]\nread = ".env, *.pem"\n')):
            context.data.rules.write_text(rules)
            first, *later = [await milliseconds(agent, "sh job") for _ in range(ROUNDS)]
            print(f"{title}: first command {first:.0f} ms, then a median of {statistics.median(later):.0f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        asyncio.run(main(Path(temporary).resolve()))
