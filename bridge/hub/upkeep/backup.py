"""Writing the data folder to a tar archive while it is in use.

The log is copied first. Files are written before the events that name them, so the archive has all that its log needs.
"""

import contextlib
import json
import os
import secrets
import shutil
import sqlite3
import stat
import tarfile
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

from bridge.hub.context import Context
from bridge.hub.git import supplied
from bridge.hub.git.dependency_edits import mere_copies
from bridge.hub.git.differences import printable
from bridge.hub.git.layout import repository_root
from bridge.hub.schedules.book import ScheduleBook
from bridge.hub.settings.home import home_of
from bridge.hub.settings.reserve import reserve_of
from bridge.hub.upkeep.files import extent_of, remove
from bridge.model.errors import Conflict, InvalidInput, StorageError
from bridge.model.textfiles import write_atomically
from bridge.model.upkeep import Backup
from bridge.model.worktrees import Worktree
from bridge.store import space

_SIDE_FILES = ("-wal", "-shm", "-journal")
_MAX_NOTES = 50


def target_of(context: Context, typed: str) -> Path:
    if not typed.startswith(("/", "~/")) or "\0" in typed:
        raise InvalidInput("`file`: Give an absolute path, or one that starts with `~/`.")
    named = home_of(context.env) / typed[2:].lstrip("/") if typed.startswith("~") else Path(typed)
    if os.path.isdir(named) or typed.endswith("/"):
        raise InvalidInput(f"`file`: {named} is a folder. Name a file in it, such as bridge-backup.tar.gz.")
    if not os.path.isdir(named.parent):
        raise InvalidInput(f"`file`: There is no folder {named.parent}.")
    if os.path.lexists(named):
        raise Conflict(f"{named} exists already. Choose another name, or delete it.")
    if (target := named.parent.resolve() / named.name).is_relative_to(context.data.root):
        raise InvalidInput(f"`file` must lie outside the data folder, {context.data.root}.")
    return target


def draft_of(target: Path) -> Path:
    return target.with_name(f".{target.name}.partial")


def copies_of(target: Path) -> Path:
    return target.with_name(f".{target.name}.copies")


def declare_secret(context: Context, target: Path) -> None:
    """From then on, no agent can read the backup, wherever it lies. A disk that is not plugged in keeps its entries."""
    data = context.data
    earlier = (each for each in data.backups() if os.path.lexists(each) or not os.path.isdir(each.parent))
    paths = dict.fromkeys((*earlier, target, draft_of(target), copies_of(target)))
    try:
        write_atomically(data.backup_list, b"".join(os.fsencode(each) + b"\0" for each in paths))
    except OSError as error:
        raise StorageError(f"No backup was made. Cannot write {data.backup_list}: {error.strerror}.") from error


def write_backup(
    context: Context, target: Path, work_folder: Path, cancelled: threading.Event, worktrees: Sequence[Worktree]
) -> Backup:
    """The file gets its name only once it is whole and on the disk. Blocks."""
    draft, copies = draft_of(target), work_folder / f"backup-{secrets.token_hex(4)}"
    try:
        # The databases are copied first, and a backup is often made because their own disk is filling up.
        if shutil.disk_usage(work_folder).free < extent_of(context.data.database, context.checkpoints.folder).bytes * 2:
            copies = copies_of(target)
        remove(draft, copies_of(target))
        copies.mkdir(mode=0o700)
        with open(draft, "xb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            plain = target.suffix == ".tar"
            with tarfile.open(fileobj=file, mode="w") if plain else _compressed(file) as tar:
                archive = _Archive(tar, copies, cancelled, _wipers(context))
                for worktree in worktrees:
                    _leave_out_copies(archive, worktree, context.data.root)
                sessions, events = _add_data(archive, context)
            file.flush()
            os.fsync(file.fileno())
        if os.path.lexists(target):
            raise Conflict(f"{target} was made meanwhile. Choose another name.")
        draft.rename(target)
    except (OSError, sqlite3.Error) as error:
        raise StorageError(f"No backup was made in {target}: {getattr(error, 'strerror', None) or error}.") from error
    finally:
        with contextlib.suppress(OSError):
            remove(copies, draft)
    more = len(archive.notes) - _MAX_NOTES
    notes = (*archive.notes[:_MAX_NOTES], *([f"And {more} more files."] if more > 0 else []))
    if repository := repository_root(target.parent):
        notes += (f"It lies in the repository {printable(str(repository))}. Keep it out of commits and worktrees.",)
    return Backup(
        file=printable(str(target)), bytes=target.stat().st_size, sessions=sessions, events=events, notes=notes
    )


def _leave_out_copies(archive: "_Archive", worktree: Worktree, data: Path) -> None:
    """Dependencies that are only copies of the project's are marked as due, so that the next turn copies them again."""
    folder = supplied.folder_of(worktree.path)
    archive.left_out |= {folder / "incoming", supplied.ahead_folder(worktree.path)}
    record = supplied.read(worktree.path)
    if not (record and folder.is_relative_to(data) and (copied := mere_copies(worktree))):
        return
    record.first_copied = record.copied_until
    marks = {
        supplied.record_file(worktree.path): json.dumps(record.model_dump()),
        supplied.due_mark(worktree.path): worktree.model_dump_json(),
    }
    for path, text in marks.items():
        write_atomically(copy := archive.copies / path.name, text)
        archive.add(copy, str(path.relative_to(data)))
    archive.left_out |= {*marks, *(Path(worktree.path, each) for each in copied)}


def _wipers(context: Context) -> dict[str, Callable[[Path], None]]:
    """By the folder in the archive whose databases each takes the logins out of."""
    stores = context.data.conversations.name
    return {f"{stores}/{host.name}/": host.wipe_copy for host in context.hosts if host.wipe_copy}


def _compressed(file: BinaryIO) -> tarfile.TarFile:
    return tarfile.open(fileobj=file, mode="w:gz", compresslevel=1)  # Much of it is compressed already.


def _add_data(archive: "_Archive", context: Context) -> tuple[int, int]:
    data, store = context.data, context.checkpoints
    counts = space.counts(archive.add_database(data.database, data.database.name, space.disown))
    if store.folder.is_dir():
        store.copy_to(copy := archive.copies / store.folder.name)
        archive.add(copy, store.folder.name)
    # Whoever had the token could drive the hub, and a new one is made by itself.
    left_out = {data.runs, data.hosts, data.proofs, data.token_file, reserve_of(data), store.folder, data.database}
    left_out |= {Path(f"{data.database}{ending}") for ending in _SIDE_FILES}
    _add_schedules(archive, data.schedules)
    for entry in sorted(set(data.root.iterdir()) - left_out):
        # Settings are often links into dotfiles. No command can make a link here.
        with_databases = entry in (data.chat, data.conversations, data.memory)
        archive.add(Path(os.path.realpath(entry)), entry.name, with_databases)
    return counts


def _add_schedules(archive: "_Archive", folder: Path) -> None:
    """They are stored paused, or a restored copy would do again what the original does, or has done since."""
    found, _ = ScheduleBook(folder).read_all()
    for stored in found:
        name = f"{stored.schedule.id}.json"
        write_atomically(copy := archive.copies / name, stored.halted().model_dump_json())
        archive.add(copy, f"{folder.name}/{name}")
        archive.left_out.add(Path(os.path.realpath(folder), name))
    if any(each.schedule.next_at for each in found):
        archive.notes.append("Its schedules are paused. After a restore, `bridge schedule resume` starts each again.")


class _Exactly:
    """A file that shrinks while it is read must not shift all that follows it in the archive."""

    def __init__(self, file: BinaryIO, cancelled: threading.Event) -> None:
        self._file, self._cancelled = file, cancelled

    def read(self, size: int = 0, /) -> bytes:
        if self._cancelled.is_set():
            raise Conflict("The backup was stopped.")
        return self._file.read(size).ljust(size, b"\0")


class _Archive:
    def __init__(
        self,
        tar: tarfile.TarFile,
        copies: Path,
        cancelled: threading.Event,
        wipers: Mapping[str, Callable[[Path], None]],
    ) -> None:
        self._tar, self.copies, self._cancelled, self._wipers = tar, copies, cancelled, wipers
        self.notes: list[str] = []
        self.left_out: set[Path] = set()

    def add_database(self, path: Path, name: str, amend: Callable[[Path], None] = lambda copy: None) -> Path:
        """Returns the copy."""
        space.snapshot(path, copy := Path(tempfile.mkdtemp(dir=self.copies), "copy"))
        copy.chmod(0o600)
        amend(copy)
        for folder, wipe in self._wipers.items():
            if name.startswith(folder):
                wipe(copy)
        self.add(copy, name)
        return copy

    def add(self, top: Path, top_name: str, with_databases: bool = False) -> None:
        """Sockets and pipes are left out, and links are stored as links."""
        todo = [(top, top_name)]
        while todo:
            path, name = todo.pop()
            if path in self.left_out:
                continue
            try:
                mode = path.lstat().st_mode
                if stat.S_ISDIR(mode):
                    todo += ((path / each, f"{name}/{each}") for each in sorted(os.listdir(path), reverse=True))
                is_file = stat.S_ISREG(mode)
                if is_file and with_databases and name.endswith(_SIDE_FILES):
                    continue
                is_database = is_file and with_databases and path.suffix == ".db"
                file = _opened(path) if is_file and not is_database else None
                info = self._tar.gettarinfo(path, name, file)
            except FileNotFoundError:
                continue
            except OSError as error:
                self.notes.append(f"{printable(name)} was left out: {error.strerror}.")
                continue
            if is_database:
                self._add_lesser_database(path, name)
            elif file:
                with file:
                    self._add_file(info, file, name)
            elif stat.S_ISDIR(mode) or stat.S_ISLNK(mode):
                self._tar.addfile(info)

    def _add_lesser_database(self, path: Path, name: str) -> None:
        """Damage to one channel or conversation must not cost all else its backup."""
        try:
            self.add_database(path, name)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise
            self.notes.append(f"{printable(name)} was left out: {error}.")

    def _add_file(self, info: tarfile.TarInfo, file: BinaryIO, name: str) -> None:
        before = os.fstat(file.fileno())
        self._tar.addfile(info, _Exactly(file, self._cancelled))
        if os.fstat(file.fileno()).st_mtime_ns != before.st_mtime_ns:
            self.notes.append(f"{printable(name)} was changed while it was copied.")


def _opened(path: Path) -> BinaryIO:
    """A command may have put a link or a pipe in the file's place by now."""
    return open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK))
