"""Writing untrusted text to a terminal."""

import contextlib
import json
import os
import re
import shutil
from collections.abc import Iterator
from typing import Any, TextIO

import click

# Escape sequences and direction marks could redraw or reorder a card, and so hide what it asks for.
# Tag characters spell text that a model reads and a terminal does not show.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u200e\u200f\u202a-\u202e\u2066-\u2069\U000e0000-\U000e007f]")
_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def harmless(text: str) -> str:
    return _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), text.replace("\r\n", "\n"))


def harmless_json(encoded: bytes) -> bytes:
    """The same JSON, with escapes for what a terminal would obey. An encoder escapes only the first 32 characters."""
    if encoded.isascii():
        return encoded
    return _UNSAFE.sub(lambda found: json.dumps(found[0])[1:-1], encoded.decode()).encode()


def one_line(text: str, most: int = 120) -> str:
    line = " ".join(text.split())
    return line if len(line) <= most else f"{line[: most - 1]}…"


class Terminal:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self.is_terminal = stream.isatty()
        self._colour = self.is_terminal and not os.environ.get("NO_COLOR")
        self._mid_line = False
        self._shows_for_now = False
        self._held: list[str] | None = None

    def write(self, text: str, **style: Any) -> None:
        if text:
            text = harmless(text)
            self.show_for_now("")
            self._put(click.style(text, **style) if style and self._colour else text)
            self._mid_line = not text.endswith("\n")

    def _put(self, text: str) -> None:
        if self._held is None:
            self._stream.write(text)
            self._stream.flush()
        else:
            self._held.append(text)

    def show_for_now(self, text: str) -> None:
        """Shows one line, which the next write replaces. A pipe could not take it back, and so does not get it."""
        if self._shows_for_now:
            self._shows_for_now = False
            self._put("\r\x1b[K")
        if text and self.is_terminal and os.environ.get("TERM") != "dumb" and not (self._mid_line or self.is_held):
            from rich.cells import set_cell_size

            self._shows_for_now = True
            self._put(set_cell_size(harmless(text).expandtabs(), shutil.get_terminal_size().columns - 1).rstrip())

    @property
    def is_held(self) -> bool:
        return self._held is not None

    @contextlib.contextmanager
    def held(self) -> Iterator["Terminal"]:
        """Keeps back what is written meanwhile, and gives a terminal that has the screen to itself."""
        self.end_line()
        self._held = held = list[str]()
        try:
            yield Terminal(self._stream)
        finally:
            self._held = None
            self._put("".join(held))

    def end_line(self) -> None:
        self.show_for_now("")
        if self._mid_line:
            self.write("\n")

    def line(self, text: str = "", **style: Any) -> None:
        self.end_line()
        self.write(text, **style)
        self.write("\n")

    def diff(self, diff: str, indent: str = "  ", most: int | None = None) -> None:
        lines = diff.rstrip("\n").split("\n")
        for line in lines[:most]:
            self.line(indent + line, fg=_DIFF_COLOURS.get(line[:1]))
        if most and len(lines) > most:
            self.line(f"{indent}… {len(lines) - most} more lines", dim=True)
