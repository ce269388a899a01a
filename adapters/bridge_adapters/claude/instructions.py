"""Keeping a project's keys out of the `CLAUDE.md` files, and their imports, that the host reads by itself."""

import asyncio
import os
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from bridge.model.adapter import Link, SessionSpec
from bridge_adapters.claude.library import instructions
from bridge_adapters.common.instructions import folders_down_to, texts_of, with_files

_NAMES = ("CLAUDE.md", "CLAUDE.local.md", "AGENTS.md")
"""The host takes the last where it has no other, and so also when it is told to leave those out."""
_NOT_SEARCHED = (".git", "node_modules", "site-packages", "__pycache__")
_MAX_FOLDERS = 10_000
_IMPORT = re.compile(r"(?<!\S)@((?:\\ |[^\s#\0])+)")
_IMPORT_DEPTH = 5


async def without_keys(spec: SessionSpec, link: Link, env: Mapping[str, str]) -> SessionSpec:
    """Counts each such file that holds a value among the key files, which the host is told not to load."""
    if not spec.key_files:
        return spec
    changed = await with_keys(spec.cwd, spec.library.given_files, link, env)
    return replace(
        spec,
        key_files=tuple(dict.fromkeys([*changed, *spec.key_files])),
        instructions=with_files(spec.instructions, changed, folders_down_to(spec.cwd)[0]),
    )


async def with_keys(workspace: Path, excluded: Collection[str], link: Link, env: Mapping[str, str]) -> dict[str, str]:
    """The masked text of each file that the host would load, and that holds a value."""
    texts = await asyncio.to_thread(_with_imports, workspace, [each.path for each in instructions(env, None)])
    texts = {path: text for path, text in texts.items() if path not in excluded}
    masked = zip(texts, await link.mask(list(texts.values())), strict=True)
    return {path: text for path, text in masked if text != texts[path]}


async def objection(paths: Iterable[str], workspace: Path, excluded: Collection[str], link: Link) -> str | None:
    """Reading a file loads the instructions of its folders, which may have got a key since the host started."""
    texts = await asyncio.to_thread(_beside, [workspace / path for path in paths], workspace)
    loaded = {path: text for path, text in texts.items() if path not in excluded}
    if loaded and await link.mask(held := list(loaded.values())) != held:
        return (
            "Refused: this tool would also load an instruction file of that folder which holds a key. "
            f"Use `cat` for the file, and for {', '.join(loaded)}."
        )
    return None


def _beside(paths: list[Path], workspace: Path) -> dict[str, str]:
    parents = (folder for path in paths for folder in Path(os.path.normpath(path)).parents)
    folders = [folder for folder in parents if folder != workspace and folder.is_relative_to(workspace)]
    own = (each.path for folder in folders for each in instructions({}, folder))
    return _and_imported([*own, *(folder / "AGENTS.md" for folder in folders)])


def _with_imports(workspace: Path, personal: list[Path]) -> dict[str, str]:
    above = (inner / name for folder in workspace.parents for inner in (folder, folder / ".claude") for name in _NAMES)
    return _and_imported([*personal, *above, *_below(workspace)])


def _and_imported(paths: list[Path]) -> dict[str, str]:
    texts = latest = texts_of(paths)
    for _ in range(_IMPORT_DEPTH):
        named = (
            os.path.normpath(Path(path).parent / name.replace("\\ ", " "))
            for path, text in latest.items()
            for name in _IMPORT.findall(text)
        )
        latest = texts_of(Path(each) for each in named if each not in texts)
        texts = texts | latest
    return texts


def _below(workspace: Path) -> Iterator[Path]:
    for folder, names in walk(workspace):
        has_rules = "/.claude/rules/" in f"{folder}/"
        yield from (Path(folder, name) for name in names if name in _NAMES or (has_rules and name.endswith(".md")))


def walk(workspace: Path) -> Iterator[tuple[str, list[str]]]:
    """Each folder with its files' names, the nearest first."""
    waiting = deque([str(workspace)])
    for _ in range(_MAX_FOLDERS):
        if not waiting:
            return
        folder, subfolders, names = next(os.walk(waiting.popleft()), ("", [], []))
        inner = (f"{folder}/{name}" for name in subfolders if name not in _NOT_SEARCHED)
        waiting += (path for path in inner if not os.path.islink(path))
        yield folder, names
