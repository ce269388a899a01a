"""What listens on this machine as a command starts. Seatbelt goes by addresses, and cannot ask who answers at one."""

import contextlib
import os
import re
import socket
import subprocess
from collections.abc import Collection
from dataclasses import dataclass

import psutil

from bridge.sandbox.bare.loopback import connections_of

OF_SERVICES = (
    *(22, 445, 631, 5900),  # remote login, file sharing, printing, screen sharing
    *(1433, 1521, 3306, 5432, 5672, 5984, 6379, 7687, 8123, 9042, 9092, 9200, 11211, 26257, 27017),  # data stores
    *(2375, 2376, 2379, 6443, 8200, 8500),  # Docker, etcd, Kubernetes, Vault, Consul
    *(4444, 5005, 5037, 5678, 8888, 9222, 9229, 11434),  # WebDriver, debuggers, adb, Jupyter, Ollama
)
"""Ports that are shut even while nothing listens there, since a service may start after the command."""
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


def outside_services_reached(processes: list[psutil.Process], allowed: Collection[int]) -> set[int]:
    """The ports of other programs to which these processes are connected now."""

    def foreign() -> set[int]:
        held = connections_of(processes)
        # The other end of a connection within the session is in the list too.
        own = {each.laddr.port for each in held if each.laddr}
        ends = {each.raddr.port for each in held if each.raddr and each.status == psutil.CONN_ESTABLISHED}
        return ends - own - {*allowed}

    if not (ports := foreign()) or not (outside := listeners()):
        return set()
    return ports & outside.ports & foreign()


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
