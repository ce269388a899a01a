"""The end of a command's output, kept in memory for as long as the command may be running."""

from bridge.hub.journal.journal import Journal
from bridge.hub.journal.live_output import LEAD_IN, UNPRINTABLE
from bridge.model.events import ToolOutput

KEPT_BYTES = LEAD_IN + (1 << 16)


class KeptOutput:
    def __init__(self, data: bytes = b"", dropped: int = 0) -> None:
        self._data = data
        self.dropped = dropped

    def write(self, data: bytes) -> None:
        self.dropped += max(len(self._data) + len(data) - KEPT_BYTES, 0)
        self._data = (self._data + data[-KEPT_BYTES:])[-KEPT_BYTES:]

    def text(self, journal: Journal) -> str:
        """Masked as it is read, so a key that became known only later is hidden too."""

        def readable(data: bytes) -> str:
            plain = UNPRINTABLE.sub("", data.decode(errors="replace"))
            return journal.masked(ToolOutput(call="", text=plain)).text

        whole = readable(self._data)
        return whole[len(readable(self._data[:LEAD_IN])) :] if self.dropped else whole
