"""The calls on files that mounts would have decided: reading, removing folders, and changing attributes."""

import _struct as struct
import _thread
import errno
import fcntl
import os
import stat

from bridge.sandbox.control.supervisor import kernel
from bridge.sandbox.control.supervisor.calls import SystemCall
from bridge.sandbox.control.supervisor.layout import HOOK
from bridge.sandbox.control.supervisor.lookup import AT_FDCWD, Spot, own
from bridge.sandbox.landlock import memory, screening
from bridge.sandbox.landlock.caller import ConfinedThread
from bridge.sandbox.landlock.paths import WRITE
from bridge.sandbox.launcher import system

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
_NO_FOLLOW, _REMOVE_FOLDER, _EMPTY_PATH = 0x100, 0x200, 0x1000
_LARGEST_ATTRIBUTE = 1 << 16
_MAKING = ("mkdir", "mknod", "symlink", "link")
_REPLACING = ("rename", "symlink", "link", "unlink", "rmdir")


class FileCall(SystemCall):
    _caller: ConfinedThread
    name = ""
    """That of the call being made."""

    def _spot(self, start: int, address: int, follow: bool = False) -> Spot:
        spot = super()._find(start, kernel.read_text(self._caller.thread, address), follow)
        rules, name = self._caller.rules, self.name.removesuffix("2").removesuffix("at")
        if rules.access(spot.path) != WRITE:
            # `mkdir -p` and `rm -f` go by these errors.
            if name in _MAKING and spot.mode:
                raise kernel.failure(errno.EEXIST)
            if name not in (*_MAKING, "rename") and not spot.mode:
                raise kernel.failure(errno.ENOENT)
            if name != "mkdir" or not rules.leads_to_writable(spot.path):
                self._caller.check_changing(spot.path)
        if name in _REPLACING and rules.is_fixed(spot.path):
            raise kernel.failure(errno.EEXIST if name in _MAKING and spot.mode else errno.EBUSY)
        return spot

    def _find(self, start: int, typed: str, follow: bool) -> Spot:
        """Only the source of a hard link comes this way. Package managers copy what lies on another device."""
        spot = super()._find(start, typed, follow)
        if self._caller.rules.access(spot.path) != WRITE:
            raise kernel.failure(errno.EXDEV if spot.mode else errno.ENOENT)
        return spot

    def linkat(self, old_start: int, old_at: int, new_start: int, new_at: int, flags: int, *_: int) -> None:
        # Without this flag an empty name fails, as it does for anyone but root, and programs go through /proc.
        super().linkat(old_start, old_at, new_start, new_at, flags & ~_EMPTY_PATH)

    def openat(self, start: int, address: int, flags: int, mode: int, *_: int) -> bool:
        if flags & WRITING:
            return super().openat(start, address, flags, mode)
        caller, flags = self._caller, flags & 0x7FFFFFFF
        held, path = caller.reach(start, kernel.read_text(caller.thread, address), not flags & os.O_NOFOLLOW)
        if path == "/dev/tty":
            held, path = caller.reach(AT_FDCWD, caller.terminal, follow=False)
        kind = os.fstat(held).st_mode
        if flags & os.O_DIRECTORY and not stat.S_ISDIR(kind):
            raise kernel.failure(errno.ENOTDIR)
        if copy := caller.rules.substitutes.get(path):
            kind = os.fstat(held := caller.hold(os.open(copy, os.O_PATH))).st_mode
        else:
            caller.check_reading(path)
        if stat.S_ISFIFO(kind) and not flags & os.O_NONBLOCK:
            _thread.start_new_thread(self._open_pipe, (os.dup(held), flags))
        else:
            opened = caller.hold(os.open(own(held), flags & ~os.O_NOFOLLOW | os.O_NOCTTY))
            self._listener.answer_with(self._id, opened, flags)
        return True

    def _open_pipe(self, held: int, flags: int) -> None:
        """It waits for a writer, whose own calls must be answered meanwhile."""
        descriptors = [held]
        try:
            try:
                descriptors.append(os.open(own(held), flags & ~os.O_NOFOLLOW))
                self._listener.answer_with(self._id, descriptors[1], flags)
            except OSError as error:
                self._listener.answer(self._id, error.errno or errno.EIO)
        except OSError:
            return  # The thread is gone.
        finally:
            for each in descriptors:
                os.close(each)

    def execve(self, *arguments: int) -> bool:
        return self.execveat(AT_FDCWD, arguments[0])

    def execveat(self, start: int, address: int, *_: int) -> bool:
        """Landlock decides. This gives the same error and note as reading the program would."""
        typed = kernel.read_text(self._caller.thread, address)
        self._caller.check_reading(self._caller.reach(start, typed, True)[1] if typed else self._held(start)[1])
        return self._go_on()

    def rmdir(self, path: int, *_: int) -> None:
        spot = self._spot(AT_FDCWD, path)
        os.rmdir(spot.typed, dir_fd=spot.folder)

    def unlinkat(self, start: int, address: int, *rest: int) -> None:
        if not (rest and rest[0] & _REMOVE_FOLDER):
            super().unlinkat(start, address)
            return
        spot = self._spot(start, address)
        os.rmdir(spot.typed, dir_fd=spot.folder)

    def _held(self, number: int) -> tuple[int, str]:
        held = self._caller.descriptor(number)
        return held, os.readlink(own(held))

    def _subject(self, start: int, address: int | None = None, flags: int = 0) -> str:
        """A path of ours to the very file whose attributes are to change. With no address, that is `start`."""
        typed = "" if address is None else kernel.read_text(self._caller.thread, address)
        if address is None or (not typed and flags & _EMPTY_PATH):
            held, path = self._held(start)
        else:
            held, path = self._caller.reach(start, typed, not flags & _NO_FOLLOW)
        # Git renews the date of an object that another repository lends it, and else writes its own.
        self._caller.check_changing(path, is_told=not (self.name.startswith("utime") and "/objects/" in path))
        return own(held)

    def fchmod(self, number: int, mode: int, *_: int) -> None:
        held, path = self._held(number)
        self._caller.check_changing(path)
        self._change_mode(Spot(held, ""), mode & 0o7777)

    def chown(self, path: int, user: int, group: int, *_: int) -> None:
        self.fchownat(AT_FDCWD, path, user, group, 0)

    def lchown(self, path: int, user: int, group: int, *_: int) -> None:
        self.fchownat(AT_FDCWD, path, user, group, _NO_FOLLOW)

    def fchown(self, number: int, user: int, group: int, *_: int) -> None:
        self.fchownat(number, None, user, group, 0)

    def fchownat(self, start: int, address: int | None, user: int, group: int, flags: int, *_: int) -> None:
        subject = self._subject(start, address, flags)
        system.call("chown", subject.encode(), memory.signed(user), memory.signed(group))

    def utime(self, path: int, times: int, *_: int) -> None:
        seconds = struct.unpack("2q", memory.read(self._caller.thread, times, 16)) if times else None
        os.utime(self._subject(AT_FDCWD, path), seconds and (seconds[0], seconds[1]))

    def utimes(self, path: int, times: int, *_: int) -> None:
        self.futimesat(AT_FDCWD, path, times)

    def futimesat(self, start: int, address: int, times: int, *_: int) -> None:
        subject = self._subject(start, address or None)
        if not times:
            os.utime(subject)
            return
        read, read_micros, changed, changed_micros = struct.unpack("4q", memory.read(self._caller.thread, times, 32))
        os.utime(subject, ns=(read * 10**9 + read_micros * 1000, changed * 10**9 + changed_micros * 1000))

    def utimensat(self, start: int, address: int, times: int, flags: int, *_: int) -> None:
        subject = self._subject(start, address or None, flags).encode()
        system.call("utimensat", AT_FDCWD, subject, memory.read(self._caller.thread, times, 32) if times else None, 0)

    def setxattr(self, path: int, *rest: int) -> None:
        self._set_attribute(self._subject(AT_FDCWD, path), *rest)

    def lsetxattr(self, path: int, *rest: int) -> None:
        self._set_attribute(self._subject(AT_FDCWD, path, _NO_FOLLOW), *rest)

    def fsetxattr(self, number: int, *rest: int) -> None:
        self._set_attribute(self._subject(number), *rest)

    def _set_attribute(self, subject: str, name: int, value: int, size: int, flags: int, *_: int) -> None:
        if size > _LARGEST_ATTRIBUTE:
            raise kernel.failure(errno.E2BIG)
        if self._desk.kind(os.readlink(subject))[0] == HOOK:  # An access list sets the mode, which switches a hook.
            raise kernel.failure(errno.EOPNOTSUPP)
        thread = self._caller.thread
        os.setxattr(subject, kernel.read_text(thread, name), memory.read(thread, value, size), memory.signed(flags))

    def removexattr(self, path: int, name: int, *_: int) -> None:
        os.removexattr(self._subject(AT_FDCWD, path), kernel.read_text(self._caller.thread, name))

    def lremovexattr(self, path: int, name: int, *_: int) -> None:
        os.removexattr(self._subject(AT_FDCWD, path, _NO_FOLLOW), kernel.read_text(self._caller.thread, name))

    def fremovexattr(self, number: int, name: int, *_: int) -> None:
        os.removexattr(self._subject(number), kernel.read_text(self._caller.thread, name))

    def ioctl(self, number: int, request: int, address: int, *_: int) -> None:
        """The two requests that `chattr` makes."""
        subject, request = self._subject(number), request & 0xFFFFFFFF
        if not (os.path.isfile(subject) or os.path.isdir(subject)):
            raise kernel.failure(errno.ENOTTY)
        value = memory.read(self._caller.thread, address, 4 if request == screening.SET_FLAGS else 28)
        fcntl.ioctl(self._caller.hold(os.open(subject, os.O_RDONLY | os.O_NONBLOCK)), request, value)
