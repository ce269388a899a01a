"""The record of what the supervisor refused, which the launcher reads when the command has ended."""

from bridge.sandbox.launcher.witness import Witness

UNSEEN, SIGNAL, DATAGRAM, LISTENING, PANELS = "unseen", "signal", "datagram", "listening", "panels"


class RefusalRecord(Witness):
    """No mount or namespace refuses anything here, so it is told of each refusal and has nothing to work out."""

    def __init__(self) -> None:
        super().__init__([], [])

    def note(self, kind: str, what: str) -> None:
        if not what.startswith("/proc/"):  # A list of processes tries them all.
            self._note(kind, what)
