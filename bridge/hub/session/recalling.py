"""The memories that go with a message. Until one has been stored, none of their code is loaded."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bridge.hub.context import Context
from bridge.hub.journal.journal import Journal
from bridge.hub.keys.session_keys import SessionKeys
from bridge.model import events
from bridge.model.errors import StorageError
from bridge.model.memories import Memory

if TYPE_CHECKING:
    from bridge.hub.memory.session_memory import SessionMemory


@dataclass(frozen=True, slots=True)
class Recalled:
    note: str
    event: events.MemoriesRecalled
    """To be recorded when the host gets `note`."""


class Recalls:
    def __init__(self, context: Context, journal: Journal, keys: SessionKeys) -> None:
        self._context = context
        self._journal = journal
        self._keys = keys
        self._has_warned = False

    @property
    def memory(self) -> "SessionMemory":
        from bridge.hub.memory.session_memory import SessionMemory

        return SessionMemory(self._context, self._journal, self._keys)

    async def relevant_to(self, message: events.Message) -> Sequence[Memory]:
        """For what a person says, and a worker's task. A memory that cannot be read costs no turn."""
        is_a_request = not (message.from_worker or message.resumes or message.untrusted) and message.compact is None
        if not (is_a_request and self._context.data.memories.exists()):
            return ()
        try:
            return await self.memory.recall(message.text, unasked=True)
        except StorageError as error:
            if not self._has_warned:
                self._journal.record(events.Notice(level="warning", text=f"Nothing was recalled. {error}"))
            self._has_warned = True
            return ()

    def choose(self, message: events.Message, relevant: Sequence[Memory]) -> Recalled | None:
        """Call once the host is open, since opening can begin a new conversation."""
        if not relevant:
            return None
        from bridge.hub.memory import notes

        chosen = notes.unheard(self._journal.log, self._journal.state.id, relevant)[: notes.MAX_WITH_A_PROMPT]
        event = events.MemoriesRecalled(message=message.id, memories=tuple(chosen))
        return Recalled(notes.as_notes(chosen, notes.PROMPT_BYTES), event) if chosen else None
