"""Playbooks: the shipped ones, and the user's overrides. Nothing is cached, so an edit needs no restart."""

import os
import re
from importlib import resources
from pathlib import Path
from typing import Literal

from pydantic import Field

from bridge.hub.gate.diffs import unified_hunks
from bridge.hub.playbooks import files as playbook_files
from bridge.hub.playbooks.files import Unusable
from bridge.hub.settings.data_folder import DataFolder
from bridge.model.errors import Conflict, InvalidInput, NotFound, StorageError
from bridge.model.records import Record

_NAME = re.compile(r"[a-z][a-z0-9-]{0,40}")
_NAME_RULE = "a lower-case letter, then up to 40 lower-case letters, digits or hyphens"
_MEANT_AS_PLAYBOOK = re.compile(r"[^.].*\.(md|markdown|txt)", re.IGNORECASE)


class Playbook(Record):
    name: str
    text: str = Field(description="Empty if the user's file cannot be used and there is no shipped copy.")
    source: Literal["override", "shipped"]
    note: str | None = Field(default=None, description="Why the user's file is not used.")


class PlaybookList(Record):
    playbooks: list[Playbook]
    notes: list[str] = Field(description="On files that are ignored because of their names.")


class PlaybookDetail(Playbook):
    shipped: str | None = Field(description="The shipped copy's text, if there is one.")
    file: str = Field(description="Where its override is, or would be.")


class ChangedPlaybook(PlaybookDetail):
    backup: str | None = Field(description="Where the file that was there before is kept.")


def load_playbook(name: str, data: DataFolder) -> Playbook:
    """For a worker. With nothing to fall back to it is an error, since the task would run without its rules."""
    found = describe_playbook(name, data)
    if not found.text:
        raise InvalidInput(found.note)
    return Playbook(name=name, text=found.text, source=found.source, note=found.note)


def describe_playbook(name: str, data: DataFolder) -> PlaybookDetail:
    if found := _find(name, data):
        return found
    raise NotFound(f"There is no playbook {name}. `bridge playbooks edit {name}` makes it.")


def list_playbooks(data: DataFolder) -> PlaybookList:
    names = {each.name[:-3] for each in resources.files("bridge_playbooks").iterdir() if each.name.endswith(".md")}
    notes = []
    try:
        own = sorted(os.listdir(data.playbooks))
    except FileNotFoundError:
        own = []
    except OSError as error:
        own = []
        notes.append(f"{_shown(data.playbooks)} cannot be listed: {error.strerror}.")
    for entry in own:
        if entry.endswith(".md") and _NAME.fullmatch(entry[:-3]):
            names.add(entry[:-3])
        elif _MEANT_AS_PLAYBOOK.fullmatch(entry):
            notes.append(f"{_shown(data.playbooks / entry)} is ignored. Name it NAME.md, with {_NAME_RULE}.")
    return PlaybookList(playbooks=list(filter(None, (_find(name, data) for name in sorted(names)))), notes=notes)


def save_playbook(name: str, text: str, data: DataFolder, keep_backup: bool = False) -> ChangedPlaybook:
    file = override_file(name, data)
    try:
        text = playbook_files.decode(playbook_files.normalised(text).encode())
        data.create()
        backup = playbook_files.write(file, text, keep_backup)
    except Unusable as cause:
        raise InvalidInput(f"The playbook was not saved: its text {cause}.") from None
    except OSError as error:
        raise StorageError(f"The playbook was not saved. Cannot write {_shown(file)}: {error.strerror}.") from error
    return _changed(describe_playbook(name, data), backup)


def save_edit(name: str, text: str, base: str | None, data: DataFolder) -> ChangedPlaybook:
    """`base` is the text that the edit began from. Without it, the file may hold work that its author has not seen."""
    found = _find(name, data)
    if base is not None and (found.text if found else "") not in map(playbook_files.normalised, (base, text)):
        raise Conflict(f"The playbook was not saved: {name} has changed since this edit began.")
    return save_playbook(name, text, data, keep_backup=base is None)


def reset_playbook(name: str, data: DataFolder) -> ChangedPlaybook:
    before, file = describe_playbook(name, data), override_file(name, data)
    try:
        backup = playbook_files.set_aside(file)
    except OSError as error:
        raise StorageError(f"The playbook was not reset. Cannot move {before.file}: {error.strerror}.") from error
    gone = before.model_copy(update={"text": "", "note": f"There is no shipped {name}, so the playbook is removed."})
    return _changed(_find(name, data) or gone, backup)


def diff_from_shipped(name: str, text: str) -> str:
    return unified_hunks(_shipped(name) or "", playbook_files.normalised(text))


def override_file(name: str, data: DataFolder) -> Path:
    return data.playbooks / _file_name(name)


def _file_name(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise InvalidInput(f"{name[:80]!r} cannot name a playbook. A name is {_NAME_RULE}.")
    return f"{name}.md"


def _shipped(name: str) -> str | None:
    file = resources.files("bridge_playbooks") / _file_name(name)
    return file.read_text("utf-8") if file.is_file() else None


def _find(name: str, data: DataFolder) -> PlaybookDetail | None:
    file, shipped = override_file(name, data), _shipped(name)
    own = note = None
    try:
        own = playbook_files.read(file)
    except Unusable as cause:
        outcome = "The shipped playbook is used instead" if shipped else "There is no shipped copy to use instead"
        note = f"{_shown(file)} {cause}. {outcome}."
    if not (own or shipped or note):
        return None
    source: Literal["override", "shipped"] = "shipped" if shipped and not own else "override"
    text = own or shipped or ""
    return PlaybookDetail(name=name, text=text, source=source, note=note, shipped=shipped, file=_shown(file))


def _changed(now: PlaybookDetail, backup: Path | None) -> ChangedPlaybook:
    return ChangedPlaybook(**now.model_dump(), backup=_shown(backup) if backup else None)


def _shown(path: Path) -> str:
    """JSON cannot carry a file name that is not UTF-8."""
    return os.fsencode(path).decode(errors="replace")
