"""Listing folders, for a person who is choosing a workspace."""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path

from pydantic import Field

from bridge.hub.git.layout import repository_root
from bridge.hub.machine.places import in_home
from bridge.model.errors import InvalidInput
from bridge.model.records import Record, Request

_MAX_LISTED = 500


class FolderQuery(Request):
    path: str = Field(default="~", max_length=4096, description="A folder, or the start of one's name.")


class Folders(Record):
    path: str
    parent: str | None
    exists: bool
    repository: bool = Field(description="Whether it is in a git repository.")
    folders: list[str] = Field(description="Those in it or, if it does not exist, those whose name it begins.")


def list_folders(query: FolderQuery, env: Mapping[str, str]) -> Folders:
    named = in_home(query.path, env)
    if not os.path.isabs(named) or "\0" in named:
        raise InvalidInput(f"`path`: Give the folder's whole path, starting with / or ~, not {query.path!r}.")
    path = Path(os.path.normpath(named))
    exists = os.path.isdir(path)
    return Folders(
        path=str(path),
        parent=None if path == path.parent else str(path.parent),
        exists=exists,
        repository=exists and repository_root(path) is not None,
        folders=_within(path, "") if exists else _within(path.parent, path.name),
    )


def _within(folder: Path, start: str) -> list[str]:
    names: list[str] = []
    with contextlib.suppress(OSError):
        names = [name for name in os.listdir(folder) if name.lower().startswith(start.lower())]
    # A name that is not UTF-8 cannot travel as JSON, and is not printable.
    shown = (name for name in names if name.isprintable() and (start or not name.startswith(".")))
    return sorted((str(folder / name) for name in shown if os.path.isdir(folder / name)), key=str.lower)[:_MAX_LISTED]
