"""Skills that the host must not load: it would pass no mask, run no command, and attach each `@file` unchecked."""

import asyncio
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from bridge.model.adapter import Link
from bridge_adapters.claude.inline import INLINE_COMMAND, attaches
from bridge_adapters.claude.instructions import walk
from bridge_adapters.claude.launch import Setup
from bridge_adapters.claude.paths import config_folder
from bridge_adapters.common.instructions import texts_of
from bridge_adapters.common.schema import as_text


async def objection(given: Mapping[str, object], cwd: str | None, setup: Setup, link: Link) -> str | None:
    """Takes the input of a `Skill` call. The answer is for the model."""
    folders = [str(setup.project.workspace), *filter(None, [cwd])]
    if attaches(as_text(given.get("args")), folders):
        return "Refused: `@` in a skill's arguments would attach a file unchecked. Give the path without it."
    name = as_text(given.get("skill")).strip().lstrip("/").rpartition(":")[2]
    for path, text in (await asyncio.to_thread(_definitions, name, setup)).items():
        if INLINE_COMMAND.search(text) or attaches(text, folders) or await link.mask(text) != text:
            return (
                "Refused: load this skill with the `skill` tool of the bridge MCP server. "
                f"If that lacks it: Read {path} and the files that it names with `@`, and follow it."
            )
    return None


async def would_list_key(setup: Setup, link: Link) -> bool:
    """The host watches its skills' folders, and would tell the model a new description with the next result."""
    texts = list((await asyncio.to_thread(_texts, setup)).values())
    return bool(await link.mask(texts) != texts)


def _texts(setup: Setup) -> dict[str, str]:
    kinds = ("skills/*/SKILL.md", "commands/**/*.md")
    return texts_of(path for each in _folders(setup) for kind in kinds for path in each.glob(kind))


def _definitions(name: str, setup: Setup) -> dict[str, str]:
    """Those that can go by this name, by their file or their front matter."""
    named = re.compile(rf"(?mi)^name:\W*{re.escape(name)}\W*$")
    return {
        path: text
        for path, text in _texts(setup).items()
        if name.lower() in (Path(path).stem.lower(), Path(path).parent.name.lower()) or named.search(text)
    }


def _folders(setup: Setup) -> Iterator[Path]:
    users = config_folder(setup.env)
    yield from (*setup.project.folders, users, *users.glob("plugins/cache/*/*/*"))
    yield from (Path(folder) for folder, _ in walk(setup.project.workspace) if folder.endswith("/.claude"))
    yield setup.commands.guard.with_name("project") / ".claude"  # The stand-in's copies can be older.
