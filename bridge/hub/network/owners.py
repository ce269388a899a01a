"""Which command a process or a connection in a cell belongs to. Each function blocks.

Every command has a file of its own mounted at `MARK`. Unlike a variable, that cannot be copied from a neighbour.
Without a cell, the command's keeper stands for that file.
"""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from bridge.sandbox.bare.loopback import SharedLoopback
from bridge.sandbox.interface import SessionPorts

MARK = "/run/bridge-network"


def marks_in(ports: SessionPorts) -> set[int]:
    """The inodes of the marks of the commands that still have a process."""
    if isinstance(ports, SharedLoopback):
        return ports.marks_in(MARK)
    return {mark for process in _processes(ports.cell_pid) if (mark := _mark_of(process))}


def mark_behind(ports: SessionPorts, client_port: int, server_port: int) -> int | None:
    """The inode of the mark of the command that holds the client's end of a connection."""
    if isinstance(ports, SharedLoopback):
        return ports.mark_behind(MARK, client_port, server_port)
    cell, ends = ports.cell_pid, (f":{client_port:04X}", f":{server_port:04X}")
    for table in ("tcp", "tcp6"):
        with contextlib.suppress(OSError):
            rows = map(str.split, Path(f"/proc/{cell}/net/{table}").read_text().splitlines())
            if names := {f"socket:[{row[9]}]" for row in rows if (row[1][-5:], row[2][-5:]) == ends} - {"socket:[0]"}:
                holders = {_mark_of(process) for process in _processes(cell) if not names.isdisjoint(_files(process))}
                return holders.pop() if len(holders) == 1 else None
    return None


def _processes(cell: int | None) -> list[str]:
    folder = f"/proc/{cell}/root/proc"
    with contextlib.suppress(OSError):
        return [f"{folder}/{name}" for name in os.listdir(folder) if name.isdigit()]
    return []


def _mark_of(process: str) -> int | None:
    with contextlib.suppress(OSError):
        return os.lstat(f"{process}/root{MARK}").st_ino
    return None


def _files(process: str) -> Iterator[str]:
    with contextlib.suppress(OSError):
        for name in os.listdir(f"{process}/fd"):
            with contextlib.suppress(OSError):
                yield os.readlink(f"{process}/fd/{name}")
