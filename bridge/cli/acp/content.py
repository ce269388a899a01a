"""Text and diffs as the content of a tool call. Editors draw text as Markdown."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from acp import schema

ToolContent = schema.ContentToolCallContent | schema.FileEditToolCallContent | schema.TerminalToolCallContent

_HEADER = re.compile(r"--- (?:a/(.+)|/dev/null)\n\+\+\+ (?:b/(.+)|/dev/null)")
_COUNTED = re.compile(r"@@ -\d+,(\d+) \+(\d+),(\d+) @@")
_UNSEEN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff]")


def text_block(text: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(text=text)


def markdown(text: str) -> ToolContent:
    return schema.ContentToolCallContent(content=text_block(text))


def fenced(text: str, language: str = "") -> str:
    """Nothing in the text can close the fence, and so pass for bridge's own words or load an image."""
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    body = text.removesuffix("\n")
    return f"{fence}{language}\n{body}\n{fence}"


def literal(text: str) -> str:
    """For a sentence that quotes paths or an agent's words."""
    return re.sub(r"[\\`*\[\]<>&~#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", visible(text))


def visible(text: str) -> str:
    """Spells out the characters with which a command could be made to look like another."""
    return _UNSEEN.sub(lambda found: ascii(found[0])[1:-1], text)


@dataclass(slots=True)
class _Hunk:
    line: int | None = None
    old: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)


@dataclass(slots=True)
class _FileDiff:
    before: str | None
    after: str | None
    hunks: list[_Hunk] = field(default_factory=list)


def diff_content(diff: str, cwd: str, paths: Sequence[str]) -> tuple[list[ToolContent], list[schema.ToolCallLocation]]:
    """One entry a hunk. The files are not read: the hub's diff has their keys masked, and is what was approved."""
    files = _parsed(diff)
    if not files or len(files) > max(len(paths), 1):
        return [markdown(fenced(diff, "diff"))], [schema.ToolCallLocation(path=path) for path in paths]
    content: list[ToolContent] = []
    locations = []
    for file in files:
        before, after = (name and _located(name, cwd, paths) for name in (file.before, file.after))
        path = str(after or before)
        if before and before != after:
            content.append(markdown(literal(f"Moves {before} to {after}." if after else f"Deletes {before}.")))
        for hunk in file.hunks or [_Hunk()]:
            old = "".join(hunk.old) if before else None
            content.append(schema.FileEditToolCallContent(path=path, old_text=old, new_text="".join(hunk.new)))
            locations.append(schema.ToolCallLocation(path=path, line=hunk.line))
    return content, locations


def _located(name: str, cwd: str, paths: Sequence[str]) -> str:
    """A diff's header drops the workspace from a path inside it, and the first slash from any other."""
    readings = [os.path.normpath(os.path.join(top, name)) for top in (cwd, "/")]
    return next((each for each in map(os.path.realpath, readings) if each in paths), readings[0])


def _parsed(diff: str) -> list[_FileDiff] | None:
    """None if a line is not understood, as in a diff that was shortened. A host's own patch has no line counts."""
    files: list[_FileDiff] = []
    lines, index, owed, mark = diff.removesuffix("\n").split("\n"), 0, 0, " "
    while index < len(lines):
        line = lines[index]
        index += 1
        if owed <= 0 and index < len(lines) and (header := _HEADER.fullmatch(f"{line}\n{lines[index]}")):
            files.append(_FileDiff(header[1], header[2]))
            index += 1
            continue
        if not files:
            return None
        hunks = files[-1].hunks
        if line.startswith("@@"):
            counted = _COUNTED.match(line)
            owed = int(counted[1]) + int(counted[3]) if counted else 0
            hunks.append(_Hunk(int(counted[2]) or None if counted else None))
            continue
        hunks += [] if hunks else [_Hunk()]
        sides = {"-": [hunks[-1].old], "+": [hunks[-1].new], " ": [hunks[-1].old, hunks[-1].new]}
        if line == "\\ No newline at end of file":
            for side in filter(None, sides[mark]):
                side[-1] = side[-1].removesuffix("\n")
            continue
        if (mark := line[:1] or " ") not in sides:
            return None
        for side in sides[mark]:
            side.append(f"{line[1:]}\n")
            owed -= 1
    return files
