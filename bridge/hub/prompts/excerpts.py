"""What an `@path` brings in: some lines of a file, an image, or a folder's listing. All of it blocks."""

import contextlib
import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass

from bridge.hub.git.differences import printable
from bridge.hub.journal import attachments
from bridge.hub.prompts.mentions import Mention
from bridge.model import textfiles

MAX_CHARACTERS = 100_000
_MAX_READ = 32 << 20
_MAX_LISTED = 1000
_MARGIN = 16_384
"""This much more is read than is shown, so that a key which a cut would go through is still masked."""


class Unreadable(Exception):
    """The message is a sentence about "it"."""


@dataclass(frozen=True, slots=True)
class Excerpt:
    text: str = ""
    image: bytes = b""
    of_folder: bool = False
    more: bool = False
    """The text ends before what was asked for does."""

    def shown(self, masked: str, room: int) -> tuple[str, bool]:
        """Takes its text after masking. Gives what fits, in whole lines if it can, and whether that is all."""
        most = min(room, MAX_CHARACTERS, max(len(masked) - _MARGIN, 0) if self.more else len(masked))
        if most == len(masked):
            return masked, not self.more
        return masked[: masked.rfind("\n", 0, most) + 1 or most], False


def is_short_text(path: str) -> bool:
    try:
        return os.path.getsize(path) <= MAX_CHARACTERS and bool(excerpt_of(Mention(path, ""), path).text)
    except (OSError, Unreadable):
        return False


def excerpt_of(mention: Mention, real: str) -> Excerpt:
    """`real` is the path without links that the gate has judged."""
    try:
        with _opened(real) as descriptor:
            if stat.S_ISDIR(os.fstat(descriptor).st_mode):
                return _listing(descriptor)
            with open(descriptor, "rb", closefd=False) as file:
                data = file.read(_MAX_READ + 1) or b""
    except OSError as error:
        raise Unreadable(f"It cannot be read: {error.strerror}.") from None
    if attachments.kind_of_image(data):
        if len(data) > attachments.MAX_BYTES:
            raise Unreadable(f"It is an image of more than {attachments.MAX_BYTES >> 20} MiB.")
        return Excerpt(image=data)
    head = textfiles.decode(data[:8192], errors="replace")
    if "\0" in head or head.startswith("%PDF-") or head.count("\ufffd") > max(len(head) // 4, 4):
        raise Unreadable("It is not text, so the agent has to open it with a tool.")
    return _lines(textfiles.decode(data, errors="replace").replace("\r\n", "\n"), mention, len(data) > _MAX_READ)


@contextlib.contextmanager
def _opened(real: str) -> Iterator[int]:
    """Follows no link, since a running command could have put one on the way since the gate looked."""
    *folders, name = real.split("/")
    with contextlib.ExitStack() as stack:
        descriptor = None
        for folder in folders:
            flags = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW
            stack.callback(os.close, descriptor := os.open(folder or "/", flags, dir_fd=descriptor))
        kind = os.stat(name or ".", dir_fd=descriptor).st_mode
        if not (stat.S_ISREG(kind) or stat.S_ISDIR(kind)):
            raise Unreadable("It is a device, a pipe or a socket.")
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        stack.callback(os.close, descriptor := os.open(name or ".", flags, dir_fd=descriptor))
        yield descriptor


def _listing(folder: int) -> Excerpt:
    with os.scandir(folder) as entries:
        names = sorted(printable(each.name) + "/" * each.is_dir(follow_symlinks=False) for each in entries)
    rest = [f"(and {len(names) - _MAX_LISTED:,} more)"] if len(names) > _MAX_LISTED else []
    return Excerpt("".join(f"{name}\n" for name in (*names[:_MAX_LISTED], *rest)), of_folder=True)


def _lines(text: str, mention: Mention, goes_on: bool) -> Excerpt:
    start = _after_lines(text, 0, mention.first - 1)
    if start == len(text) and mention.first > 1:
        if goes_on:
            raise Unreadable(f"That line is past its first {_MAX_READ >> 20} MiB.")
        count = text.count("\n") + (text[-1:] not in ("", "\n"))
        raise Unreadable(f"It ends at line {count}.")
    end = len(text) if mention.last is None else _after_lines(text, start, mention.last - mention.first + 1)
    cut = min(end, start + MAX_CHARACTERS + _MARGIN)
    return Excerpt(text[start:cut], more=cut < end or (goes_on and end == len(text)))


def _after_lines(text: str, position: int, count: int) -> int:
    for _ in range(count):
        if not (position := text.find("\n", position) + 1):
            return len(text)
    return position
