"""Hears a command's writes and connections as it makes them, and records those that the sandbox refuses.

A process can have one seccomp listener. Where the supervisor of control files has it, that hands its calls on to the
witness. Otherwise the witness has its own. The mounts and the network namespace do the refusing, with one exception:
no mount can tell a socket of the machine's from one of the session's. So the witness makes each connection itself.
"""

import _socket
import _struct as struct
import errno
import os
import select
import stat

from bridge.sandbox.control.supervisor import kernel
from bridge.sandbox.control.supervisor.lookup import AT_FDCWD, MOUNTS, CallingThread
from bridge.sandbox.launcher import connecting, system

WRITE, NO_FOLDER, ADDRESS, NAME, PORT, SOCKET = "write", "no folder", "address", "name", "port", "socket"
FOREIGN = "foreign"

_NAMES = {number: name for name, number in kernel.NUMBERS.items()}
# For each call, the paths that it changes: the arguments with the folder and the name, and whether it must be new.
TARGETS: dict[str, tuple[tuple[int | None, int, bool | None], ...]] = {
    **dict.fromkeys(("open", "creat"), ((None, 0, None),)),
    "openat": ((0, 1, None),),
    **dict.fromkeys(("mkdir", "mknod"), ((None, 0, True),)),
    **dict.fromkeys(("mkdirat", "mknodat"), ((0, 1, True),)),
    **dict.fromkeys(("unlink", "truncate", "chmod"), ((None, 0, False),)),
    **dict.fromkeys(("unlinkat", "fchmodat"), ((0, 1, False),)),
    **dict.fromkeys(("link", "symlink"), ((None, 1, True),)),
    "symlinkat": ((1, 2, True),),
    "linkat": ((2, 3, True),),
    "rename": ((None, 0, False), (None, 1, None)),
    **dict.fromkeys(("renameat", "renameat2"), ((0, 1, False), (2, 3, None))),
}
_FLAGS_AT = {"open": 1, "openat": 2}
_MOST_OF_A_KIND = 200
_SOCK_DIAG, _BY_FAMILY, _DUMP, _SHOW_FILE, _FILE_ATTRIBUTE = 4, 20, 0x301, 2, 1


class Witness:
    def __init__(self, own_sockets: list[str], overlays: list[str]) -> None:
        """At or below `own_sockets` are the hub's. `overlays` are those that cannot copy another user's files."""
        self._own_sockets, self._overlays = own_sockets, overlays
        self._record = system.call("memfd_create", b"refused", 1)
        self._seen: dict[str, set[str]] = {}
        self._for_sockets = system.Courier()
        self._diagnosis: list[int] = []
        self._for_listener: system.Courier | None = None

    def listen(self) -> None:
        """Starts a process of its own, which lasts as long as any process of the command."""
        self._for_listener = system.Courier()
        if os.fork():
            return
        try:
            os.setsid()
            self._for_listener.sender.close()
            nowhere = os.open(os.devnull, os.O_RDWR)
            for stream in (0, 1, 2):
                os.dup2(nowhere, stream)
            os.chdir("/")
            self._serve(kernel.CallListener(self._for_listener.receive(wait=True)[0]))
        finally:
            os._exit(0)

    def submit(self) -> None:
        """For the command's side, once it is in the cell."""
        try:
            diagnosis = _socket.socket(_socket.AF_NETLINK, _socket.SOCK_RAW, _SOCK_DIAG)
            self._for_sockets.send([diagnosis.fileno()])
            if self._for_listener:
                self._for_listener.send([kernel.install_filter(only={*TARGETS, "connect", "execve"})])
        except OSError:
            return  # The kernel has no listeners, or one is above us already. The command then gets fewer notes.

    def refusals(self) -> list[tuple[str, str]]:
        words = os.fsdecode(os.pread(self._record, 1 << 22, 0)).split("\0")
        return list(zip(words[::2], words[1::2], strict=False))

    def _serve(self, listener: kernel.CallListener) -> None:
        poll, programs = select.poll(), 0
        poll.register(listener.descriptor, select.POLLIN)
        while poll.poll()[0][1] & select.POLLIN:
            try:
                call = listener.receive()
                # Until it starts the shell, the only program is bubblewrap, which is building the sandbox.
                if programs < 2 and _NAMES.get(call[2]) == "execve" and (programs := programs + 1) == 2:
                    MOUNTS.follow(call[1])
                if programs < 2:
                    listener.answer(call[0], go_on=True)
                elif call[2] not in _NAMES:
                    listener.answer(call[0], errno.ENOSYS)
                elif _NAMES[call[2]] == "connect":
                    self.connect(listener, call)
                else:
                    self.hear(call)
                    listener.answer(call[0], go_on=True)
            except FileNotFoundError:
                continue  # A signal took the call back.

    def hear(self, call: tuple[int, ...]) -> None:
        """Takes a call that changes a file, as the listener gives it."""
        caller, name, arguments = CallingThread(call[1]), _NAMES.get(call[2], ""), call[3:]
        try:
            flags = arguments[_FLAGS_AT[name]] if name in _FLAGS_AT else os.O_CREAT
            for start, address, new in TARGETS.get(name, ()):
                folder, path = AT_FDCWD if start is None else arguments[start], arguments[address]
                follow = name in ("open", "openat", "creat", "truncate", "chmod", "fchmodat")
                if not self._changing(caller, folder, path, flags & os.O_CREAT != 0 and new, follow):
                    break
        except (OSError, ValueError, IndexError, OverflowError):
            return  # The call fails by itself.
        finally:
            caller.release()

    def connect(self, listener: kernel.CallListener, call: tuple[int, ...]) -> None:
        """Answers the call, at once or when the connection stands."""
        connection = connecting.ConnectCall(listener, call)
        try:
            connection.take()
            if path := connection.path:
                connection.lead_to(self._socket_file(connection.caller, path))
            elif connection.protocol.startswith(("TCP", "UDP")):
                self._note_address(connection.address, is_stream=connection.protocol.startswith("TCP"))
            connection.start()
        except OSError as error:
            connection.finish(error.errno or errno.EIO)
        except (ValueError, IndexError, OverflowError):
            connection.finish(errno.EINVAL)

    def _note(self, kind: str, what: str) -> None:
        # Python writes these wherever it can, and does without them elsewhere.
        seen = self._seen.setdefault(kind, set())
        if what not in seen and len(seen) < _MOST_OF_A_KIND and "/__pycache__" not in what:
            seen.add(what)
            os.write(self._record, os.fsencode(f"{kind}\0{what}\0"))

    def _changing(self, caller: CallingThread, start: int, address: int, new: bool | None, follow: bool) -> bool:
        """Returns False if the call would fail outside the sandbox too."""
        path = kernel.read_text(caller.thread, address)
        try:
            spot = caller.find(start, path, follow)
        except FileNotFoundError:
            if new is not False:
                above = os.readlink(f"/proc/self/fd/{caller.descriptor(start)}") if path[:1] != "/" else ""
                self._note(NO_FOLDER, os.path.normpath(os.path.join(above, path)))
            return False
        mode = spot.mode
        if new is not None and new == bool(mode):
            return False
        if mode and not (stat.S_ISREG(mode) or stat.S_ISDIR(mode) or stat.S_ISLNK(mode)):
            return True
        changed = caller.hold(spot.open(os.O_PATH)) if mode and follow else spot.folder
        if os.fstatvfs(changed).f_flag & os.ST_RDONLY:
            self._note(WRITE, spot.path)
        elif self._overlays and system.within(spot.path, *self._overlays):
            found = os.fstat(changed)
            if (found.st_uid, found.st_gid) != (os.getuid(), os.getgid()):
                self._note(FOREIGN, spot.path)
        return True

    def _note_address(self, target: bytes, is_stream: bool) -> None:
        family, port = struct.unpack("H", target[:2].ljust(2))[0], int.from_bytes(target[2:4])
        if family not in (_socket.AF_INET, _socket.AF_INET6):
            return
        host = _socket.inet_ntop(family, target[4:8] if family == _socket.AF_INET else target[8:24])
        if not is_stream:
            # Programs connect other datagram sockets just to learn their own address.
            if port == 53:
                self._note(NAME, "")
        elif host.removeprefix("::ffff:").startswith("127.") or host in ("::1", "::", "0.0.0.0"):
            self._note(PORT, str(port))
        else:
            self._note(ADDRESS, f"[{host}]:{port}" if ":" in host else f"{host}:{port}")

    def _socket_file(self, caller: CallingThread, path: str) -> int:
        """Returns a descriptor of it, unless it is a socket of the machine's."""
        try:
            spot = caller.find(AT_FDCWD, path, follow=True)
            file = caller.hold(spot.open(os.O_PATH))
        except FileNotFoundError:
            self._note(SOCKET, path)
            raise
        found = os.fstat(file)
        if not stat.S_ISSOCK(found.st_mode):  # It can be a link by now.
            raise kernel.failure(errno.ECONNREFUSED)
        if system.within(spot.path, *self._own_sockets) or self._is_the_cells(found):
            return file
        self._note(SOCKET, spot.path)
        raise kernel.failure(errno.ECONNREFUSED)

    def _is_the_cells(self, found: os.stat_result) -> bool:
        """Asks the kernel for the files of the cell's sockets. One that cannot list them gets the benefit of doubt."""
        self._diagnosis = self._diagnosis or self._for_sockets.receive()
        [line], is_there = self._diagnosis, False
        request = struct.pack("BBHIIIII", _socket.AF_UNIX, 0, 0, 0xFFFFFFFF, 0, _SHOW_FILE, 0, 0)
        os.write(line, struct.pack("IHHII", 16 + len(request), _BY_FAMILY, _DUMP, 0, 0) + request)
        device = os.major(found.st_dev) << 20 | os.minor(found.st_dev)
        while True:
            answers = os.read(line, 1 << 16)
            while answers:
                length, kind = struct.unpack_from("IH", answers)
                if kind != _BY_FAMILY:
                    return is_there or struct.unpack_from("i", answers, 16)[0] != 0
                if length >= 44 and struct.unpack_from("H", answers, 34)[0] == _FILE_ATTRIBUTE:
                    inode, its_device = struct.unpack_from("II", answers, 36)
                    # Overlays and btrfs show a device of their own, which has no major number.
                    same_device = its_device == device or not os.major(found.st_dev)
                    is_there = is_there or (inode == found.st_ino & 0xFFFFFFFF and same_device)
                answers = answers[length + 3 & ~3 :]
