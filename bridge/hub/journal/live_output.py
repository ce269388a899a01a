"""Streaming what running commands write. It is stored only as the result of a call that was cut off.

A command costs the stream at most one piece of `MAX_PIECE` characters every `_PAUSE_SECONDS`, however much it writes.
"""

import asyncio
import codecs
import re
import time
from collections.abc import Iterator

from bridge.hub.journal.journal import Journal
from bridge.model.events import ToolOutput

MAX_PIECE = 1 << 13
_PAUSE_SECONDS = 0.1
LEAD_IN = 1 << 14
"""A cut can go through a key's value, so this many bytes after one are shown to the mask and to nobody else."""
_MAX_WAITING = LEAD_IN + 4 * MAX_PIECE
_ESCAPE = r"\x1b(?:\[[0-?]{0,64}[ -/]{0,4}[@-~]|\][^\x07\x1b\n]{0,2048}(?:\x07|\x1b\\)|[ -/]{0,4}[0-~])"
UNPRINTABLE = re.compile(_ESCAPE + r"|[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_UNFINISHED_ESCAPE = re.compile(r"\x1b(?:\[[0-?]{0,64}[ -/]{0,4}|\][^\x07\x1b\n]{0,2048}\x1b?|[ -/]{0,4})\Z")


class LiveOutput:
    """One command's. It takes what the model gets, and hides from it what the log would hide, as after a release."""

    def __init__(self, journal: Journal, call: str, agent: str | None, running: set["LiveOutput"]) -> None:
        self._journal = journal
        self._blank = ToolOutput(session=journal.state.id, call=call, agent=agent, text="")
        self._running = running
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._waiting = b""
        self._dropped = 0
        self._unfinished_escape = ""
        self._held = ""
        self._tail = ""
        self._length = 0
        self._due: asyncio.TimerHandle | None = None

    def write(self, data: bytes) -> None:
        if data:
            self._dropped += max(len(self._waiting) + len(data) - _MAX_WAITING, 0)
            self._waiting = (self._waiting + data[-_MAX_WAITING:])[-_MAX_WAITING:]
            self._due = self._due or asyncio.get_running_loop().call_later(_PAUSE_SECONDS, self._publish)

    def close(self) -> None:
        """A command that ends before its first piece is due sends none, since its result is about to follow."""
        if self._due:
            self._due.cancel()
        if self in self._running:
            self._publish(ended=True)
            self._running.remove(self)

    def tail(self) -> ToolOutput:
        return self._piece(self._tail)

    def _publish(self, ended: bool = False) -> None:
        data, self._waiting, self._due = self._waiting, b"", None
        skipped, self._dropped = self._dropped, 0
        if skipped:
            self._decoder.reset()
            self._unfinished_escape = self._held = ""
            skipped += len(self._readable(data[:LEAD_IN]))
            data = data[LEAD_IN:]
        text = self._readable(data)
        if ended:
            text += self._journal.masked(self._piece(self._held)).text
        self._length += skipped + len(text)
        self._tail = (text if skipped else self._tail + text)[-MAX_PIECE:]
        if text or ended:
            self._running.add(self)
            self._journal.feed.publish_live(self._piece(text[-MAX_PIECE:], ended))

    def _readable(self, data: bytes) -> str:
        """The mask comes last, since taking an escape sequence out can join the halves of a value."""
        text = self._unfinished_escape + self._decoder.decode(data)
        cut = found.start() if (found := _UNFINISHED_ESCAPE.search(text)) else len(text)
        text, self._unfinished_escape = UNPRINTABLE.sub("", text[:cut]), text[cut:]
        if mask := self._journal.mask:
            text, self._held = mask.piece(self._held + text)
        return text

    def _piece(self, text: str, ended: bool = False) -> ToolOutput:
        details = {"time": time.time(), "offset": self._length - len(text), "text": text, "ended": ended}
        return self._blank.model_copy(update=details)


class LiveOutputs:
    """Those of one session."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._running: set[LiveOutput] = set()
        self._unfinished: dict[str, LiveOutput] = {}

    def open(self, call: str, agent: str | None) -> LiveOutput:
        self._unfinished[call] = LiveOutput(self._journal, call, agent, self._running)
        return self._unfinished[call]

    def finish(self, call: str) -> str:
        """Returns the end of what was shown of the call."""
        output = self._unfinished.pop(call, None)
        return output.tail().text if output else ""

    def tails(self) -> Iterator[ToolOutput]:
        """For a client that joins late, or has fallen behind."""
        return (output.tail() for output in self._running)
