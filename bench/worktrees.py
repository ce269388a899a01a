"""What a ready worktree costs, against `git worktree add` alone: `python -m bench.worktrees [ROUNDS [PROJECT]]`.

`PROJECT` is a folder in which to keep the made-up project for the next run.
"""

import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from bench.hub.figures import median, report, timed
from bridge.hub.checkouts.supplies.supplying import supply
from bridge.hub.checkouts.supplies.waiting import head_start
from bridge.hub.git import worktrees
from bridge.hub.git.dependency_edits import edited_dependencies

TRACKED, PACKAGES, FILES, FILE_BYTES = 50_000, 1000, 30, 8 << 10


def make_project(project, env):
    for number in range(TRACKED):
        (folder := project / f"src/{number // 1000}/{number // 25 % 40}").mkdir(parents=True, exist_ok=True)
        (folder / f"{number}.py").write_text(f"value_{number} = {number}\n" * 60)
    for package in range(PACKAGES):
        (folder := project / f"node_modules/package-{package}/lib").mkdir(parents=True)
        for number in range(FILES):
            (folder / f"{number}.js").write_bytes(os.urandom(FILE_BYTES))
    (project / ".gitignore").write_text("node_modules\n")
    # The objects go straight into a pack, as a clone has them.
    add, commit = "-c core.bigFileThreshold=1 add -A", "-c user.name=B -c user.email=b@example.invalid commit -qm First"
    for command in ("init -q", "config gc.auto 0", add, commit):
        subprocess.run(["git", *command.split()], cwd=project, env=env, check=True)


def main(top, rounds, project):
    """Nothing is deleted meanwhile, since ext4 is slow to make files where it has just freed some."""
    env, times = {"HOME": str(top / "home"), "PATH": os.environ["PATH"]}, defaultdict(list)
    if not project.exists():
        make_project(project, env)
    for name in (os.urandom(4).hex() for _ in range(rounds)):
        with timed(times["git worktree add"]):
            subprocess.run(["git", "worktree", "add", "-q", top / name], cwd=project, env=env, check=True)
        with timed(times["A ready worktree"]):
            made, _ = worktrees.create(str(project), top / "data/worktrees" / name, name, env, head_start=head_start)
            supply(made, env)
        assert sum(len(files) for *_, files in os.walk(f"{made.path}/node_modules")) > PACKAGES * FILES
    with timed(times["Finding edits to the dependencies"]):
        edited_dependencies(made)
    with timed(times["Removal"]):
        worktrees.remove(made, False, env)
    for what, each in times.items():
        report(what, f"{median(each) / 1000:.2f} s ({median(each) / median(times['git worktree add']):.2f}x)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary).resolve()
        kept = Path(sys.argv[2]).resolve() if sys.argv[2:] else folder / "project"
        main(folder, int(sys.argv[1]) if sys.argv[1:] else 3, kept)
