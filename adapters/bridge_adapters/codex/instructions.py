"""Keeping a project's keys out of the `AGENTS.md` files that Codex reads by itself."""

import asyncio
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from bridge.model.adapter import Link, SessionSpec
from bridge.model.errors import HostError, Problem
from bridge_adapters.codex.home import codex_home
from bridge_adapters.codex.library import STYLE
from bridge_adapters.common.instructions import folders_down_to, texts_of, with_files
from bridge_adapters.common.schema import Json, as_texts

_USUAL_BYTES = 32 << 10


async def without_keys(spec: SessionSpec, link: Link, config: Json, env: Mapping[str, str]) -> tuple[SessionSpec, Json]:
    """Also returns what to add to the overlay. Codex can only leave out all of these files, or none."""
    room = most if isinstance(most := config.get("project_doc_max_bytes"), int) else _USUAL_BYTES
    await _check_personal(spec, link, env)
    refused = spec.library.refused_files
    if not ((spec.key_files or refused) and room):
        return spec, {}
    names = [*STYLE.names, *as_texts(config.get("project_doc_fallback_filenames"))]
    folders = folders_down_to(spec.cwd)
    texts = await asyncio.to_thread(_first_in_each, folders, names)
    found, texts = len(texts), {path: text for path, text in texts.items() if path not in refused}
    if (masked := await link.mask(list(texts.values()))) == list(texts.values()) and len(texts) == found:
        return spec, {}
    kept = {}
    for path, text in zip(texts, masked, strict=True):
        kept[path], room = text[:room], max(room - len(text), 0)
    return replace(spec, instructions=with_files(spec.instructions, kept, folders[0])), {"project_doc_max_bytes": 0}


async def _check_personal(spec: SessionSpec, link: Link, env: Mapping[str, str]) -> None:
    """No setting keeps Codex from loading the user's own file."""
    personal = await asyncio.to_thread(_first_in_each, [codex_home(env)], list(STYLE.names)) if spec.key_files else {}
    for path, text in personal.items():
        if await link.mask(text) != text:
            raise HostError(
                Problem.HUB_FAILED,
                f"{path} holds the value of one of this project's keys, and Codex would send it to the model. "
                "Take it out of that file, or use another host.",
            )


def _first_in_each(folders: list[Path], names: list[str]) -> dict[str, str]:
    found = (next(filter(os.path.isfile, (folder / name for name in names)), None) for folder in folders)
    return texts_of(filter(None, found))
