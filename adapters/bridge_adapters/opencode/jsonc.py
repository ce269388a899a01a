"""OpenCode's config format: JSON with comments and trailing commas."""

import json
import re
from collections.abc import Mapping
from typing import Any

FROM_FILE = "\ue000"
"""Stands where OpenCode would put the contents of a file."""

# What is never closed matches to the end and is kept, or else each later opening would search the rest again.
_STRING = r'"(?:[^"\\]|\\.)*"?'
_COMMENT = re.compile(rf"({_STRING}|/\*(?!.*?\*/).*)|//[^\r\n]*|/\*.*?\*/", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*[\]}}])", re.DOTALL)


def substituted(source: str, env: Mapping[str, str]) -> str:
    """OpenCode replaces `{env:NAME}` and `{file:PATH}` in the text before it parses it, so they can spell keys."""
    source = re.sub(r"\{env:([^}]+)(\})?", lambda found: env.get(found[1], "") if found[2] else found[0], source)

    def file(found: re.Match[str]) -> str:
        line = source[source.rfind("\n", 0, found.start()) + 1 : found.start()]
        return found[0] if not found[1] or line.lstrip().startswith("//") else FROM_FILE

    return re.sub(r"\{file:[^}]+(\})?", file, source)


def loads(source: str) -> dict[str, Any]:
    """Raises ValueError unless it is an object that OpenCode is sure to read the same way."""
    bare = _TRAILING_COMMA.sub(lambda found: found[1] or "", _COMMENT.sub(_uncommented, source))
    try:
        value = json.loads(bare if bare.strip() else "{}", object_pairs_hook=_object)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if not isinstance(value, dict):
        raise ValueError("it is not an object")
    return value


def _uncommented(found: re.Match[str]) -> str:
    if found[1]:
        return found[1]
    if re.search("[\u2028\u2029]" if found[0].startswith("//") else FROM_FILE, found[0]):
        raise ValueError("a comment may end early")
    return re.sub(r"[^\n]", " ", found[0])  # An error then names the right line and column.


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if any(key == "__proto__" or FROM_FILE in key for key, _ in pairs):
        raise ValueError("a key hides what it sets")
    return dict(pairs)
