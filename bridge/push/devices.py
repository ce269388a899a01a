"""The subscribed devices, a file for each, so that damage to one loses no other."""

import contextlib
import hashlib
import logging
import re
from pathlib import Path

from pydantic import ValidationError

from bridge.model.errors import NotFound, StorageError
from bridge.model.push import DeviceKeys, PushDevice
from bridge.model.records import Record
from bridge.model.textfiles import write_atomically

log = logging.getLogger(__name__)


class Subscriber(Record):
    device: PushDevice
    endpoint: str
    keys: DeviceKeys
    told: int
    """The `seq` up to which the log has nothing more for it."""
    told_at: float
    """The same as a time, for what is not in the log."""
    told_cards: tuple[str, ...] = ()
    """The tags of other machines' cards that it was told of."""

    def with_device(self, **changes: object) -> "Subscriber":
        return self.model_copy(update={"device": self.device.model_copy(update=changes)})


def id_of(endpoint: str) -> str:
    return hashlib.sha256(endpoint.encode()).hexdigest()[:12]


class Devices:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def all(self) -> list[Subscriber]:
        found = (self.find(file.stem) for file in self._folder.glob("*.json"))
        return sorted(filter(None, found), key=lambda each: each.device.added_at)

    def find(self, device: str) -> Subscriber | None:
        if re.fullmatch(r"[0-9a-f]{12}", device):
            try:
                with contextlib.suppress(FileNotFoundError):
                    return Subscriber.model_validate_json(self._file(device).read_bytes())
            except (OSError, ValidationError):
                log.warning("%s cannot be read. Turn push on again on that device.", self._file(device))
        return None

    def get(self, device: str) -> Subscriber:
        if found := self.find(device):
            return found
        raise NotFound(f"There is no device {device}. `bridge devices` lists them.")

    def save(self, subscriber: Subscriber) -> None:
        try:
            self._folder.mkdir(mode=0o700, exist_ok=True)
            write_atomically(self._file(subscriber.device.id), subscriber.model_dump_json())
        except OSError as error:
            raise StorageError(f"Cannot write in {self._folder}: {error.strerror}.") from error

    def remove(self, device: str) -> None:
        try:
            self._file(device).unlink(missing_ok=True)
        except OSError as error:
            raise StorageError(f"Cannot remove {self._file(device)}: {error.strerror}.") from error

    def _file(self, device: str) -> Path:
        return self._folder / f"{device}.json"
