"""Going on with the work that an earlier hub left unfinished: by itself, or when a person chooses Continue."""

import logging

from bridge.hub.lifecycle.sending import Messenger
from bridge.hub.session import cuts
from bridge.hub.session.pruned import restore_worktree
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.workers.crew import Crew
from bridge.model.errors import BridgeError, Conflict, StorageError
from bridge.model.requests import Accepted
from bridge.model.sessions import Session

log = logging.getLogger(__name__)


class Restarts:
    def __init__(self, registry: SessionRegistry, crew: Crew, messenger: Messenger) -> None:
        self._registry = registry
        self._crew = crew
        self._messenger = messenger
        self._left: list[str] | None = None if registry.run.lasting else []
        """The sessions that are still to be taken up. It is None until they have been looked for."""

    def take_up(self) -> None:
        """Call it at the start and again from time to time, since another process may have a session for a while."""
        if self._left is None:
            self._left = [each.id for each in self._registry.log.unfinished()]
        left, self._left = self._left, []
        # The workers that had a place get it back before those that waited for one.
        states = sorted(filter(None, map(self._registry.find, left)), key=_waited_for_a_place)
        for state in states:
            try:
                if self._is_due(state):
                    self._crew.take_up(self._registry.drive(state.id))
            except (Conflict, StorageError):
                self._left.append(state.id)
            except Exception as error:  # One session, whose host's adapter may be gone, must not stop the start.
                log.warning(
                    "Could not resume session %s: %s", state.id, error, exc_info=not isinstance(error, BridgeError)
                )

    def _is_due(self, session: Session) -> bool:
        if session.pause or (session.worker and session.worker.state != "finished"):
            return True
        first = next((each for each in session.queue if not each.quiet), None)
        if first is None or session.channel or session.cut or session.worker:
            return False
        if first.resumes:
            return True
        if first.from_worker:  # The hub ended between a result and the turn that it starts.
            return session.status == "idle"
        return session.schedule is not None  # Its schedule would wait for ever for a message that nothing starts.

    async def carry_on(self, session: str) -> Accepted:
        """Continue: the cut turn goes on, ahead of the messages that were queued behind it."""
        live = self._registry.drive(session)
        _check_is_cut(live.state)
        await live.gate.keys.ready()
        await restore_worktree(self._registry, session)
        if live.state.worker:
            await self._crew.reopen(live)
        _check_is_cut(live.state)  # Of two clicks, only one may count.
        self._registry.check_can_go_on(live.state)
        message = cuts.message_to_go_on(live.journal)
        attended = {"origin": message.origin or "person", "unattended": False}
        return self._messenger.carry_on(live, message.model_copy(update=attended))


def _waited_for_a_place(session: Session) -> bool:
    return session.worker is not None and session.worker.state == "queued"


def _check_is_cut(session: Session) -> None:
    if session.cut is None or session.is_busy:
        raise Conflict(f"Session {session.id} has no cut turn to continue. Send it a message instead.")
