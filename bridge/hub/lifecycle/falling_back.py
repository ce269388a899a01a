"""Moving a session that is paused at a usage limit to the next host of `fallback_hosts`."""

from bridge.hub.lifecycle.moving import move_session
from bridge.hub.lifecycle.sending import Messenger
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.session.session import LiveSession
from bridge.hub.workers import relief
from bridge.hub.workers.crew import Crew
from bridge.model import events
from bridge.model.errors import BridgeError, Conflict
from bridge.model.pauses import Pause
from bridge.model.requests import Move
from bridge.model.sessions import Session

_STAY_SECONDS = 3600
"""A session with no answer yet stays so long before it goes back, or two refusing hosts would pass it to and fro."""


async def fall_back(
    registry: SessionRegistry, crew: Crew, messenger: Messenger, live: LiveSession, pause: Pause
) -> None:
    """While the pause lasts, it tries each host as soon as that is free."""
    clock, untried = registry.context.clock, _next_hosts(registry, live.state)
    while untried and live.state.pause == pause:
        due = {name: _free_at(registry, live.state, name) for name in untried}
        if (name := next((name for name in untried if due[name] <= clock.now()), None)) is None:
            if min(due.values()) >= (pause.until or 0):
                return
            await clock.sleep_until(min(due.values()))
            continue
        untried.remove(name)
        try:
            await _move(registry, crew, messenger, live, pause, name)
        except BridgeError as error:
            if live.state.pause == pause:
                text = f"The session could not move to {registry.hosts.named(name).title}. {error}"
                live.journal.record(events.Notice(level="warning", text=text))


async def _move(
    registry: SessionRegistry, crew: Crew, messenger: Messenger, live: LiveSession, pause: Pause, name: str
) -> None:
    hosts = registry.hosts
    if not (status := await hosts.status(hosts.named(name))).ready:
        raise Conflict(status.remedy)
    move = Move(host=name, model=relief.model_on(registry, live.state, name) if live.state.worker else None)
    moved = await registry.run_to_end(move_session(registry, crew, messenger, live.state.id, move, pause))
    text = f"{hosts.named(live.state.host).title} is at its usage limit, so the session goes on with {status.title}."
    registry.drive(moved.id).journal.record(events.Notice(text=text))


def _next_hosts(registry: SessionRegistry, session: Session) -> list[str]:
    """The list goes round, from the session's own host."""
    listed = list(dict.fromkeys(registry.context.config.fallback_hosts))
    start = listed.index(session.host) if session.host in listed else 0
    return [name for name in (*listed[start:], *listed[:start]) if name != session.host]


def _free_at(registry: SessionRegistry, session: Session, host: str) -> float:
    limit = registry.hosts.limits.binding(host, None)
    came_from = host in session.earlier_hosts and not session.usage.output_tokens
    return max(limit.until if limit else 0, session.created_at + _STAY_SECONDS if came_from else 0)
