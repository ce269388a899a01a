"""The files given with `--image`. They are checked first, so that a bad one starts nothing."""

import base64
from collections.abc import Sequence
from pathlib import Path

from bridge.cli.client import Json
from bridge.hub.journal.attachments import MAX_BYTES, check_image
from bridge.model.errors import InvalidInput, TooLarge
from bridge.model.validation import in_plain_words


def uploads_of(images: Sequence[Path]) -> list[Json]:
    return [{"data": base64.b64encode(_read(image)).decode()} for image in images]


def _read(image: Path) -> bytes:
    try:
        with image.open("rb") as file:
            data = file.read(MAX_BYTES + 1)  # A device or a pipe may never end.
        check_image(data)
    except OSError as error:
        raise InvalidInput(f"Cannot read {image}: {error.strerror}.") from None
    except (InvalidInput, TooLarge) as error:
        raise type(error)(f"{image}: {in_plain_words(str(error))}") from None
    return data
