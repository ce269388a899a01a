"""What listens on this machine as a command starts. Seatbelt goes by addresses, and cannot ask who answers at one."""

import contextlib
import os
import re
import socket
import subprocess
from dataclasses import dataclass

import psutil

_NETSTAT = ("/usr/sbin/netstat", "-an")
"""psutil lists other users' sockets only for root."""
_PORT = re.compile(r"^tcp\d*\s+\d+\s+\d+\s+\S*\.(\d+)\s+\S+\s+LISTEN\b", re.MULTILINE)
_PATH = re.compile(r"^\s*[0-9a-f]+ +(?:stream|dgram) [0-9a-f ]+ (/.*)$", re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Listeners:
    ports: frozenset[int]
    sockets: frozenset[str]
    """Real paths."""


def listeners() -> Listeners | None:
    """None if they cannot be known. A listener of our own is the control, which a true list must have."""
    try:
        with socket.create_server(("127.0.0.1", 0)) as control:
            own = control.getsockname()[1]
            done = subprocess.run(
                _NETSTAT, capture_output=True, stdin=subprocess.DEVNULL, env={}, timeout=10, check=True
            )
    except (OSError, subprocess.SubprocessError):
        return None
    table = os.fsdecode(done.stdout)
    if own not in (ports := frozenset(map(int, _PORT.findall(table)))):
        return None
    return Listeners(ports - {own}, frozenset(map(os.path.realpath, _PATH.findall(table))))


def served_by_session(keepers: str) -> set[str]:
    """The Unix sockets that the session's running commands have bound."""
    processes, paths = [], set[str]()
    for name in filter(str.isdigit, os.listdir(keepers) if os.path.isdir(keepers) else ()):
        with contextlib.suppress(psutil.Error):
            processes += psutil.Process(int(name)).children(recursive=True)
    for process in processes:
        with contextlib.suppress(psutil.Error):
            paths |= {str(each.laddr) for each in process.net_connections("unix")}
    return {os.path.realpath(path) for path in paths if path.startswith("/")}
