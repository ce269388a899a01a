"""Images that come with a message. They are files beside the log, which holds only their names."""

import base64
import binascii
import hashlib
import re
from pathlib import Path

from bridge.model.errors import InvalidInput, NotFound, StorageError, TooLarge
from bridge.model.events import Attachment
from bridge.model.requests import Upload

MAX_IMAGE_BYTES = 20 << 20
_SIGNATURES = {"png": rb"\x89PNG\r\n\x1a\n", "jpeg": rb"\xff\xd8\xff", "gif": rb"GIF8[79]a", "webp": rb"RIFF.{4}WEBP"}


def save_image(upload: Upload, folder: Path) -> Attachment:
    try:
        data = base64.b64decode(re.sub(r"^data:[^,]*,|\s", "", upload.data), validate=True)
    except (binascii.Error, ValueError):
        raise InvalidInput("`images`: `data` is not base64.") from None
    return store_image(data, folder)


def image_kind(data: bytes) -> str:
    kind = next((kind for kind, signature in _SIGNATURES.items() if re.match(signature, data, re.DOTALL)), None)
    if kind is None:
        raise InvalidInput("`images`: Only PNG, JPEG, GIF and WebP images can be sent.")
    if len(data) > MAX_IMAGE_BYTES:
        raise TooLarge(f"`images`: An image can have at most {MAX_IMAGE_BYTES >> 20} MiB.")
    return kind


def store_image(data: bytes, folder: Path) -> Attachment:
    kind = image_kind(data)
    name = f"{hashlib.sha256(data).hexdigest()[:32]}.{kind}"
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / name).write_bytes(data)
    except OSError as error:
        raise StorageError(f"Cannot save the image in {folder}: {error.strerror}.") from error
    return Attachment(id=name, media_type=f"image/{kind}")


def image_path(name: str, folder: Path) -> Path:
    if not re.fullmatch(r"[0-9a-f]{32}\.[a-z]+", name) or not (folder / name).is_file():
        raise NotFound(f"There is no image {name}.")
    return folder / name
