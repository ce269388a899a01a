"""The files given with `--image` and `--attach`. They are checked first, so that a bad one starts nothing."""

import base64
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from bridge.cli.client import Json
from bridge.model.errors import InvalidInput, TooLarge
from bridge.model.lazy import lazy_module
from bridge.model.validation import in_plain_words

if TYPE_CHECKING:
    from bridge.hub.journal import attachments
else:
    attachments = lazy_module("bridge.hub.journal.attachments")

_MAX_COUNT = 20
_MAX_IN_ALL = 23 << 20
"""In base64, more would not fit in a request."""


def attached(images: Sequence[Path], files: Sequence[Path]) -> Json:
    """The `images` and `files` of a message."""
    if len(images) + len(files) > _MAX_COUNT:
        raise InvalidInput(f"A message can have at most {_MAX_COUNT} attachments.")
    fields = {"images": [{"data": _encoded(_image(path))} for path in images], "files": files_of(files)}
    if sum(len(each["data"]) for uploads in fields.values() for each in uploads) * 3 // 4 > _MAX_IN_ALL:
        raise TooLarge(f"The attachments of a message can have at most {_MAX_IN_ALL >> 20} MiB in all.")
    return fields


def files_of(paths: Sequence[Path]) -> list[Json]:
    return [{"name": os.fsencode(path.name).decode(errors="replace"), "data": _encoded(_file(path))} for path in paths]


def _encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _file(path: Path) -> bytes:
    if len(data := _read(path)) > attachments.MAX_BYTES:
        raise TooLarge(f"{path}: A file can have at most {attachments.MAX_BYTES >> 20} MiB.")
    return data


def _image(path: Path) -> bytes:
    data = _read(path)
    try:
        attachments.check_image(data)
    except (InvalidInput, TooLarge) as error:
        raise type(error)(f"{path}: {in_plain_words(str(error))}") from None
    return data


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(attachments.MAX_BYTES + 1)  # A device or a pipe may never end.
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from None
