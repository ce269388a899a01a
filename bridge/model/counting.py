"""Which of a session's events still count. The log only grows, so a rewind is an event that passes over others."""

from collections.abc import Iterable, Iterator

from bridge.model.events import Event, Message, MessageSteered, Rewound, TurnStarted


def still_counting(past: Iterable[Event]) -> list[Event]:
    """Takes one session's events, oldest first, which must include its `rewound` ones.

    A rewind that is passed over has no effect itself, which is how one is undone. To see the session as it was at an
    earlier moment, pass only the events before it. This is for the conversation: settings, usage and the audit of
    decisions are never taken back.
    """
    kept: list[Event] = []
    queued: set[int] = set()
    since: int | None = None
    for event in reversed(list(past)):
        seq = event.seq or 0
        if (since is not None and seq >= since) or seq in queued:
            continue
        kept.append(event)
        if isinstance(event, Rewound) and event.since is not None:
            since = event.since
            queued.update(event.queued)
    return kept[::-1]


def heard_messages(past: Iterable[Event]) -> Iterator[tuple[Message, int]]:
    """The user messages that reached the agent, in that order, each with the `seq` at which it did."""
    waiting: dict[str | None, Message] = {}
    for event in past:
        match event:
            case Message(role="user", imported=True):
                yield event, event.seq or 0
            case Message(role="user", agent=None):
                waiting[event.id] = event
            case TurnStarted() | MessageSteered() if message := waiting.pop(event.message, None):
                yield message, event.seq or 0


def typed_messages(past: Iterable[Event]) -> list[tuple[Message, int]]:
    """Those of `heard_messages` that are neither a worker's result nor the hub's word to carry a cut turn on."""
    return [(message, seq) for message, seq in heard_messages(past) if not (message.from_worker or message.resumes)]
