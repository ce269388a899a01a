"""The one way in which a session changes: an event is stored, folded into the state, and only then published."""

import time

from bridge.hub.feed import Feed
from bridge.model.events import Event
from bridge.model.sessions import Session
from bridge.store.log import EventLog


class Journal:
    def __init__(self, state: Session, log: EventLog, feed: Feed) -> None:
        self.state = state
        self.log = log
        self.feed = feed

    def record(self, event: Event) -> None:
        stamped = event.model_copy(update={"session": self.state.id, "time": time.time()})
        stored, self.state = self.log.append(self.state, stamped)
        self.feed.publish(self.state.id, stored)
