"""Keeping a project's keys out of the `AGENTS.md` files that Codex reads by itself."""

import asyncio
import os
from dataclasses import replace
from pathlib import Path

from bridge.model.adapter import Link, SessionSpec
from bridge_adapters.common.instructions import folders_down_to, texts_of, with_files
from bridge_adapters.common.schema import Json, as_texts

_USUAL_BYTES = 32 << 10


async def without_keys(spec: SessionSpec, link: Link, config: Json) -> tuple[SessionSpec, Json]:
    """Also returns what to add to the overlay. Codex can only leave out all of these files, or none."""
    room = most if isinstance(most := config.get("project_doc_max_bytes"), int) else _USUAL_BYTES
    refused = spec.library.refused_files
    if not ((spec.key_files or refused) and room):
        return spec, {}
    names = ["AGENTS.override.md", "AGENTS.md", *as_texts(config.get("project_doc_fallback_filenames"))]
    folders = folders_down_to(spec.cwd)
    texts = await asyncio.to_thread(_first_in_each, folders, names)
    found, texts = len(texts), {path: text for path, text in texts.items() if path not in refused}
    if (masked := await link.mask(list(texts.values()))) == list(texts.values()) and len(texts) == found:
        return spec, {}
    kept = {}
    for path, text in zip(texts, masked, strict=True):
        kept[path], room = text[:room], max(room - len(text), 0)
    return replace(spec, instructions=with_files(spec.instructions, kept, folders[0])), {"project_doc_max_bytes": 0}


def _first_in_each(folders: list[Path], names: list[str]) -> dict[str, str]:
    found = (next(filter(os.path.isfile, (folder / name for name in names)), None) for folder in folders)
    return texts_of(filter(None, found))
