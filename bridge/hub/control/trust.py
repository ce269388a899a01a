"""Whether a person has approved a project's control files, here or in a host. Everything here blocks."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path

from bridge.hub.context import Context
from bridge.hub.git.differences import printable
from bridge.hub.git.layout import repository_root
from bridge.hub.settings.home import home_of
from bridge.model import textfiles
from bridge.model.errors import Conflict, InvalidInput
from bridge.model.sessions import Session
from bridge.model.trust import ControlFile, ProjectTrust
from bridge.sandbox.control.supervisor.layout import FILE, Layout, holds_packages

_MAX_FILES, _MAX_BYTES = 300, 100_000


def _project(context: Context, folder: str) -> Path:
    """Trust stops at a nested repository, which is someone else's. A repository of dotfiles is no project."""
    root = repository_root(Path(folder))
    return root if root and not home_of(context.env).is_relative_to(root) else Path(folder)


def _record(context: Context, project: Path) -> Path:
    return context.data.control / "trusted" / hashlib.sha256(os.fsencode(project)).hexdigest()


def _hosts(context: Context, folder: str) -> list[str]:
    return [host.title for host in context.hosts if host.trusts and host.trusts(Path(folder), context.env)]


def is_trusted(context: Context, session: Session) -> bool:
    """Whether the project's hooks and servers may run. They are unconfined, and would run a stranger's code."""
    return not session.stranger and has_trusted_files(context, session)


def has_trusted_files(context: Context, session: Session) -> bool:
    """A worktree shares the trust of its project. An isolated worker's folder does not."""
    folder = session.cwd if session.worker and session.worker.isolated else session.project
    return is_trusted_folder(context, folder)


def is_trusted_folder(context: Context, folder: str) -> bool:
    return _record(context, _project(context, folder)).exists() or bool(_hosts(context, folder))


def describe(context: Context, folder: str) -> ProjectTrust:
    project, hosts = _project(context, folder), _hosts(context, folder)
    paths, files, digest = sorted(_control_files(context, project)), list[ControlFile](), hashlib.sha256()
    for path in sorted(paths, key=lambda each: len(each.parts)):
        content, name = _start_of(path), printable(str(path.relative_to(project)))
        digest.update(repr((name, content)).encode())
        if len(files) < _MAX_FILES:
            text = textfiles.decode((content or b"")[:_MAX_BYTES], "replace")
            files.append(ControlFile(path=name, content=text, whole=content is not None and len(content) <= _MAX_BYTES))
    here = _record(context, project).exists()
    return ProjectTrust(
        project=str(project),
        trusted=here or bool(hosts),
        granted_here=here,
        hosts=hosts,
        files=files,
        more_files=len(paths) - len(files),
        digest=digest.hexdigest()[:32],
    )


def change(context: Context, folder: str, digest: str | None) -> ProjectTrust:
    """Grants the trust if the files are still those of the digest. None takes back what was granted here."""
    record = _record(context, project := _project(context, folder))
    if digest is None:
        record.unlink(missing_ok=True)
    elif digest != describe(context, folder).digest:
        raise Conflict("The project's control files have changed since you saw them. Read them again.")
    else:
        record.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        textfiles.write_atomically(record, os.fsencode(project))
    return describe(context, folder)


def _control_files(context: Context, project: Path) -> Iterator[Path]:
    if home_of(context.env).is_relative_to(project):
        raise InvalidInput(f"{printable(str(project))} is no project: it holds your whole home. Name a folder in it.")
    layout = Layout([str(project)], list(context.places(str(project), "").control_names), [], [], [], [], [])
    folders, met = [str(project)], set[str]()
    for folder in folders:
        try:
            entries = [(entry, layout.kind(entry.path)[0] == FILE) for entry in os.scandir(folder)]
        except OSError:
            continue
        for entry, is_control in entries:
            if not os.path.isdir(entry):  # `is_dir` raises for a link that loops.
                yield from [Path(entry.path)] if is_control else []
            elif entry.is_symlink():
                if is_control and (real := os.path.realpath(entry)) not in met:
                    met.add(real)
                    folders.append(entry.path)
            elif entry.name != ".git" and not holds_packages(entry.name.lower()):
                folders += [entry.path] if is_control or not os.path.lexists(f"{entry.path}/.git") else []


def _start_of(path: Path) -> bytes | None:
    try:
        if not path.is_file():
            return None
        with path.open("rb") as file:
            return file.read(_MAX_BYTES + 1)
    except OSError:
        return None
