"""Which command each process belongs to, and on which ports it listens. Each function blocks.

Outside a cell, a process says so itself, by its marks. In a cell that is not believed, since a command could pass for
a neighbour that a stop spares. There it has its ticket mounted at `TICKET_MOUNT`, which it cannot swap for another.
"""

import contextlib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

import psutil

from bridge.sandbox.process_table import process_table
from bridge.sandbox.processes import is_alive

TICKET_MOUNT = "/run/bridge-command"
STRAY = ""
"""Stands for the processes in the cell that have shed both their mount and their parent."""
_WAITING = ".order"
"""A launcher that stands by holds its order where it will hold the ticket. Its command is not running yet."""
_LISTENING = "0A"


def by_command(variable: str, tickets: Mapping[str, int], cell: int | None) -> dict[str, list[psutil.Process]]:
    """`tickets` has the inode of each command's ticket, by its name."""
    names = {inode: name for name, inode in tickets.items()}
    space = _pid_namespace(cell) if cell else None
    processes, children = {row.pid: row for row in process_table()}, dict[int, list[int]]()
    for row in processes.values():
        children.setdefault(row.parent, []).append(row.pid)
    # The cell's first process and the one that it started hold it open.
    holders = {cell, *(pid for pid in children.get(cell or -1, ()) if _number_inside(pid) == "2")}

    def owner(pid: int, parents: str | None) -> str | None:
        if parents or pid in holders:
            return parents
        if parents is None and not (space and _pid_namespace(pid) == space):
            marks = processes[pid].marks(variable)
            waits = _WAITING if any(mark.endswith(_WAITING) for mark in marks) else None
            return next((mark for mark in marks if mark in tickets), waits)
        with contextlib.suppress(OSError):
            return names.get(os.lstat(f"/proc/{pid}/root{TICKET_MOUNT}").st_ino, STRAY)
        return STRAY

    found: dict[str, list[psutil.Process]] = {}
    tops = [pid for parent, pids in children.items() for pid in pids if parent not in processes or parent == pid]
    unvisited: list[tuple[int, str | None]] = [(pid, None) for pid in tops]
    while unvisited:
        pid, parents = unvisited.pop()
        if (name := owner(pid, parents)) is not None and (process := processes[pid].process()) and is_alive(process):
            found.setdefault(name, []).append(process)
        unvisited += [(child, name) for child in children.pop(pid, ())]
    found.pop(_WAITING, None)
    return found


def _pid_namespace(pid: int) -> str | None:
    with contextlib.suppress(OSError):
        return os.readlink(f"/proc/{pid}/ns/pid")
    return None


def _number_inside(pid: int) -> str:
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/status").read_bytes().rpartition(b"\nNSpid:")[2].split(b"\n")[0].split()[-1].decode()
    return ""


def listening_sockets(cell: int) -> dict[str, int]:
    """The port of each, by the name that a descriptor of it has."""
    found: dict[str, int] = {}
    for table in ("tcp", "tcp6"):
        with contextlib.suppress(OSError):
            rows = map(str.split, Path(f"/proc/{cell}/net/{table}").read_text().splitlines())
            found |= {f"socket:[{row[9]}]": int(row[1][-4:], 16) for row in rows if row[3] == _LISTENING}
    return found


def ports_among(sockets: Mapping[str, int], processes: Iterable[psutil.Process]) -> set[int]:
    ports = set()
    for process in processes if sockets else ():
        with contextlib.suppress(OSError):
            for name in os.listdir(folder := f"/proc/{process.pid}/fd"):
                with contextlib.suppress(OSError, KeyError):
                    ports.add(sockets[os.readlink(f"{folder}/{name}")])
    return ports
