"""The files in which OpenCode 2 saves a call's long output, or its image."""

import re
import sqlite3
from collections.abc import Iterator, Mapping
from typing import Any

from bridge_adapters.common.schema import as_object, as_objects, as_text
from bridge_adapters.opencode.v2.database import family_of
from bridge_adapters.opencode.v2.images import files_of
from bridge_adapters.opencode.v2.messages import messages_of

_LAST_LINE = re.compile(r"\n\[showing lines [^\n;]*; full output saved to ([^\n]+)\]\Z")
_IN_THE_BACKGROUND = re.compile(r"\nOutput is streaming to: ([^\n]+)\Z")


def saved_by(result: Mapping[str, Any]) -> list[str]:
    """Takes what has a call's `content` and `metadata`."""
    about = as_object(result.get("metadata"))
    if path := as_text(about.get("outputPath")):
        return [path]
    if images := files_of(about):
        return images
    # A command can print such a line too, but in output that was cut short the last one is OpenCode's own.
    texts = [as_text(part.get("text")) for part in as_objects(result.get("content"))]
    if texts and about.get("status") == "running" and about.get("shellID"):
        return _IN_THE_BACKGROUND.findall(texts[0])
    return _LAST_LINE.findall(texts[0]) if texts and about.get("truncated") is True else []


def saved_in(db: sqlite3.Connection, conversation: str) -> Iterator[str]:
    for session in family_of(db, conversation):
        for answer in (each for each in messages_of(db, session) if each.type == "assistant"):
            for part in as_objects(answer.data().get("content")):
                yield from saved_by(as_object(part.get("state")))
