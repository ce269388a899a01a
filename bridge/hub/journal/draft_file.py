"""The text of messages that are still being written, on the disk, so that a crash does not take it along.

Each line is a delta. The file is written a few times a second, and goes once its messages are in the log.
"""

import contextlib
import os
from pathlib import Path

from pydantic import ValidationError

from bridge.model.events import Delta, ReasoningDelta, TextDelta


class DraftFile:
    def __init__(self, path: Path) -> None:
        self._path = path

    def add(self, piece: Delta) -> bool:
        """False if it could not be written."""
        # The line break comes first, to part a line from one that a full disk cut short.
        line = f"\n{piece.model_dump_json()}".encode()
        try:
            with open(self._path, "ab", buffering=0, opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
                return file.write(line) == len(line)
        except OSError:
            return False

    def read(self) -> list[Delta]:
        """Each message's text so far, as one delta."""
        last: dict[str, Delta] = {}
        texts: dict[str, str] = {}
        with contextlib.suppress(OSError):
            for piece in filter(None, map(_piece, self._path.read_bytes().split(b"\n"))):
                last[piece.message] = piece
                texts[piece.message] = texts.get(piece.message, "")[: piece.offset] + piece.text
        return [piece.model_copy(update={"offset": 0, "text": texts[message]}) for message, piece in last.items()]

    def remove(self) -> None:
        with contextlib.suppress(OSError):
            self._path.unlink()


def _piece(line: bytes) -> Delta | None:
    for kind in (TextDelta, ReasoningDelta):
        with contextlib.suppress(ValidationError):
            return kind.model_validate_json(line)
    return None
