"""The record of what is shared. It names a server and holds no copy, so the host's own file stays the one source."""

import hashlib
import json
from dataclasses import astuple, dataclass
from pathlib import Path

from bridge.hub.settings.data_folder import DataFolder
from bridge.model.errors import StorageError
from bridge.model.mcp_servers import ServerScope
from bridge.model.textfiles import write_atomically


@dataclass(frozen=True, slots=True)
class SharedName:
    source: str
    name: str
    scope: ServerScope
    project: str
    """Empty for the scope `user`."""


class Shares:
    """Each has a file of its own, so that two bridge processes need no lock."""

    def __init__(self, data: DataFolder) -> None:
        self._folder = data.control / "shared-servers"

    def __bool__(self) -> bool:
        return any(self._folder.glob("*.json"))

    def __contains__(self, share: SharedName) -> bool:
        return self._file(share).exists()

    def set(self, share: SharedName, shared: bool) -> None:
        try:
            if shared:
                self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                write_atomically(self._file(share), json.dumps(astuple(share)))
            else:
                self._file(share).unlink(missing_ok=True)
        except OSError as error:
            raise StorageError(f"Cannot write in {self._folder}: {error.strerror}.") from error

    def _file(self, share: SharedName) -> Path:
        return self._folder / f"{hashlib.sha256(json.dumps(astuple(share)).encode()).hexdigest()[:32]}.json"
