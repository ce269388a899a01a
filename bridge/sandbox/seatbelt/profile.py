"""A command's confinement as Seatbelt rules."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import PurePosixPath

from bridge.model.places import is_within
from bridge.sandbox.bare.confinement import Access, Confinement
from bridge.sandbox.seatbelt import system
from bridge.sandbox.seatbelt.filters import StoredNames
from bridge.sandbox.seatbelt.freezing import frozen_control_files
from bridge.sandbox.seatbelt.listeners import OF_SERVICES, Listeners

# A clone is a read, and a hard link would be a second name by which to write.
_READING = "file-read* file-clone file-map-executable process-exec*"
_WRITING = "file-write* file-link"


def rules_for(confinement: Confinement, outside: Listeners | None) -> list[str]:
    """Without `outside`, which is what others serve, the command can connect only to what its plan names."""
    disk = StoredNames()
    paths: dict[str, Access] = {} if confinement.is_open else dict(system.PATHS)
    paths[system.FIRMLINKED] = "hidden"
    paths |= _as_stored(confinement.paths, disk)
    confinement = replace(confinement, paths=paths)
    files = [*_files(confinement, disk), *_pins(confinement, disk)]
    if confinement.control:
        files += frozen_control_files(confinement.control, disk)
    if confinement.is_open:
        return [*system.OPEN, *files]
    network = [*_ports(confinement, outside), *_sockets(confinement, outside, disk)]
    return [*system.CONFINED, *files, *network, system.NO_DNS]


def _as_stored(paths: Mapping[str, Access], disk: StoredNames) -> dict[str, Access]:
    """Where two spellings name one path, the stricter rule comes last and stays."""
    ordered = sorted(paths.items(), key=lambda rule: ("write", "read", "hidden").index(rule[1]))
    return {disk.stored(path): access for path, access in ordered}


def _files(confinement: Confinement, disk: StoredNames) -> Iterator[str]:
    """Parents come first, so the deepest rule decides."""
    default = "write" if confinement.is_open else "hidden"
    for path, access in sorted(confinement.paths.items()):
        above = default if path == "/" else confinement.access(os.path.dirname(path))
        if access == above:
            continue
        if access != "hidden":
            allowed = f"{_READING} {_WRITING}" if access == "write" else _READING
            yield f"(allow {allowed} {disk.filter(path, below=True, forbids=False)})"
        if access == "hidden" or above == "write":
            denied = f"{_READING} {_WRITING}" if access == "hidden" else _WRITING
            yield f"(deny {denied} {disk.filter(path, below=True, forbids=True)})"


def _pins(confinement: Confinement, disk: StoredNames) -> Iterator[str]:
    """Rules go by name, so a folder that was moved would take a key or a frozen file out from under its rule.

    A writable folder stays in place too, or a link of that name would lead the next command elsewhere.
    """
    pinned = {path for path in confinement.having("write") if os.path.isdir(path)}
    for path, access in confinement.paths.items():
        if access != "write" or os.path.isdir(path):
            pinned.update(map(str, PurePosixPath(path).parents))
    for path in sorted(pinned):
        if confinement.access(path) == "write":
            yield f"(deny file-write-unlink file-write-create {disk.filter(path, below=False, forbids=True)})"


def _ports(confinement: Confinement, outside: Listeners | None) -> Iterator[str]:
    if confinement.serves:
        # Never `network-outbound` with `local`, which every connection would match.
        yield '(allow network-bind network-inbound (local tcp "localhost:*"))'
        for port in confinement.panel_ports:
            yield f'(deny network-bind network-inbound (local tcp "*:{port}"))'
    reached = {*confinement.ports, *confinement.own_ports}
    if confinement.serves and outside:
        yield '(allow network-outbound (remote tcp "localhost:*"))'
        for port in sorted({*outside.ports, *confinement.panel_ports, *OF_SERVICES} - reached):
            yield f'(deny network-outbound (remote tcp "*:{port}"))'
    for port in sorted(reached):
        yield f'(allow network-outbound (remote tcp "localhost:{port}"))'


def _sockets(confinement: Confinement, outside: Listeners | None, disk: StoredNames) -> Iterator[str]:
    """An editor or a daemon can bind one in the workspace at any time, so only those in TMPDIR pass for its own."""
    yield "(allow system-socket (socket-domain AF_UNIX) (socket-domain AF_INET) (socket-domain AF_INET6))"
    if confinement.temporary and outside:
        own = disk.filter(confinement.temporary, below=True, forbids=False)
        yield f"(allow network-bind network-inbound network-outbound {own})"
        if taken := sorted(path for path in outside.sockets if is_within(path, confinement.temporary)):
            # Nor may one be moved to a name that is free.
            folders = {str(each) for path in taken for each in PurePosixPath(path).parents}
            for path in (*taken, *sorted(each for each in folders if is_within(each, confinement.temporary))):
                named = disk.filter(path, below=False, forbids=True)
                yield f"(deny network-outbound file-write-unlink file-link {named})"
    for path in confinement.sockets:
        yield f"(allow network-outbound {disk.filter(path, below=True, forbids=False)})"
