"""The one place that builds a message for a session's queue."""

import secrets
from collections.abc import Sequence

from bridge.model.events import Attachment, Message
from bridge.model.origins import Origin


def new_message(
    origin: Origin,
    text: str,
    *,
    key: str | None = None,
    images: Sequence[Attachment] = (),
    unattended: bool = False,
    untrusted: bool = False,
    from_worker: str | None = None,
    quiet: bool = False,
) -> Message:
    """An agent's message is a worker's result if it names `from_worker`, and otherwise comes from the parent."""
    return Message(
        id=key or secrets.token_hex(8),
        role="user",
        origin=origin,
        text=text,
        images=tuple(images),
        unattended=unattended,
        untrusted=untrusted,
        from_worker=from_worker,
        from_parent=origin == "agent" and from_worker is None,
        quiet=quiet,
    )
