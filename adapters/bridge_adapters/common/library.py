"""The layouts in which more than one host keeps commands and skills."""

import contextlib
import os
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

from bridge.model import textfiles
from bridge_adapters.common.schema import Json, as_object, as_texts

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


def existing(*paths: Path) -> list[Path]:
    """A link that leads nowhere counts, so that the person is told of it."""
    return [path for path in paths if os.path.lexists(path) and not os.path.isdir(path)]


def read_table(path: Path, loads: Callable[[str], object]) -> Json:
    """Empty if there is no such file. Raises ValueError, with a sentence about the file."""
    try:
        text = textfiles.decode(path.read_bytes()) if os.path.isfile(path) else ""
        return as_object(loads(text)) if text.strip() else {}
    except OSError as error:
        raise ValueError(f"It cannot be read: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"It cannot be read: {error}.") from None


def settings_in(path: Path, loads: Callable[[str], object]) -> Json:
    """For a file whose faults its host reports."""
    try:
        return read_table(path, loads)
    except ValueError:
        return {}


def named_paths(top: Path, named: object) -> list[Path]:
    """What a plugin's manifest names, as far as that lies inside the plugin."""
    paths = (Path(os.path.normpath(top / each)) for each in ([named] if isinstance(named, str) else as_texts(named)))
    return [path for path in paths if path.is_relative_to(top) and "\0" not in str(path)]
