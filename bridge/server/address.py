"""How commands find the serving hub, and how a second one is kept from starting."""

import contextlib
import os
import socket
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bridge.hub.settings.data_folder import DataFolder
from bridge.hub.settings.locks import is_locked, try_lock
from bridge.model.errors import Conflict
from bridge.model.textfiles import write_atomically

_STARTING_SECONDS = 10
_BOOT_ID = Path("/proc/sys/kernel/random/boot_id")


@dataclass(frozen=True, slots=True)
class Address:
    url: str
    token: str


@contextlib.contextmanager
def sole_server(data: DataFolder) -> Iterator[None]:
    lock_file = data.runs / "serve.lock"
    lock_file.touch(mode=0o600)
    for _ in range(20):  # A command that looks for the hub holds the lock for an instant.
        if (lock := try_lock(lock_file)) is not None:
            break
        time.sleep(0.01)
    else:
        running = find_hub(data)
        raise Conflict(
            f"A hub already serves {data.root}{f' at {running.url}' if running else ''}. "
            "Use that one, or set BRIDGE_HOME to another folder."
        )
    try:
        (data.runs / "serve.address").unlink(missing_ok=True)
        yield
    finally:
        (data.runs / "serve.address").unlink(missing_ok=True)
        os.close(lock)


def announce(data: DataFolder, address: Address) -> None:
    (data.runs / "serve.lock").write_text("\n".join(_this_computer()))
    write_atomically(data.runs / "serve.address", f"{address.url} {address.token}")


def find_hub(data: DataFolder) -> Address | None:
    """The lock vouches for the address: after a crash, its port may be a stranger's, who must not get the token."""
    deadline = time.monotonic() + _STARTING_SECONDS
    while is_locked(data.runs / "serve.lock") and time.monotonic() < deadline:
        with contextlib.suppress(FileNotFoundError):
            address = Address(*(data.runs / "serve.address").read_text().split())
            _refuse_another_computers(data)
            return address
        time.sleep(0.05)
    return None


def _this_computer() -> tuple[str, str]:
    return socket.gethostname(), _BOOT_ID.read_text().strip() if os.access(_BOOT_ID, os.R_OK) else ""


def _refuse_another_computers(data: DataFolder) -> None:
    """A shared disk carries the lock, but the port here is anybody's. A name alone can change with the network."""
    name, _, boot = (data.runs / "serve.lock").read_text().partition("\n")
    own_name, own_boot = _this_computer()
    if name and name != own_name and boot != own_boot:
        raise Conflict(
            f"A hub on another computer, {name}, serves {data.root}. Each needs a data folder of its own: "
            "set BRIDGE_HOME, or give `bridge machines add` a --data-folder."
        )
