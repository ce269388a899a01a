"""A message on its way to a session, and how the folders below `lifecycle/` hand one to the `Messenger`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bridge.model.messages import AttachedFile, FileUpload
from bridge.model.origins import Origin
from bridge.model.requests import Accepted, Upload

if TYPE_CHECKING:
    from bridge.hub.session.session import LiveSession


@dataclass(frozen=True, slots=True)
class Outgoing:
    origin: Origin
    text: str
    images: Sequence[Upload | bytes] = ()
    files: Sequence[FileUpload | AttachedFile] = ()
    """An `AttachedFile` is one that the session already has."""
    expand: bool | None = None
    """If left out, it is as `may_raise_mode`."""
    prompt: str | None = None
    """What the model gets in place of `text`, for a built-in command."""
    compact: str | None = None
    """Its turn compacts the conversation, with this focus."""
    review: bool = False
    key: str | None = None
    """It becomes the message's id, and sending the same key again adds nothing."""
    steer: bool = False
    unattended: bool = False
    fail_at_limit: bool = False
    untrusted: bool = False
    composed: bool = False
    """It is sent in the person's name, but holds an agent's text. The reviewer does not see it."""
    may_raise_mode: bool = False
    plan_first: bool = False
    """A session that can write enters plan mode before it gets the message."""
    sender: LiveSession | None = None
    """This session's agent wrote it. If that is stopped meanwhile, nothing is sent."""
    from_worker: str | None = None
    """It is this worker's result. An agent's message without it comes from the parent."""
    quiet: bool = False

    @property
    def expands(self) -> bool:
        """Only what the session's own person typed may name a command or a file."""
        wanted = self.may_raise_mode if self.expand is None else self.expand
        return wanted and self.origin == "person" and not self.untrusted

    @property
    def has_attachments(self) -> bool:
        return bool(self.images or self.files)


Post = Callable[[str, Outgoing], Accepted]
"""This is `Messenger.post`."""
