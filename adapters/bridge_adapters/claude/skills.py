"""Skills that the host must not load: it would pass no mask, run no command, and attach each `@file` unchecked."""

import asyncio
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from bridge.model.adapter import Link
from bridge_adapters.claude.instructions import walk
from bridge_adapters.claude.launch import Setup
from bridge_adapters.claude.library import INLINE_COMMAND
from bridge_adapters.claude.paths import config_folder, home_folder
from bridge_adapters.common.instructions import texts_of
from bridge_adapters.common.schema import as_text

_MENTION = re.compile(r'(?<![!-~])@(?:"([^"]+)"|([^\s#]+))')
_ENDING = re.compile(r"[^A-Za-z0-9_]+$")


async def objection(given: Mapping[str, object], cwd: str | None, setup: Setup, link: Link) -> str | None:
    """Takes the input of a `Skill` call. The answer is for the model."""
    folders, home = [str(setup.project.workspace), *filter(None, [cwd])], str(home_folder(setup.env))
    if _attaches(as_text(given.get("args")), folders, home):
        return "Refused: `@` in a skill's arguments would attach a file unchecked. Give the path without it."
    name = as_text(given.get("skill")).strip().lstrip("/").rpartition(":")[2]
    for path, text in (await asyncio.to_thread(_definitions, name, setup)).items():
        if INLINE_COMMAND.search(text) or _attaches(text, folders, home) or await link.mask(text) != text:
            return (
                "Refused: load this skill with the `skill` tool of the bridge MCP server. "
                f"If that lacks it: Read {path} and the files that it names with `@`, and follow it."
            )
    return None


def _attaches(text: str, folders: list[str], home: str) -> bool:
    """In `@$1`, an argument names the file."""
    written = (quoted.partition("#")[0] or plain for quoted, plain in _MENTION.findall(text))
    names = {re.sub("^~(?=/)", lambda _: home, each) for name in written for each in (name, _ENDING.sub("", name))}
    return any(
        "$" in name or os.path.exists(os.path.join(folder, name))
        for name in names
        if name.strip("./")
        for folder in folders
    )


def _definitions(name: str, setup: Setup) -> dict[str, str]:
    """Those that can go by this name, by their file or their front matter."""
    files = (
        path
        for each in _folders(setup)
        for kind in ("skills/*/SKILL.md", "commands/**/*.md")
        for path in each.glob(kind)
    )
    named = re.compile(rf"(?mi)^name:\W*{re.escape(name)}\W*$")
    return {
        path: text
        for path, text in texts_of(files).items()
        if name.lower() in (Path(path).stem.lower(), Path(path).parent.name.lower()) or named.search(text)
    }


def _folders(setup: Setup) -> Iterator[Path]:
    users = config_folder(setup.env)
    yield from (*setup.project.folders, users, *users.glob("plugins/cache/*/*/*"))
    yield from (Path(folder) for folder, _ in walk(setup.project.workspace) if folder.endswith("/.claude"))
    yield setup.commands.guard.with_name("project") / ".claude"  # The stand-in's copies can be older.
