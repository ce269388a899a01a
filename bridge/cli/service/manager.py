"""What bridge needs of a system's service manager."""

import subprocess
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from bridge.model.errors import BridgeError

MARK = "Written by `bridge service install`, which replaces it."
STOP_SECONDS = 60
"""The hub ends its hosts in order, and lets a merge that has begun finish."""
RESTART_SECONDS = 10


@dataclass(frozen=True, slots=True)
class ServiceSpec:
    argv: tuple[str, ...]
    env: Mapping[str, str]


class ServiceManager(Protocol):
    name: str
    file: Path

    def render(self, definition: ServiceSpec) -> bytes: ...

    def parse(self, content: bytes) -> ServiceSpec:
        """Reads back what `render` wrote."""

    def enable(self) -> None:
        """From the next login on."""

    def disable(self) -> None:
        """Stops it too."""

    def start(self) -> None: ...

    def stop(self) -> None: ...

    def restart(self) -> None:
        """With the file as it is now."""

    def is_running(self) -> bool: ...

    def advice(self) -> str | None:
        """On what would end it while the person is away."""

    def log_command(self, follow: bool) -> list[str]: ...


def call(*argv: str, check: bool = True) -> subprocess.CompletedProcess[str]:
    try:
        done = subprocess.run(
            argv, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=STOP_SECONDS * 2, check=False
        )
    except FileNotFoundError:
        done = subprocess.CompletedProcess(argv, 127, "", f"There is no {argv[0]} on this machine.")
    except subprocess.TimeoutExpired:
        done = subprocess.CompletedProcess(argv, 124, "", "It gave no answer.")
    if check and done.returncode:
        raise BridgeError(f"`{' '.join(argv)}` failed: {(done.stderr or done.stdout).strip()}")
    return done
