"""Following one message until all the work that it led to is over. Nothing here does I/O."""

from bridge.cli.client import Json
from bridge.cli.refusals import Refusals
from bridge.model.errors import NotFound

_CARD_EVENTS = ("card.opened", "card.changed", "card.closed")


class TaskFollower:
    """Its work is the message's turn, the turns with which that goes on after a pause, and the subagents and workers
    that outlast those, along with their results' turns. Other messages may have turns before and between them.
    """

    def __init__(self, session: Json, workers: set[str], message: str) -> None:
        self.session: str = session["id"]
        """After a move, it is the one that carries the work on."""
        self.own = {self.session}
        self.begun = False
        self.is_ours = False
        """The present or last turn is a part of the work."""
        self.ended: Json | None = None
        self.answer = ""
        self.files: dict[str, None] = {}
        self.changed_files = False
        self.refusals = Refusals()
        self._workers = workers
        self._awaited = {message}
        """Queued messages, and workers whose results are yet to come."""
        self._subagents = 0
        self._owes_result = session["worker"] is not None

    @property
    def is_over(self) -> bool:
        if self.ended is None or (self._owes_result and self.begun):
            return False
        return self.ended["status"] != "completed" or not (self._awaited or self._subagents)

    def concerns(self, event: Json) -> bool:
        return event["session"] == self.session or event["session"] in self._workers

    def note(self, event: Json) -> bool:
        """Returns whether the event is for printing. Of the workers' events, only the cards are."""
        if event["type"] == "session.created":
            if event["parent"] in self.own or event["parent"] in self._workers:
                self._workers.add(event["session"])
            elif self.session in event["earlier"]:
                self.session = event["session"]
                self.own.add(self.session)
        if not self.concerns(event):
            return False
        if event["session"] == self.session:
            self._note_own(event)
        if self.begun and (self.is_ours or event["session"] != self.session):
            self.refusals.note(event)
        return event["session"] == self.session or event["type"] in _CARD_EVENTS

    def _note_own(self, event: Json) -> None:
        match event:
            case {"type": "session.deleted"}:
                raise NotFound(f"Session {self.session} was deleted.")
            case {"type": "turn.started", "message": None}:
                self._take(self.begun)
            case {"type": "turn.started", "message": message}:
                self._take(message in self._awaited)
                self._awaited.discard(message)
            case {"type": "message.steered", "message": message} if message in self._awaited:
                self._take(True)
                self._awaited.discard(message)
            case {"type": "message.quieted" | "message.dropped", "message": message} if message in self._awaited:
                self._awaited.discard(message)
                if event["type"] == "message.dropped":
                    self.ended = {"status": "stopped", "cause": "The message was taken back."}
            case {"type": "message", "from_worker": str(worker)} if worker in self._awaited:
                self._awaited = self._awaited - {worker} | (set() if event["quiet"] else {event["id"]})
            case {"type": "dispatched", "replaces": str(worker)}:
                if worker in self._awaited:
                    self._awaited = self._awaited - {worker} | {event["worker"]}
            case {"type": "background"} if self.begun:
                self._subagents = event["agents"]
            case {"type": "worker.changed"}:
                self._owes_result = event["worker"]["state"] != "finished"
            case _ if self.is_ours:
                self._note_in_turn(event)

    def _take(self, is_ours: bool) -> None:
        self.is_ours = is_ours
        if is_ours:
            self.begun, self.ended = True, None

    def _note_in_turn(self, event: Json) -> None:
        match event:
            case {"type": "message", "resumes": True, "imported": False}:
                self._awaited.add(event["id"])
            case {"type": "message", "role": "assistant", "agent": None, "imported": False}:
                self.answer = event["text"]
            case {"type": "dispatched"}:
                self._awaited.add(event["worker"])
            case {"type": "turn.changes"}:
                self.changed_files = True
                self.files |= dict.fromkeys(each["path"] for each in event["files"])
            case {"type": "turn.ended"} if not event.get("paused"):
                self.ended = event
