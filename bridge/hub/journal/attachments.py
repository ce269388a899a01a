"""Images and other files that come with a message. They lie beside the log, which holds only their names."""

import base64
import binascii
import hashlib
import mimetypes
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from bridge.model.errors import InvalidInput, NotFound, StorageError, TooLarge
from bridge.model.events import Attachment
from bridge.model.messages import AttachedFile, FileUpload
from bridge.model.requests import Upload

MAX_BYTES = 20 << 20
MAX_IMAGES = 20
_SIGNATURES = {"png": rb"\x89PNG\r\n\x1a\n", "jpeg": rb"\xff\xd8\xff", "gif": rb"GIF8[79]a", "webp": rb"RIFF.{4}WEBP"}


class Attached(NamedTuple):
    images: tuple[Attachment, ...]
    files: tuple[AttachedFile, ...]


def store_all(images: Sequence[Upload | bytes], files: Sequence[FileUpload | AttachedFile], folder: Path) -> Attached:
    """Checks all before it stores any. An image among the files is sent as an image."""
    pictures = [each if isinstance(each, bytes) else _decoded(each.data, "images") for each in images]
    others: list[tuple[str, bytes]] = []
    for upload in (each for each in files if isinstance(each, FileUpload)):
        if len(data := _decoded(upload.data, "files")) > MAX_BYTES:
            raise TooLarge(f"`files`: A file can have at most {MAX_BYTES >> 20} MiB.")
        if kind_of_image(data):
            pictures.append(data)
        else:
            others.append((upload.name, data))
    for data in pictures:
        check_image(data)
    if len(pictures) > MAX_IMAGES:
        raise InvalidInput(f"`files`: A message can have at most {MAX_IMAGES} images.")
    kept = [each for each in files if isinstance(each, AttachedFile)]
    return Attached(
        tuple(store_image(data, folder) for data in pictures),
        (*kept, *(_store_file(name, data, folder) for name, data in others)),
    )


def _decoded(data: str, field: str) -> bytes:
    try:
        return base64.b64decode(re.sub(r"^data:[^,]*,|\s", "", data), validate=True)
    except (binascii.Error, ValueError):
        raise InvalidInput(f"`{field}`: `data` is not base64.") from None


def kind_of_image(data: bytes) -> str | None:
    return next((kind for kind, signature in _SIGNATURES.items() if re.match(signature, data, re.DOTALL)), None)


def check_image(data: bytes) -> str:
    """Returns its kind."""
    if (kind := kind_of_image(data)) is None:
        raise InvalidInput("`images`: Only PNG, JPEG, GIF and WebP images can be sent.")
    if len(data) > MAX_BYTES:
        raise TooLarge(f"`images`: An image can have at most {MAX_BYTES >> 20} MiB.")
    return kind


def store_image(data: bytes, folder: Path) -> Attachment:
    kind = check_image(data)
    return Attachment(id=_store(data, f".{kind}", folder), media_type=f"image/{kind}")


def name_of_image(data: bytes) -> str:
    return _name(data, f".{check_image(data)}")


def _name(data: bytes, ending: str) -> str:
    return hashlib.sha256(data).hexdigest()[:32] + ending


def _store_file(path: str, data: bytes, folder: Path) -> AttachedFile:
    name = "".join(filter(str.isprintable, re.split(r"[/\\]", path)[-1]))[-200:] or "file"
    # Tools go by a name's ending, and a model must be able to put the path in a command without quotes.
    stored = _store(data, "-" + re.sub(r"[^A-Za-z0-9.-]+", "_", name)[-100:], folder)
    media_type = mimetypes.guess_type(stored)[0] or "application/octet-stream"
    return AttachedFile(id=stored, name=name, size=len(data), media_type=media_type)


def _store(data: bytes, ending: str, folder: Path) -> str:
    name = _name(data, ending)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    except OSError as error:
        raise StorageError(f"Cannot save the attachment in {folder}: {error.strerror}.") from error
    return name


def image_path(name: str, folder: Path) -> Path:
    if not re.fullmatch(r"[0-9a-f]{32}\.[a-z]+", name) or not (folder / name).is_file():
        raise NotFound(f"There is no image {name}.")
    return folder / name


def file_path(name: str, folder: Path) -> Path:
    if not re.fullmatch(r"[0-9a-f]{32}-[A-Za-z0-9._-]{1,100}", name) or not (folder / name).is_file():
        raise NotFound(f"There is no file {name}.")
    return folder / name
