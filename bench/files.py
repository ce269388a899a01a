"""How quick the file browser is among 50,000 files. Run it with `.venv/bin/python -m bench.files`."""

import asyncio
import statistics
import tempfile
import time
from pathlib import Path

from tests.support.api import hub_api
from tests.support.fake_host import FakeAdapter, fake_context
from tests.support.repository import git

FOLDERS, FILES_IN_EACH, LINES = 5000, 10, 50
ASKED = {
    "a folder": ("GET", "tree?path=packages/p3", None),
    "a file": ("GET", "tree/file?path=packages/p3/m300/f3001.ts", None),
    "a name": ("GET", "tree/names?q=f4999", None),
    "an answer's paths": ("POST", "tree/locate", {"paths": ["f3001.ts", "e.g", "packages/p3/m300/f3002.ts"]}),
    "common text": ("GET", "tree/search?q=export", None),
    "text that one file has": ("GET", "tree/search?q=value49999_7", None),
}


async def main(folder):
    workspace = folder / "project"
    for number in range(FOLDERS * FILES_IN_EACH):
        inner = workspace / f"packages/p{number // 1000}/m{number // FILES_IN_EACH}"
        inner.mkdir(parents=True, exist_ok=True)
        text = "".join(f"export const value{number}_{line} = compute({line});\n" for line in range(LINES))
        (inner / f"f{number}.ts").write_text(text)
    git(workspace, "init", "-q")
    git(workspace, "add", "--intent-to-add", ".")
    async with hub_api(fake_context(folder, FakeAdapter())) as api:
        session = await api.session("fake", workspace)
        for title, (method, route, body) in ASKED.items():
            times = []
            for _ in range(4):
                began = time.perf_counter()
                await api.ok(method, f"sessions/{session.id}/{route}", body)
                times.append((time.perf_counter() - began) * 1000)
            print(f"{title}: first {times[0]:.0f} ms, then {statistics.median(times[1:]):.0f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        asyncio.run(main(Path(temporary).resolve()))
