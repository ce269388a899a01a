"""What a worktree with dependencies costs: `python -m bench.worktrees`."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from bridge.hub.checkouts.supplies.supplying import supply
from bridge.hub.git import worktrees
from bridge.hub.git.dependency_edits import edited_dependencies

T = TypeVar("T")

PACKAGES, FILES, FILE_BYTES = 1000, 30, 8 << 10


def _timed(name: str, work: Callable[[], T]) -> T:
    began = time.perf_counter()
    result = work()
    print(f"{name}: {time.perf_counter() - began:.2f} s")
    return result


def main(top: Path) -> None:
    project, env = top / "project", {"HOME": str(top / "home"), "PATH": os.environ["PATH"]}
    for package in range(PACKAGES):
        (folder := project / f"node_modules/package-{package}/lib").mkdir(parents=True)
        for number in range(FILES):
            (folder / f"{number}.js").write_bytes(os.urandom(FILE_BYTES))
    (project / ".gitignore").write_text("node_modules\n")
    subprocess.run(["git", "init", "-q"], cwd=project, env=env, check=True)
    print(f"{PACKAGES * FILES:,} files of dependencies, {PACKAGES * FILES * FILE_BYTES >> 20} MiB")
    worktree, _ = _timed("Creation", lambda: worktrees.create(str(project), top / "data/worktrees/one", "one", env))
    _timed("The copy", lambda: supply(worktree, env))
    _timed("cp -a, to compare", lambda: subprocess.run(["cp", "-a", project / "node_modules", top / "cp"], check=True))
    _timed("Finding edits", lambda: edited_dependencies(worktree))
    _timed("Removal", lambda: worktrees.remove(worktree, False, env))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name).resolve())
