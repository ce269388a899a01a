"""Where a session's talk with a peer stands. The ids stay with the hub, so no agent can reach another's task."""

import contextlib
import hashlib

from pydantic import ValidationError

from bridge.hub.journal.history import history
from bridge.hub.journal.journal import Journal
from bridge.hub.settings.data_folder import DataFolder
from bridge.hub.settings.ledgers import add_to_ledger, read_ledger
from bridge.model.records import Record

_LEDGER = "peers"


class PeerThread(Record):
    seq: int = 0
    session: str = ""
    peer: tuple[str, str, str | None] = ("", "", None)
    """Its name, its address, and the subagent that talks to it."""
    context: str = ""
    waiting: tuple[str, ...] = ()
    """The tasks that need input."""


def label_of(task: str) -> str:
    """What the model calls a task. The peer chose the id itself, so it could be a sentence."""
    return hashlib.sha256(task.encode()).hexdigest()[:6]


class PeerThreads:
    def __init__(self, journal: Journal, data: DataFolder, peer: tuple[str, str, str | None]) -> None:
        self._journal = journal
        self._data = data
        self._peer = peer

    def load(self) -> PeerThread:
        """A move carries a thread on. A fork does not, nor a rewind past it, since the peer would remember too much."""
        state, thread = self._journal.state, PeerThread()
        family = (*state.earlier, state.id)
        for line in (line for each in family for line in read_ledger(self._data, each, _LEDGER)):
            with contextlib.suppress(ValidationError):
                if (found := PeerThread.model_validate_json(line)).peer == self._peer and found.session in family:
                    thread = found
        rewinds = (event for each in family for event in history(self._journal.log, each, ("rewound",)))
        taken_back = any((since := getattr(e, "since", None)) and since <= thread.seq < (e.seq or 0) for e in rewinds)
        return PeerThread() if taken_back else thread

    def save(self, context: str, waiting: tuple[str, ...]) -> None:
        session, seq = self._journal.state.id, self._journal.log.last_seq()
        thread = PeerThread(seq=seq, session=session, peer=self._peer, context=context, waiting=waiting)
        add_to_ledger(self._data, session, _LEDGER, [thread.model_dump_json()])
