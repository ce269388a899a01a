"""What the data folder keeps of style guides: a file for each proposal and each revision. Everything here blocks."""

import contextlib
import fcntl
import hashlib
import logging
import os
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, TypeVar

from pydantic import ValidationError

from bridge.hub.settings.data_folder import DataFolder
from bridge.model.errors import StorageError
from bridge.model.records import Record
from bridge.model.style import Document, StyleProposal, StyleRevision
from bridge.model.textfiles import write_atomically

log = logging.getLogger(__name__)

KEPT_REVISIONS = 100

Stored = TypeVar("Stored", bound=Record)


class StoredProposal(StyleProposal):
    version: Literal[1] = 1
    replaces: dict[str, str | None]
    """What the guide had in each place that it changes, when it was made."""


class StoredRevision(StyleRevision):
    version: Literal[1] = 1
    digest: str
    guide: Document


def _read(model: type[Stored], files: Iterable[Path]) -> Iterator[Stored]:
    """One damaged file must not cost the others."""
    for file in files:
        try:
            yield model.model_validate_json(file.read_bytes())
        except FileNotFoundError:
            continue
        except (OSError, ValidationError):
            log.warning("Cannot read %s", file)


def _write(file: Path, record: Record) -> None:
    for folder in reversed(file.parents[:3]):
        folder.mkdir(mode=0o700, exist_ok=True)
    write_atomically(file, record.model_dump_json(), sync=True)


class StyleBook:
    def __init__(self, data: DataFolder) -> None:
        self._data = data

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Every change is made under it, since other bridge processes share the folder."""
        self._data.create()
        try:
            with open(self._data.runs / ".style-lock", "ab") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                yield
        except OSError as error:
            raise StorageError(f"Cannot write in {self._data.style}: {error.strerror}.") from error

    def proposals(self) -> list[StoredProposal]:
        """Oldest first."""
        found = _read(StoredProposal, self._data.style_proposals.glob("*/[!.]*.json"))
        return sorted(found, key=lambda each: each.created_at)

    def keep(self, proposal: StoredProposal) -> None:
        _write(self._data.style_proposals / proposal.session / f"{proposal.id}.json", proposal)

    def _folder(self, project: Path) -> Path:
        return self._data.style / "revisions" / hashlib.sha256(os.fsencode(project)).hexdigest()[:16]

    def _files(self, project: Path) -> list[Path]:
        named = (each for each in self._folder(project).glob("*.json") if each.stem.isdecimal())
        return sorted(named, key=lambda each: -int(each.stem))

    def revisions(self, project: Path) -> Iterator[StoredRevision]:
        """Newest first."""
        return _read(StoredRevision, self._files(project))

    def add_revision(self, project: Path, guide: Document, digest: str, source: str, note: str = "") -> None:
        """Adds none if the newest is the same."""
        if (newest := next(self.revisions(project), None)) and newest.digest == digest:
            return
        files = self._files(project)
        number = int(files[0].stem) + 1 if files else 1
        fields = {"number": number, "created_at": time.time(), "source": source, "note": note}
        revision = StoredRevision.model_validate(fields | {"digest": digest, "guide": guide})
        _write(self._folder(project) / f"{number}.json", revision)
        for file in files[KEPT_REVISIONS - 1 :]:
            file.unlink(missing_ok=True)
