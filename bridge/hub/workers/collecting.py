"""Collecting the images that a run made, for its result. A file counts by its content, and never by its name."""

import itertools
import os
import stat
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from bridge.hub.checkouts.browsing import Browsed
from bridge.hub.context import Context
from bridge.hub.journal import attachments
from bridge.model.errors import BridgeError
from bridge.model.events import Picture
from bridge.model.images import MadeImage
from bridge.model.sessions import Session

_MEANT_AS_IMAGES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg", ".svgz", ".avif", ".bmp", ".ico", ".tif", ".tiff")
_SIGNATURE_BYTES = 16
_MAX_LEFT_OUT = 20
_MAX_FOLDERS = 1000


class _LeftOut(Exception):
    pass


@dataclass
class Collection:
    """It blocks. The parent gets a copy of each image, since a session can read only its own attachments."""

    context: Context
    worker: Session
    images: dict[str, MadeImage] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)

    def add(self, pictures: Iterable[Picture], files: Sequence[str]) -> None:
        own = self.context.data.attachments(self.worker.id)
        for picture in pictures:
            try:
                self._keep(attachments.image_path(picture.image.id, own).read_bytes(), prompt=picture.caption)
            except (_LeftOut, BridgeError, OSError) as error:
                self._leave_out(picture.caption[:80], error)
        if not files:
            return
        folder = Browsed(self.context.places_of(self.worker), self.context.env)
        for path in _unfolded(files, folder.places.workspace):
            try:
                if data := _image_in(folder, path):
                    self._keep(data, file=path)
            except (_LeftOut, BridgeError, OSError) as error:
                if path.lower().endswith(_MEANT_AS_IMAGES):
                    self._leave_out(path, error)

    def _keep(self, data: bytes, prompt: str | None = None, file: str | None = None) -> None:
        if known := self.images.get(attachments.name_of_image(data)):
            self.images[known.id] = known.model_copy(update={"file": known.file or file})
            return
        if len(self.images) >= attachments.MAX_IMAGES:
            raise _LeftOut(f"A result holds at most {attachments.MAX_IMAGES} images.")
        for session in filter(None, (self.worker.id, self.worker.parent)):
            stored = attachments.store_image(data, self.context.data.attachments(session))
        self.images[stored.id] = MadeImage(**stored.model_dump(), size=len(data), prompt=prompt, file=file)

    def _leave_out(self, name: str, error: Exception) -> None:
        if len(self.left_out) < _MAX_LEFT_OUT:
            self.left_out.append(f"{name}: {error}")


def _unfolded(changes: Sequence[str], top: str) -> Iterator[str]:
    """A folder that git ignores is listed as one change."""
    for path in changes:
        if not os.path.isdir(named := os.path.normpath(os.path.join(top, path))) or os.path.islink(named):
            yield path
        else:
            for parent, folders, names in itertools.islice(os.walk(named), _MAX_FOLDERS):
                folders.sort()
                images = sorted(name for name in names if name.lower().endswith(_MEANT_AS_IMAGES))
                yield from (os.path.relpath(os.path.join(parent, name), top) for name in images)


def _image_in(folder: Browsed, path: str) -> bytes | None:
    """None if the change was to delete it."""
    if not os.path.lexists(named := os.path.join(folder.places.workspace, path)):
        return None
    status = os.lstat(named)
    if os.path.realpath(named) != os.path.normpath(named) or (stat.S_ISREG(status.st_mode) and status.st_nlink > 1):
        raise _LeftOut("It is a link.")
    start, size = folder.read(named, _SIGNATURE_BYTES)
    if not attachments.kind_of_image(start):
        is_svg = path.lower().endswith((".svg", ".svgz"))
        raise _LeftOut("SVG can hold scripts." if is_svg else "It is not a PNG, JPEG, GIF or WebP image.")
    if size > attachments.MAX_BYTES:
        raise _LeftOut(f"It has more than {attachments.MAX_BYTES >> 20} MiB.")
    return folder.read(named, attachments.MAX_BYTES)[0]
