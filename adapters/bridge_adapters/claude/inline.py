"""What Claude Code would bring into a skill's text as it loads it."""

import os
import re

INLINE_COMMAND = re.compile(r"(?<!\S)!`[^`]+`|```!")

_MENTION = re.compile(r'(?<![!-~])@(?:"([^"]+)"|([^\s#]+))')
_ENDING = re.compile(r"[^A-Za-z0-9_]+$")


def attaches(text: str, folders: list[str]) -> bool:
    """In `@$1`, an argument names the file."""
    written = (quoted.partition("#")[0] or plain for quoted, plain in _MENTION.findall(text))
    names = {each for name in written for each in (name, _ENDING.sub("", name))}
    return any(
        "$" in name or name.startswith("~/") or os.path.exists(os.path.join(folder, name))
        for name in names
        if name.strip("./")
        for folder in folders
    )
