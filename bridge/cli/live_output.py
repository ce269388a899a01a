"""Showing what running commands write: in place above a prompt, or line by line where there is no prompt."""

import shutil
from dataclasses import dataclass

from bridge.cli.client import Json
from bridge.cli.terminal import Terminal, harmless, one_line

_KEPT = 1 << 13
_ROWS = 8
_MAX_COMMANDS = 3
_MAX_LINES_AT_ONCE = 20
_MAX_LINE = 400


def as_drawn(line: str) -> str:
    """A progress bar draws its line again after each carriage return."""
    return line.rstrip("\r").rpartition("\r")[2]


@dataclass(slots=True)
class _Tail:
    text: str = ""
    length: int = 0

    def add(self, piece: Json) -> bool:
        """Returns whether output was left out before this piece."""
        if gap := piece["offset"] > self.length:
            self.text = ""
        self.text += piece["text"][max(self.length - piece["offset"], 0) :]
        self.length = max(self.length, piece["offset"] + len(piece["text"]))
        return bool(gap)


class OutputPane:
    """The last lines of each running command. They are part of the prompt, so a flood buries nothing."""

    def __init__(self) -> None:
        self._titles: dict[str, str] = {}
        self._tails: dict[str, _Tail] = {}

    def note(self, event: Json) -> None:
        match event:
            case {"type": "decision", "command": str(command), "within": None}:
                self._titles[event["call"]] = one_line(command)
            case {"type": "tool.output", "ended": True}:
                self._tails.pop(event["call"], None)
            case {"type": "tool.output"}:
                tail = self._tails.setdefault(event["call"], _Tail())
                tail.add(event)
                tail.text = tail.text[-_KEPT:]

    def lines(self) -> list[tuple[str, str]]:
        """Each with its style, for prompt_toolkit. The newest commands share the rows."""
        shown = list(self._tails.items())[-_MAX_COMMANDS:]
        rows = max(min(_ROWS, shutil.get_terminal_size().lines // 3) // max(len(shown), 1), 1)
        lines = []
        for call, tail in shown:
            lines.append(("ansicyan", f"  ┌ {harmless(self._titles.get(call, ''))}\n"))
            for line in tail.text.rstrip().split("\n")[-rows:]:
                lines.append(("ansibrightblack", f"  │ {harmless(as_drawn(line)[:_MAX_LINE]).expandtabs()}\n"))
        return lines


class OutputPrinter:
    """Prints lines as they come. On a terminal the unfinished one is shown too, until something else is written."""

    def __init__(self, terminal: Terminal) -> None:
        self._terminal = terminal
        self._tails: dict[str, _Tail] = {}

    def skip(self, piece: Json) -> None:
        if piece["ended"]:
            self._tails.pop(piece["call"], None)

    def show(self, piece: Json, indent: str) -> None:
        tail = self._tails.setdefault(piece["call"], _Tail())
        gap = tail.add(piece)
        *whole, unfinished = tail.text.split("\n")
        tail.text = unfinished[-_KEPT:]
        if piece["ended"]:
            whole += [unfinished] if unfinished else []
            del self._tails[piece["call"]]
        if gap or len(whole) > _MAX_LINES_AT_ONCE:
            self._terminal.line(f"{indent}…", dim=True)
        for line in whole[-_MAX_LINES_AT_ONCE:]:
            self._terminal.line(indent + as_drawn(line)[:_MAX_LINE], dim=True)
        self._terminal.show_for_now("" if piece["ended"] or not unfinished else indent + as_drawn(unfinished))
