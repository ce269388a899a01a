"""Each call that the filter hands over, made on the command's behalf."""

import errno
import os
import stat

from . import kernel
from .drafts import LINK, Dealings, Draft, place, read
from .layout import CONFIG, FILE, FROZEN, HOOK, MARK_NAMES, POINTER, REF, exists
from .lookup import AT_FDCWD, MOUNTS, UMASK, CallingThread, Spot, own
from .unsaved import CHANGES, DESTROYS, MOVES, UnsavedFiles

_FOLLOW, _EMPTY_PATH = 0x400, 0x1000
_NO_REPLACE, _EXCHANGE = 1, 2
_PIECE_BYTES = 16 << 20
_CONTROL = "it is a control file, which can make programs run later"
_HOLDS_CONTROL = "control files lie there, which can make programs run later"


class Later(Exception):
    """The call would block, so it must be tried again."""


def _below(folder: str) -> list[str]:
    found, folders = list[str](), [folder]
    while folders:
        with os.scandir(folders.pop()) as entries:
            for entry in entries:
                (folders if entry.is_dir(follow_symlinks=False) else found).append(entry.path)
    return found


class SystemCall:
    """The public methods have the names and the arguments of the calls. One that returns True has answered."""

    def __init__(
        self, listener: kernel.CallListener, number: int, caller: CallingThread, desk: Dealings, unsaved: UnsavedFiles
    ) -> None:
        self._listener, self._id, self._caller, self._desk = listener, number, caller, desk
        self._layout, self._unsaved = desk.layout, unsaved

    def _spot(self, start: int, address: int, follow: bool = False) -> Spot:
        return self._find(start, kernel.read_text(self._caller.thread, address), follow)

    def _find(self, start: int, typed: str, follow: bool) -> Spot:
        """With no link on the way, a path is what it says, which saves asking the kernel where it has led."""
        if (path := self._caller.spelled_out(start, typed)) and self._layout.is_plain(path):
            above, _, name = path.rpartition("/")
            if (folder := kernel.open_plain_folder(MOUNTS.root, above + "/")) >= 0:
                spot = Spot(self._caller.hold(folder), name, "", path)
                if not (follow and stat.S_ISLNK(spot.mode)):
                    return spot
        return self._caller.find(start, typed, follow)

    def open(self, path: int, flags: int, mode: int, *_: int) -> bool:
        return self.openat(AT_FDCWD, path, flags, mode)

    def creat(self, path: int, mode: int, *_: int) -> bool:
        return self.openat(AT_FDCWD, path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, mode)

    def openat(self, start: int, address: int, flags: int, mode: int, *_: int) -> bool:
        flags, mode = flags & 0x7FFFFFFF, mode & 0o7777
        if flags & os.O_PATH:  # The kernel then ignores the flags that write.
            return self._go_on()
        only_new = bool(flags & os.O_CREAT and flags & os.O_EXCL)
        typed = kernel.read_text(self._caller.thread, address)
        if flags & (os.O_CREAT | os.O_TMPFILE):
            self._caller.take_umask()
        # A pipe with no reader must not hold up the reader's own calls.
        added = 0 if only_new else os.O_NONBLOCK & ~flags
        if (path := self._caller.spelled_out(start, typed)) and path != "/dev/tty" and self._layout.is_plain(path):
            self._unsaved.before_open(path, flags)
            how = flags | added | os.O_NOCTTY, mode if flags & os.O_CREAT else 0
            if (
                flags & os.O_TMPFILE != os.O_TMPFILE
                and (opened := kernel.open_plain_file(MOUNTS.root, path, *how)) >= 0
            ):
                return self._hand_over(self._caller.hold(opened), path, flags, added)
        if typed[-1:] == "/" and flags & os.O_CREAT:
            raise kernel.failure(errno.EISDIR)
        is_folder = typed.rpartition("/")[2] in ("", ".", "..")
        spot = self._caller.find(start, typed, follow=is_folder or not (only_new or flags & os.O_NOFOLLOW))
        if (path := spot.path) == "/dev/tty":
            spot = self._caller.find(AT_FDCWD, self._caller.terminal, follow=False)
        if flags & os.O_TMPFILE != os.O_TMPFILE and not self._layout.is_plain(path):
            if flags & os.O_CREAT:
                self._arriving(path)
            if self._desk.kind(path)[0]:
                return self._open_draft(spot, path, flags, mode)
        self._unsaved.before_open(path, flags)
        try:
            descriptor = self._caller.hold(spot.open(flags | added | os.O_NOCTTY, mode))
        except OSError as error:
            waits = error.errno == errno.EAGAIN or (error.errno == errno.ENXIO and stat.S_ISFIFO(spot.mode))
            if waits and added:
                raise (kernel.failure(kernel.RESTART) if self._caller.has_a_signal else Later) from error
            raise
        return self._hand_over(descriptor, path, flags, added)

    def _hand_over(self, descriptor: int, path: str, flags: int, made_non_blocking: int) -> bool:
        if not flags & os.O_DIRECTORY:  # That is part of O_TMPFILE, whose file has no name yet.
            self._desk.touched.add(path)
        if made_non_blocking:
            os.set_blocking(descriptor, True)
        self._listener.answer_with(self._id, descriptor, flags)
        return True

    def _open_draft(self, spot: Spot, path: str, flags: int, mode: int) -> bool:
        now = spot.mode
        if now and flags & os.O_CREAT and flags & os.O_EXCL:
            raise kernel.failure(errno.EEXIST)
        if not (stat.S_ISREG(now) if now else flags & os.O_CREAT):
            raise kernel.failure(errno.EISDIR if stat.S_ISDIR(now) else errno.ELOOP if now else errno.ENOENT)
        if not spot.name or self._desk.kind(path)[0] == FROZEN or len(self._desk.drafts) > 200:
            raise self._desk.refusal(path, _CONTROL)
        if not os.access(spot.name if now else ".", os.W_OK, dir_fd=spot.folder):
            raise kernel.failure(errno.EACCES)
        draft = Draft(spot, read(spot)[0] if now else None, now or mode & ~UMASK.ours, keep=not flags & os.O_TRUNC)
        descriptor = self._caller.hold(draft.open(flags))
        self._desk.drafts.append(draft)
        taken = set(map(int, os.listdir(f"/proc/{self._caller.thread}/fd")))
        # Where the numbers have come near, another thread could take the same one meanwhile.
        free = [each for each in kernel.WATCHED_DESCRIPTORS if each not in taken and len(taken) < 900]
        try:
            self._listener.answer_with(self._id, descriptor, flags, free[0] if free else 0)
        except OSError:  # Its limit of descriptors is lower.
            self._listener.answer_with(self._id, descriptor, flags)
        return True

    def _go_on(self) -> bool:
        """Only for a call that can change no path, whatever the command does to its memory meanwhile."""
        self._listener.answer(self._id, go_on=True)
        return True

    def execve(self, *_: int) -> bool:
        """It is handed over only so that finished drafts land before the next program looks for them."""
        return self._go_on()

    def chroot(self, *_: int) -> bool:
        MOUNTS.root = -1
        return self._go_on()

    def umask(self, mask: int, *_: int) -> bool:
        if UMASK.is_everyones:
            self._caller.take_umask()
            UMASK.is_everyones = mask & 0o777 == UMASK.ours
        return self._go_on()

    def _landed_draft(self, number: int) -> Draft | None:
        held = os.fstat(self._caller.descriptor(number)) if self._desk.drafts else None
        for draft in self._desk.drafts:
            if held and held.st_size and os.path.samestat(held, os.fstat(draft.memory)) and self._desk.offer(draft):
                return draft
        return None

    def close(self, number: int, *_: int) -> bool:
        try:
            self._landed_draft(number)
        except OSError:
            return self._go_on()  # The draft's end reports the error.
        return self._go_on()

    def fstat(self, number: int, address: int, *_: int) -> bool:
        """Git notes a file's inode and dates before it closes it, and would take any others for an edit."""
        if (draft := self._landed_draft(number)) is None:
            return self._go_on()
        kernel.write_status(self._caller.hold(draft.spot.open(os.O_RDONLY)), self._caller.thread, address)
        return False

    def newfstatat(self, number: int, path: int, address: int, *_: int) -> bool:
        return self._go_on() if path and kernel.read_text(self._caller.thread, path) else self.fstat(number, address)

    def mount(self, *_: int) -> None:
        self._desk.said["A command in the sandbox cannot mount: that would give control files other names."] = None
        raise kernel.failure(errno.EPERM)

    pivot_root = mount

    def other_abi(self, *_: int) -> None:
        self._desk.said["A 32-bit program cannot run in the sandbox. The command has to leave it."] = None
        self.missing()

    def missing(self, *_: int) -> None:
        raise kernel.failure(errno.ENOSYS)

    def _arriving(self, path: str) -> None:
        """A new name can turn its folder into a git folder, and what that holds into control files."""
        if not self._layout.makes_a_git_folder(path):
            return
        folder, _, name = path.rpartition("/")
        self._layout.assumed = folder
        try:
            for each in _below(folder):
                if self._desk.kind(each)[1] == folder:
                    spot = self._caller.find(AT_FDCWD, each, follow=False)
                    self._desk.write(spot, *read(spot))
            if name == "commondir" and os.path.basename(os.path.dirname(folder)) != "worktrees":
                raise self._desk.refusal(path, _CONTROL)
        finally:
            self._layout.assumed = ""

    def _is_guarded(self, path: str, link: str | None) -> bool:
        """For a file or a link that is about to appear. Raises if it may not, whatever it holds."""
        self._arriving(path)
        if self._desk.kind(path)[0] or (path.endswith("/commondir") and exists(f"{path[:-9]}HEAD")):
            return True
        if link is None or self._desk.is_approved(path):
            return False
        # `git init` tries out a link that leads nowhere.
        if self._layout.is_anchored(path) or (self._layout.in_git(path) and ("/" in link or link[:1] == ".")):
            raise self._desk.refusal(path, _HOLDS_CONTROL)
        return False

    def mkdir(self, path: int, mode: int, *_: int) -> None:
        self.mkdirat(AT_FDCWD, path, mode)

    def mkdirat(self, start: int, address: int, mode: int, *_: int) -> None:
        spot = self._spot(start, address)
        self._arriving(path := spot.path)
        kind, holder = self._desk.kind(path)
        # A folder in the place of a settings file stops the program that reads it.
        a_files_name = kind == FILE and path == f"{holder}/{spot.name}" and "." in spot.name[1:]
        if (a_files_name or kind in (CONFIG, FROZEN)) and not spot.mode:
            raise self._desk.refusal(path, _CONTROL)
        self._caller.take_umask()
        os.mkdir(spot.name, mode & 0o7777, dir_fd=spot.folder)
        if len(self._desk.made) < 10_000 and not self._layout.in_packages(path):
            self._desk.made.add(path)

    def mknod(self, path: int, mode: int, device: int, *_: int) -> None:
        self.mknodat(AT_FDCWD, path, mode, device)

    def mknodat(self, start: int, address: int, mode: int, device: int, *_: int) -> None:
        spot = self._spot(start, address)
        if self._is_guarded(spot.path, None):
            raise self._desk.refusal(spot.path, _CONTROL)
        self._caller.take_umask()
        os.mknod(spot.typed, mode & 0xFFFF, device & 0xFFFFFFFF, dir_fd=spot.folder)
        self._desk.touched.add(spot.path)

    def symlink(self, target: int, path: int, *_: int) -> None:
        self.symlinkat(target, AT_FDCWD, path)

    def symlinkat(self, target_at: int, start: int, address: int, *_: int) -> None:
        target, spot = kernel.read_text(self._caller.thread, target_at), self._spot(start, address)
        if spot.mode:
            raise kernel.failure(errno.EEXIST)
        self._desk.touched.add(spot.path)
        if self._is_guarded(spot.path, target):
            self._desk.write(spot, os.fsencode(target), LINK)
        else:
            os.symlink(target, spot.typed, dir_fd=spot.folder)

    def link(self, old: int, new: int, *_: int) -> None:
        self.linkat(AT_FDCWD, old, AT_FDCWD, new, 0)

    def linkat(self, old_start: int, old_at: int, new_start: int, new_at: int, flags: int, *_: int) -> None:
        name, new = kernel.read_text(self._caller.thread, old_at), self._spot(new_start, new_at)
        if flags & _EMPTY_PATH and not name:
            old = Spot(self._caller.descriptor(old_start), "")
        else:
            old = self._find(old_start, name, follow=bool(flags & _FOLLOW))
        if not new.mode:
            self._desk.touched.add(new.path)
        if self._is_guarded(new.path, self._link_at(old)) or self._desk.kind(old.path)[0]:
            if new.mode:
                raise kernel.failure(errno.EEXIST)
            # A second name for a control file would be a way to write it, so the command gets a copy.
            (self._desk.write if self._desk.kind(new.path)[0] else place)(new, *read(old))
        elif old.name:
            try:
                os.link(old.name, new.typed, src_dir_fd=old.folder, dst_dir_fd=new.folder, follow_symlinks=False)
            except OSError as error:
                if error.errno != errno.EXDEV or new.slash or self._caller.program != "uv":
                    raise
                self._copy(old, new)
        else:
            os.link(own(old.folder), new.typed, dst_dir_fd=new.folder, follow_symlinks=True)

    def _copy(self, old: Spot, new: Spot) -> None:
        """uv cannot link from its cache's layer. Its own copy would be the same, and cost five calls for each file."""
        if not stat.S_ISREG(old.mode):
            raise kernel.failure(errno.EXDEV)
        source = self._caller.hold(old.open(os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY))
        status = os.fstat(source)
        copy, left = self._caller.hold(new.open(os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)), status.st_size
        try:
            while left > 0 and (count := os.sendfile(copy, source, None, min(left, _PIECE_BYTES))):
                left -= count
                if left and not self._caller.program:  # A huge copy must end with its command.
                    raise kernel.failure(errno.EINTR)
            os.fchmod(copy, status.st_mode & 0o777)
        except OSError:
            os.unlink(new.name, dir_fd=new.folder)
            raise

    def _link_at(self, spot: Spot) -> str | None:
        return os.readlink(spot.name, dir_fd=spot.folder) if stat.S_ISLNK(spot.mode) else None

    def unlink(self, path: int, *_: int) -> None:
        self.unlinkat(AT_FDCWD, path)

    def unlinkat(self, start: int, address: int, *_: int) -> None:
        spot = self._spot(start, address)
        if spot.name not in (".", "..") and (mode := kernel.mode_to_move(spot.folder, spot.name)):
            self._leaving(spot, spot.path)
            if not stat.S_ISDIR(mode):
                self._unsaved.before(DESTROYS, spot.path)
                self._desk.touched.add(spot.path)
        os.unlink(spot.typed, dir_fd=spot.folder)

    def _leaving(self, spot: Spot, path: str) -> None:
        if self._desk.kind(path)[0] not in ("", REF):
            if spot.mode and not stat.S_ISDIR(spot.mode):
                self._desk.removing(path, self._caller.program == "git")
        elif spot.name in ("HEAD", "index") and exists(record := f"{os.path.dirname(path)}/gitdir"):
            # A worktree that the sandbox hides looks deleted, and `git worktree prune` would drop its record.
            why = self._desk.hub.ask("prune", record) if self._desk.kind(record)[0] == POINTER else ""
            if why:
                raise self._desk.refusal(path, why)

    def rename(self, old: int, new: int, *_: int) -> None:
        self.renameat2(AT_FDCWD, old, AT_FDCWD, new, 0)

    def renameat(self, old_start: int, old: int, new_start: int, new: int, *_: int) -> None:
        self.renameat2(old_start, old, new_start, new, 0)

    def renameat2(self, old_start: int, old_at: int, new_start: int, new_at: int, flags: int, *_: int) -> None:
        old, new = self._spot(old_start, old_at), self._spot(new_start, new_at)
        if not (mode := old.mode):
            raise kernel.failure(errno.ENOENT)
        if flags & _NO_REPLACE and new.mode:
            raise kernel.failure(errno.EEXIST)
        judged = self._moving(old, mode, new)
        self._unsaved.before(MOVES, old.path)
        self._unsaved.before(MOVES if flags & _EXCHANGE else DESTROYS, new.path)
        for spot in (old, new):
            kernel.mode_to_move(spot.folder, spot.name)
            self._desk.touched.add(spot.path)
        if flags & _EXCHANGE and (judged or self._moving(new, new.mode, old)):
            raise self._desk.refusal(new.path, _CONTROL)
        if not stat.S_ISDIR(mode) and old.path != new.path:
            self._leaving(old, old.path)
            if judged:
                self._desk.write(new, *read(old))
                os.unlink(old.name, dir_fd=old.folder)
                return
        kernel.rename(old.folder, old.typed, new.folder, new.typed, flags & 0xFF)

    def _moving(self, old: Spot, mode: int, new: Spot) -> bool:
        """Returns whether the content has to be judged."""
        source, target, layout, desk = old.path, new.path, self._layout, self._desk
        if not stat.S_ISDIR(mode):
            return self._is_guarded(target, self._link_at(old) if stat.S_ISLNK(mode) else None)
        if layout.root_of(source) and not desk.is_approved(source):
            of_a_root = desk.kind(source)[0] in (FILE, HOOK, FROZEN) and desk.kind(source)[1] in layout.roots
            if of_a_root or layout.is_pinned(source):
                raise desk.refusal(source, _HOLDS_CONTROL)
        if not layout.root_of(target) or desk.is_approved(target):
            return False
        self._arriving(target)
        plain = not any(desk.kind(each)[0] or layout.is_anchored(each) for each in (source, target))
        plain = plain and (layout.in_git(source) or not layout.in_git(target)) and new.name not in MARK_NAMES
        if plain and layout.in_packages(source) and not layout.in_packages(target):
            arrivals = (target + each[len(source) :] for each in _below(source))
            plain = not any(desk.kind(each)[0] == FILE or layout.is_anchored(each) for each in arrivals)
        if not plain and (os.listdir(source) or desk.kind(target)[0]):
            # `mv` and most libraries then copy it, and each file is judged by itself.
            if len(desk.said) < 10:
                desk.said[f"{source} can be moved only file by file, as `mv` does: {_HOLDS_CONTROL}."] = None
            raise kernel.failure(errno.EXDEV)
        return False

    def truncate(self, address: int, size: int, *_: int) -> None:
        spot = self._spot(AT_FDCWD, address, follow=True)
        if self._desk.kind(spot.path)[0]:
            raise self._desk.refusal(spot.path, _CONTROL)
        self._unsaved.before(DESTROYS, spot.path)
        self._desk.touched.add(spot.path)
        os.truncate(own(self._caller.hold(spot.open(os.O_PATH))), size - (size >> 63 << 64))

    def chmod(self, path: int, mode: int, *_: int) -> None:
        self.fchmodat(AT_FDCWD, path, mode)

    def fchmodat(self, start: int, address: int, mode: int, *_: int) -> None:
        self._change_mode(self._spot(start, address, follow=True), mode & 0o7777)

    def fchmod(self, number: int, mode: int, *_: int) -> None:
        self._change_mode(Spot(self._caller.descriptor(number), ""), mode & 0o7777)

    def _change_mode(self, spot: Spot, mode: int) -> None:
        if self._desk.kind(path := spot.path)[0] in (FILE, HOOK, FROZEN) and path not in self._desk.landed:
            if self._desk.hub.ask("change_mode", path, mode):  # It was set aside.
                return
            if spot.mode and (spot.mode ^ mode) & 0o500:  # That would switch a hook on or off.
                raise self._desk.refusal(path, _CONTROL)
        if not stat.S_ISDIR(spot.mode):
            self._unsaved.before(CHANGES, path)
            self._desk.touched.add(path)
        os.chmod(own(self._caller.hold(spot.open(os.O_PATH)) if spot.name else spot.folder), mode)
