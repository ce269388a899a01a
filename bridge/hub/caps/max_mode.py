"""`max_mode` for a session that was stored under another value of it, and that nothing has driven since."""

from collections.abc import Callable

from bridge.hub.settings.config import MAX_MODE_REASON
from bridge.model.modes import Ceiling, Mode, capped
from bridge.model.sessions import Session


def as_it_would_run(session: Session, max_mode: Mode, ceiling_of: Callable[[Session], Ceiling | None]) -> Session:
    """Only for showing it. The change is stored once it is driven, so a new value does not touch every old session."""
    was_folded = (session.capped or "").startswith(MAX_MODE_REASON) and session.mode is not max_mode
    if not was_folded and max(session.mode.rank, session.return_mode.rank) <= max_mode.rank:
        return session
    requested, ceiling = session.requested_mode, ceiling_of(session)
    mode, why = capped(requested, ceiling)
    return_mode, _ = capped(session.return_mode if requested is Mode.PLAN else requested, ceiling)
    return session.model_copy(update={"mode": mode, "capped": why, "return_mode": return_mode})
