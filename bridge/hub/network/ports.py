"""The ports that a worktree has to itself, and those that a person has granted a project. Everything here blocks."""

import contextlib
import fcntl
import hashlib
import json
import os
import socket
from collections.abc import Collection, Iterator
from pathlib import Path

from bridge.hub.context import Context
from bridge.hub.control.project_file import ProjectSettings, project_config
from bridge.hub.git.layout import repository_root
from bridge.hub.settings.config import Config
from bridge.hub.settings.home import home_of
from bridge.model.background import ProjectPorts
from bridge.model.errors import Conflict, InvalidInput
from bridge.model.sessions import Session
from bridge.model.textfiles import write_atomically

_OWN = range(20_000, 30_000)
"""Below the range from which the system picks a free port, and above what development servers usually want."""


def _folder(context: Context) -> Path:
    return context.data.control / "ports"


def _project(context: Context, folder: str) -> Path:
    """As with trust, a nested repository is a project of its own, and a repository of dotfiles is none."""
    root = repository_root(Path(folder))
    return root if root and not home_of(context.env).is_relative_to(root) else Path(folder)


def _grants(context: Context, project: Path) -> Path:
    return _folder(context) / hashlib.sha256(os.fsencode(project)).hexdigest()


def project_ports(context: Context, folder: str) -> ProjectPorts:
    project, granted = _project(context, folder), tuple[int, ...]()
    with contextlib.suppress(OSError, ValueError):
        granted = tuple(map(int, _grants(context, project).read_text().split()))
    return ProjectPorts(project=str(project), granted=granted)


def grant_to_project(context: Context, folder: str, ports: Collection[int]) -> ProjectPorts:
    _folder(context).mkdir(mode=0o700, parents=True, exist_ok=True)
    write_atomically(_grants(context, _project(context, folder)), " ".join(map(str, sorted(set(ports)))))
    return project_ports(context, folder)


def granted_ports(context: Context, session: Session) -> tuple[int, ...]:
    """The session's own and its project's. A stranger's code and an isolated worker get none of the project's."""
    if session.stranger or (session.worker and session.worker.isolated) or not _folder(context).exists():
        return session.ports
    return tuple(sorted({*session.ports, *project_ports(context, session.project).granted}))


def worktree_of(context: Context, session: Session) -> Path | None:
    """Also for a worker or a fork that works in another session's."""
    folder, worktrees = Path(session.cwd), context.data.worktree(session.id).parent
    return next((each for each in (folder, *folder.parents) if each.parent == worktrees), None)


def port_variables(context: Context, session: Session) -> dict[str, int]:
    """A port for each variable that the project names in `ports`, if the session works in a worktree."""
    worktree = worktree_of(context, session)
    return {name: own_port(context, worktree, name) for name in _names(context, session)} if worktree else {}


def _names(context: Context, session: Session) -> tuple[str, ...]:
    """An untrusted project could otherwise set a variable by which a program finds code, such as `BASH_ENV`."""
    try:
        config = project_config(context, session)
    except InvalidInput:  # The worktree's setup reports the mistake.
        return ProjectSettings().ports
    return tuple(name for name in config.settings.ports if config.trusted or "PORT" in name.split("_"))


def note_panel_port(context: Context, port: int) -> None:
    (folder := _folder(context) / "panel").mkdir(mode=0o700, parents=True, exist_ok=True)
    (folder / str(port)).touch()


def panel_ports(context: Context) -> set[int]:
    """A browser keeps the token for such an address, and gives it to whatever answers there while no hub does."""
    used = (int(each.name) for each in _folder(context).glob("panel/*") if each.name.isdecimal())
    return {context.config.port, Config.model_fields["port"].default, *used} - {0}


def outside_port(context: Context, session: Session, inside: int) -> int:
    """Where a confined server should appear on the machine, or 0 for anywhere."""
    return 0 if (port := _wanted_port(context, session, inside)) in panel_ports(context) else port


def _wanted_port(context: Context, session: Session, inside: int) -> int:
    """A worktree leaves the usual number to the person."""
    if (worktree := worktree_of(context, session)) is None or inside in port_variables(context, session).values():
        return inside
    # The system picked a higher one, which will not come again.
    return own_port(context, worktree, str(inside)) if inside < _OWN.stop else inside


def own_port(context: Context, worktree: Path, name: str) -> int:
    """The same for as long as the worktree exists, and no other worktree's meanwhile."""
    with _assigned(context) as assigned:
        if name not in (own := assigned.setdefault(str(worktree), {})):
            for gone in [each for each in assigned if each != str(worktree) and not os.path.isdir(each)]:
                del assigned[gone]
            taken = {port for ports in assigned.values() for port in ports.values()} | panel_ports(context)
            start = int(hashlib.sha256(os.fsencode(worktree)).hexdigest(), 16) % len(_OWN)
            unused = (port for port in (*_OWN[start:], *_OWN[:start]) if port not in taken)
            free = (port for port in unused if _is_free(port))
            if (port := next(free, None)) is None:
                raise Conflict(f"No port from {_OWN.start} to {_OWN.stop - 1} is free for this worktree.")
            own[name] = port
        return own[name]


@contextlib.contextmanager
def _assigned(context: Context) -> Iterator[dict[str, dict[str, int]]]:
    """Under a lock, since several bridge processes can share the data folder."""
    (folder := _folder(context)).mkdir(mode=0o700, parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assigned: dict[str, dict[str, int]] = {}
        with contextlib.suppress(OSError, ValueError):
            assigned = json.loads((folder / "assigned.json").read_text())
        before = json.dumps(assigned)
        yield assigned
        if (after := json.dumps(assigned)) != before:
            write_atomically(folder / "assigned.json", after)


def _is_free(port: int) -> bool:
    with socket.socket() as probe, contextlib.suppress(OSError):
        probe.bind(("127.0.0.1", port))
        return True
    return False
