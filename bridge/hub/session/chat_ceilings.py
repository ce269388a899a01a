"""How much a session that was started from a chat may do."""

from collections.abc import Callable

from bridge.model.modes import Ceiling, Mode, lowest
from bridge.model.sessions import Session

_UNKNOWN = Ceiling(mode=Mode.READ_ONLY, reason="It belongs to a chat channel that is not running, so it is read-only.")
_UNTRUSTED = Ceiling(mode=Mode.ASK, reason="This turn stems from forwarded or quoted text, so it cannot go above ask.")


class ChatCeilings:
    def __init__(self) -> None:
        self.levels: dict[str, Callable[[], Ceiling]] = {}
        """Each channel's level is asked anew every time, since a level can run out."""

    def over(self, session: Session) -> Ceiling | None:
        if session.channel is None:
            return None
        level = self.levels.get(session.channel)
        return lowest(level() if level else _UNKNOWN, _UNTRUSTED if session.untrusted else None)
