"""What a large project's merge costs another project: `python -m bench.merges [FILES]`."""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.api import hub_api
from tests.support.fake_host import FakeAdapter, fake_context

CHANGED = 2_000
SLOW_HOOKS = 8


def _project(root: Path, files: int) -> Path:
    for number in range(files):
        (folder := root / str(number // 500)).mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.txt").write_text(f"file {number}\n")
    settings = ("config user.name Bench", "config user.email bench@example.invalid", "config gc.auto 0")
    env = {"PATH": os.environ["PATH"], "HOME": str(root.parent)}
    for command in ("init -q", *settings, "add -A", "commit -qm First"):
        subprocess.run(["git", *command.split()], cwd=root, env=env, check=True)
    return root


async def measure(top: Path, files: int) -> None:
    large, small = _project(top / "large", files), _project(top / "small", 10)
    async with hub_api(fake_context(top, FakeAdapter())) as api:
        other = await api.session("fake", small)

        async def commit() -> float:
            (small / "0/0.txt").write_text(str(began := time.perf_counter()))
            await api.ok("POST", f"sessions/{other.id}/commit", {"message": "More", "scope": "folder"})
            return time.perf_counter() - began

        async def beside(name: str, *requests: tuple[str, dict[str, object]]) -> list[dict]:
            began, waits = time.perf_counter(), [0.0]
            work = asyncio.gather(*(api.ok("POST", route, body) for route, body in requests))
            while not work.done():
                waits.append(await commit())
                await asyncio.sleep(0.3)
            print(f"{name}: {time.perf_counter() - began:.1f} s; the slowest commit elsewhere: {max(waits):.2f} s")
            return await work

        print(f"A commit alone: {min([await commit() for _ in range(3)]):.2f} s")
        new = {"host": "fake", "cwd": str(large), "worktree": True}
        (made,) = await beside(f"A worktree of {files:,} files", ("sessions", new))
        for number in range(min(files, CHANGED)):
            Path(made["cwd"], str(number // 500), f"{number}.txt").write_text("changed\n")
        await beside(f"Its merge of {CHANGED:,}", (f"sessions/{made['id']}/merge", {"message": "Merge"}))

        merges = []
        for number in range(SLOW_HOOKS):
            hook = (root := _project(top / f"slow-{number}", 1)) / ".git/hooks/pre-commit"
            hook.write_text("#!/bin/sh\nsleep 8\n")
            hook.chmod(0o755)
            made = await api.ok("POST", "sessions", new | {"cwd": str(root)})
            Path(made["cwd"], "new").write_text("new\n")
            merges.append((f"sessions/{made['id']}/merge", {"message": "Merge", "hooks": "unconfined"}))
        await beside(f"{SLOW_HOOKS} merges with a hook of 8 s", *merges)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(measure(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 20_000))
