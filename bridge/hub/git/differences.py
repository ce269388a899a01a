"""Git's raw account of how two sets of files differ."""

import os
from collections.abc import Collection, Sequence
from dataclasses import dataclass

ABSENT, EXECUTABLE, LINK, REPOSITORY = "000000", "100755", "120000", "160000"


@dataclass(frozen=True, slots=True)
class TreeEntry:
    path: str
    mode: str
    id: str

    @property
    def exists(self) -> bool:
        return self.mode != ABSENT


@dataclass(frozen=True, slots=True)
class Difference:
    old: TreeEntry
    new: TreeEntry

    @property
    def path(self) -> str:
        return self.new.path


def parse(fields: Sequence[str]) -> list[Difference]:
    """From the output of `--raw -z`. For a merge, the old side is its first parent."""
    rest, found = iter(fields), []
    for header in rest:
        *parts, status = header.lstrip(":").split()
        modes, ids = parts[: len(parts) // 2], parts[len(parts) // 2 :]
        old_path = next(rest)
        new_path = next(rest) if status[0] in "RC" else old_path
        found.append(Difference(TreeEntry(old_path, modes[0], ids[0]), TreeEntry(new_path, modes[-1], ids[-1])))
    return found


def printable(path: str) -> str:
    """A name that JSON can carry."""
    return os.fsencode(path).decode(errors="backslashreplace")


def listed(paths: Collection[str]) -> str:
    names = ", ".join(map(printable, sorted(paths)[:20]))
    return names if len(paths) <= 20 else f"{names} and {len(paths) - 20} more"


def folders_above(path: str) -> list[str]:
    """Outermost first."""
    return [path[:end] for end, character in enumerate(path) if character == "/"]
