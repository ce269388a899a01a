"""Saving a screenshot in the file that the gate allowed."""

import contextlib
import os
import secrets

from bridge.hub.tools.visual.files import folder_of
from bridge.model.errors import InvalidInput


def file_for(path: str, workspace: str) -> str:
    """Only a path that means what it says, since a command could change a link after the gate has followed it."""
    if "\0" in path or not path.lower().endswith(".png"):
        raise InvalidInput("`path` must name a .png file.")
    file = os.path.normpath(os.path.join(workspace, path))
    if path.startswith("~") or ".." in path.split("/") or os.path.realpath(file) != file:
        raise InvalidInput("`path` cannot go through a link, `~` or `..`. Give the file's real path.")
    return file


def save(png: bytes, file: str) -> None:
    """Whole or not at all. Blocks."""
    draft = f".bridge-{secrets.token_hex(8)}.png"
    try:
        with folder_of(file, make=True) as folder:
            try:
                with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder), "wb") as out:
                    out.write(png)
                os.replace(draft, os.path.basename(file), src_dir_fd=folder, dst_dir_fd=folder)
            finally:
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(draft, dir_fd=folder)
    except OSError as error:
        raise InvalidInput(f"Cannot save {file}: {error.strerror}.") from None
