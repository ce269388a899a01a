"""The layouts in which more than one host keeps commands and skills."""

import contextlib
import os
from collections import deque
from collections.abc import Iterator
from pathlib import Path

SKILL_FILE = "SKILL.md"

_MAX_FOLDERS = 2000
_NOT_SEARCHED = (".git", "node_modules", "__pycache__")


def markdown_files(top: Path) -> Iterator[tuple[Path, str]]:
    """Each with the name that its place gives it: `git/sync.md` is `git:sync`."""
    for folder, names in _walk(top):
        for path in (folder / name for name in names if name.lower().endswith(".md") and not name.startswith(".")):
            yield path, ":".join(path.relative_to(top).with_suffix("").parts)


def skill_files(top: Path) -> Iterator[Path]:
    """At any depth, but not inside a skill, whose examples can have such a file."""
    for folder, names in _walk(top, stop_at=SKILL_FILE):
        yield from [folder / name for name in names if name.upper() == SKILL_FILE.upper()][:1]


def _walk(top: Path, stop_at: str = "") -> Iterator[tuple[Path, list[str]]]:
    """Follows links, since dotfiles are often linked, and comes to each real folder once."""
    waiting, met = deque([top]), set[str]()
    while waiting and len(met) < _MAX_FOLDERS:
        if (real := os.path.realpath(folder := waiting.popleft())) in met:
            continue
        met.add(real)
        names = []
        with contextlib.suppress(OSError):
            names = sorted(os.listdir(folder))
        inner = [name for name in names if os.path.isdir(folder / name)]
        yield folder, [name for name in names if name not in inner]
        if folder == top or stop_at not in names:
            waiting += (folder / name for name in inner if name not in _NOT_SEARCHED and not name.startswith("."))
