"""Finding what a command's path names, as the kernel would for that command, and holding on to it."""

import errno
import os
import stat

from . import kernel

AT_FDCWD = -100
_MAX_LINKS = 40
_MOST_STATUSES = 64
_statuses: dict[int, int] = {}
"""Threads' status files, kept open, since a new file needs its maker's umask."""


def own(descriptor: int) -> str:
    """A path that leads to what one of our descriptors holds, wherever that is by now."""
    return f"/proc/self/fd/{descriptor}"


class Mounts:
    """Those of the sandbox. Once its namespace has ended, a mount can still be written, but its paths start at `/`."""

    def __init__(self) -> None:
        self._table = -1
        self._known: set[int] = set()
        self.root = -1
        """The sandbox's, for as long as it is that of every process in it."""

    def follow(self, thread: int) -> None:
        self._table = os.open(f"/proc/{thread}/mountinfo", os.O_RDONLY)  # This also keeps the namespace alive.
        self.root = os.open(f"/proc/{thread}/root", os.O_PATH)

    def have(self, descriptor: int) -> bool:
        if (mount := kernel.mount_of(descriptor)) not in self._known:
            with open(self._table, "rb", closefd=False) as table:
                table.seek(0)
                self._known = {int(line.partition(b" ")[0]) for line in table}
        return mount in self._known


class Umask:
    """Until one of a command's processes sets another, all have the first, which saves asking for each new file."""

    def __init__(self) -> None:
        self.ours = -1
        self.is_everyones = True


MOUNTS, UMASK = Mounts(), Umask()


class Spot:
    """A name in a folder that is held open. With no name, the descriptor holds the thing itself."""

    __slots__ = ("_path", "folder", "name", "slash")

    def __init__(self, folder: int, name: str, slash: str = "", path: str = "") -> None:
        self.folder, self.name, self.slash = folder, name, slash
        self._path = path

    @property
    def path(self) -> str:
        """As it was when first asked for."""
        if self._path:
            return self._path
        if not MOUNTS.have(self.folder):
            status = os.fstat(self.folder)
            if stat.S_ISDIR(status.st_mode) or (stat.S_ISREG(status.st_mode) and status.st_nlink):
                raise kernel.failure(errno.EROFS)
        folder = os.readlink(own(self.folder))
        self._path = f"{folder.rstrip('/')}/{self.name}" if self.name else folder
        return self._path

    @property
    def typed(self) -> str:
        """With the slash that it ended in, which makes the kernel insist on a folder."""
        return self.name + self.slash

    @property
    def mode(self) -> int:
        """0 if nothing is there."""
        try:
            return (os.lstat(self.name, dir_fd=self.folder) if self.name else os.fstat(self.folder)).st_mode
        except FileNotFoundError:
            return 0

    def open(self, flags: int, mode: int = 0) -> int:
        if self.name:
            return os.open(self.name, flags | os.O_NOFOLLOW, mode, dir_fd=self.folder)
        return os.open(own(self.folder), flags & ~os.O_NOFOLLOW, mode)


class CallingThread:
    """The thread whose call is being made. The descriptors that it hands out last until `release`."""

    def __init__(self, thread: int) -> None:
        self.thread = thread
        self._held: list[int] = []

    def hold(self, descriptor: int) -> int:
        self._held.append(descriptor)
        return descriptor

    def release(self) -> None:
        for descriptor in self._held:
            os.close(descriptor)

    def _proc(self, name: str) -> int:
        self._held.append(descriptor := os.open(f"/proc/{self.thread}/{name}", os.O_PATH))
        return descriptor

    def _read(self, name: str) -> bytes:
        return os.read(self.hold(os.open(f"/proc/{self.thread}/{name}", os.O_RDONLY)), 1 << 14)

    def _status(self, field: bytes) -> str:
        try:
            status = os.pread(_statuses[self.thread], 1 << 14, 0)
        except (KeyError, ProcessLookupError):  # The number may have been another thread's.
            if self.thread in _statuses or len(_statuses) >= _MOST_STATUSES:
                while _statuses:
                    os.close(_statuses.popitem()[1])
            _statuses[self.thread] = os.open(f"/proc/{self.thread}/status", os.O_RDONLY)
            status = os.pread(_statuses[self.thread], 1 << 14, 0)
        start = status.index(b"\n%s:" % field) + 1
        return status[start : status.index(b"\n", start)].split()[-1].decode()

    def take_umask(self) -> None:
        if UMASK.ours < 0 or not UMASK.is_everyones:
            UMASK.ours = int(self._status(b"Umask"), 8)
            os.umask(UMASK.ours)

    @property
    def has_a_signal(self) -> bool:
        """The kernel gives a signal for the whole process to its first thread, unless that blocks it."""
        pending = int(self._status(b"SigPnd"), 16)
        if int(self._status(b"Tgid")) == self.thread:
            pending |= int(self._status(b"ShdPnd"), 16)
        return bool(pending & ~int(self._status(b"SigBlk"), 16))

    @property
    def program(self) -> str:
        """Its name. Empty once the thread has ended, or if it hides that."""
        try:
            return os.readlink(f"/proc/{self.thread}/exe").rpartition("/")[2]
        except OSError:
            return ""

    @property
    def terminal(self) -> str:
        """What `/dev/tty` stands for."""
        if not (device := int(self._read("stat").rpartition(b")")[2].split()[4])):
            raise kernel.failure(errno.ENXIO)
        return f"/dev/pts/{os.minor(device)}"

    def descriptor(self, number: int) -> int:
        number = (number & 0x7FFFFFFF) - (number & 0x80000000)
        try:
            return self._proc("cwd" if number == AT_FDCWD else f"fd/{number}")
        except FileNotFoundError:
            raise kernel.failure(errno.EBADF) from None
        except PermissionError:  # A program that forbids core dumps has its list of descriptors closed.
            return self.hold(kernel.copy_descriptor(int(self._status(b"Tgid")), number))

    def spot(self, start: int, address: int) -> Spot:
        return self.find(start, kernel.read_text(self.thread, address), follow=False)

    def spelled_out(self, start: int, path: str) -> str:
        """The path from the sandbox's root, if that takes only joining names. Otherwise empty."""
        if MOUNTS.root < 0:
            return ""
        if path[:1] != "/":
            link = "cwd" if start & 0xFFFFFFFF == AT_FDCWD & 0xFFFFFFFF else f"fd/{start & 0xFFFFFFFF}"
            try:
                path = f"{os.readlink(f'/proc/{self.thread}/{link}')}/{path.removeprefix('./')}"
            except OSError:
                return ""
        ended = path + "/"
        return (
            "" if path[0] != "/" or "//" in ended or "/./" in ended or "/../" in ended or " (deleted)" in path else path
        )

    def find(self, start: int, path: str, follow: bool) -> Spot:
        if not path:
            raise kernel.failure(errno.ENOENT)
        folder = self._proc("root") if path[0] == "/" else self.descriptor(start)
        while path[:3] == "../" and path[3:4] not in ("", "/") and not self._is_root(folder):
            folder, path = self.hold(os.open("..", os.O_PATH, dir_fd=folder)), path[3:]
        above, slash, name = path.rpartition("/")
        if name not in ("", ".", ".."):
            parent = kernel.open_plain_folder(folder, above + slash) if slash else folder
            if parent >= 0:
                spot = Spot(self.hold(parent) if slash else parent, name)
                if not (follow and stat.S_ISLNK(spot.mode)):
                    return spot
        return self._walk(folder, path, follow)

    def _pass_through(self, link: str) -> None:
        """Raises if the command may not follow this link of a process. In a namespace it sees only its own."""

    def _is_root(self, folder: int) -> bool:
        return os.readlink(own(folder)) == os.readlink(f"/proc/{self.thread}/root")

    def _walk(self, folder: int, path: str, follow: bool) -> Spot:
        """The slow way, a name at a time. The kernel's own would take `/` and `/proc/self` to mean ours."""
        root, links = self._proc("root"), 0
        slash = "/" if path[-1] == "/" else ""
        names = [name for name in reversed(path.split("/")) if name] or ["."]
        while names:
            name = names.pop()
            spot = Spot(folder, name, slash)
            if not names and not follow:
                return spot
            if name == ".." and self._is_root(folder):
                continue
            if not stat.S_ISLNK(spot.mode):
                if not names and name not in (".", "..") and not slash:
                    return spot
                folder = self.hold(spot.open(os.O_PATH | os.O_DIRECTORY))
                continue
            if (links := links + 1) > _MAX_LINKS:
                raise kernel.failure(errno.ELOOP)
            where = spot.path
            if where in ("/proc/self", "/proc/thread-self"):
                target = self._status(b"NStgid") + (f"/task/{self._status(b'NSpid')}" if name != "self" else "")
            elif where.startswith("/proc/") and where.count("/") > 2:
                self._pass_through(where)
                folder = self.hold(os.open(name, os.O_PATH, dir_fd=folder))  # It leads to a thing, not to a path.
                continue
            else:
                target = os.readlink(name, dir_fd=folder)
            folder = root if target[0] == "/" else folder
            names += [each for each in reversed(target.split("/")) if each]
        return Spot(folder, "")
