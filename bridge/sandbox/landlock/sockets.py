"""A command's sockets, on a loopback and a disk that it shares with the machine.

If a call were checked and then let go on, the command could swap the address or the socket in between. So the
supervisor makes each socket, and keeps a copy until that is connected or listens. It cannot take a copy later, since
containers forbid `pidfd_getfd`.
"""

import _socket
import _struct as struct
import _thread
import errno
import os
import select
import stat

from bridge.sandbox.control.supervisor import kernel
from bridge.sandbox.control.supervisor.lookup import AT_FDCWD, own
from bridge.sandbox.landlock import addresses, memory
from bridge.sandbox.landlock.caller import ConfinedThread
from bridge.sandbox.landlock.family import SessionFamily, link_of
from bridge.sandbox.landlock.refusals import DATAGRAM, LISTENING, RefusalRecord
from bridge.sandbox.launcher import system, witness

_TCP, _UNIX, _ROUTES, _INERT = "tcp", "unix", "routes", "inert"
_KIND, _LONGEST_ADDRESS, _SWEEP_AT = 0xF, 128, 64
_INTERNET = (_socket.AF_INET, _socket.AF_INET6)


class SocketCopy:
    def __init__(self, descriptor: int, use: str, kind: int) -> None:
        self.descriptor, self.use, self.kind = descriptor, use, kind
        self.inode = os.fstat(descriptor).st_ino
        self.link = f"socket:[{self.inode}]"
        self.holder: tuple[int, int] | None = None
        """Once it is bound: a process that has it, and its number there."""


class SocketCalls:
    """A method with the name of a call makes it. One that returns True has answered."""

    def __init__(
        self,
        listener: kernel.CallListener,
        reach: addresses.AddressRules,
        family: SessionFamily,
        refusals: RefusalRecord,
    ) -> None:
        self._listener, self._reach, self._family, self._refusals = listener, reach, family, refusals
        self._copies: dict[str, SocketCopy] = {}
        self._sweep_at = _SWEEP_AT

    def socket(self, call: int, caller: ConfinedThread, domain: int, flags: int, protocol: int, *_: int) -> bool:
        domain, flags, protocol = map(memory.signed, (domain, flags, protocol))
        kind = flags & _KIND
        if domain in _INTERNET and kind == _socket.SOCK_STREAM and protocol in (0, _socket.IPPROTO_TCP):
            use = _TCP
        elif domain == _socket.AF_UNIX and kind in (_socket.SOCK_STREAM, _socket.SOCK_SEQPACKET):
            use = _UNIX
        elif domain == _socket.AF_NETLINK and protocol == _socket.NETLINK_ROUTE:
            use = _ROUTES  # It lists the interfaces, and without capabilities changes nothing.
        elif domain in (*_INTERNET, _socket.AF_UNIX) and kind == _socket.SOCK_DGRAM:
            # Programs make these just to ask about interfaces, so they get one that answers that and can send nothing.
            if domain in _INTERNET:
                self._refusals.note(witness.NAME, "")
            use, domain, flags, protocol = _INERT, _socket.AF_UNIX, flags & ~_KIND | _socket.SOCK_SEQPACKET, 0
        else:
            raise kernel.failure(errno.EPROTONOSUPPORT if domain in _INTERNET else errno.EAFNOSUPPORT)
        self.sweep()
        made = caller.hold(system.call("socket", domain, flags, protocol))
        if use == _TCP:
            # Undoing this takes a capability. So a server on 0.0.0.0 hears only this machine.
            system.call("setsockopt", made, _socket.SOL_SOCKET, _socket.SO_BINDTODEVICE, b"lo", 3)
        copy = SocketCopy(os.dup(made), use, kind)
        self._copies[copy.link] = copy
        self._listener.answer_with(call, made, flags)
        return True

    def socketpair(
        self, call: int, caller: ConfinedThread, _: int, flags: int, __: int, result: int, *___: int
    ) -> None:
        """A pair for datagrams becomes one for packets, which works alike but reaches only its other end."""
        ends = _socket.socketpair(_socket.AF_UNIX, _socket.SOCK_SEQPACKET | flags & _socket.SOCK_NONBLOCK)
        numbers = [self._listener.add_descriptor(call, end.fileno(), flags) for end in ends]
        for end in ends:
            end.close()
        memory.write(caller.thread, result, struct.pack("2i", *numbers))

    def sweep(self) -> None:
        """Drops the copies of sockets that the command has closed. A bound one would keep its port taken."""
        copies = list(self._copies.values())
        if len(copies) < self._sweep_at and all(link_of(*each.holder) == each.link for each in copies if each.holder):
            return
        holders = {link: (process, number) for process, number, link in self._family.open_files()}
        for copy in copies:
            if copy.link not in holders:
                self._drop(copy)
            elif copy.holder:
                copy.holder = holders[copy.link]
        self._sweep_at = 2 * len(self._copies) + _SWEEP_AT

    def _drop(self, copy: SocketCopy) -> None:
        os.close(self._copies.pop(copy.link).descriptor)

    def _copy_of(self, caller: ConfinedThread, number: int) -> SocketCopy | None:
        """None for a socket that is connected or listens already."""
        if not (link := link_of(caller.thread, memory.signed(number))).startswith("socket:"):
            raise kernel.failure(errno.ENOTSOCK if link else errno.EBADF)
        return self._copies.get(link)

    def _address(self, caller: ConfinedThread, address: int, size: int) -> bytes:
        if not 2 <= memory.signed(size) <= _LONGEST_ADDRESS:
            raise kernel.failure(errno.EINVAL)
        return memory.read(caller.thread, address, memory.signed(size))

    def bind(self, call: int, caller: ConfinedThread, number: int, at: int, size: int, *_: int) -> None:
        self.sweep()
        address = self._address(caller, at, size)
        if (copy := self._copy_of(caller, number)) is None:
            raise kernel.failure(errno.EINVAL)
        if copy.use == _INERT:
            self._refusals.note(DATAGRAM, "")
            raise kernel.failure(errno.EACCES)
        if copy.use == _UNIX:
            self._bind_unix(caller, copy, address)
        else:
            if copy.use == _TCP:
                self._reach.check_binding(address)
            system.call("bind", copy.descriptor, address, len(address))
        copy.holder = caller.thread, memory.signed(number)
        if copy.use == _ROUTES:
            self._drop(copy)

    def _bind_unix(self, caller: ConfinedThread, copy: SocketCopy, address: bytes) -> None:
        if b"\n" in (os.fsencode(path) if (path := addresses.path_in(address)) else address):
            raise kernel.failure(errno.EINVAL)  # It would pass for more rows in the kernel's list.
        if not path:
            system.call("bind", copy.descriptor, address, len(address))
            self._family.add_socket(addresses.abstract_key(addresses.name_of(copy.descriptor), copy.kind), copy.inode)
            return
        spot = caller.find(AT_FDCWD, path, follow=False)
        if spot.mode:
            raise kernel.failure(errno.EADDRINUSE)
        caller.check_changing(spot.path)
        caller.take_umask()
        # Programs read the name back, so it is kept as typed wherever it means the same to us.
        is_plain = os.path.join(os.readlink(f"/proc/{caller.thread}/cwd"), path) == spot.path
        os.fchdir(caller.descriptor(AT_FDCWD) if is_plain else spot.folder)
        try:
            for name in (path,) if is_plain else (spot.path, spot.name):
                if len(address := addresses.unix(name)) <= addresses.LONGEST_UNIX:
                    break
            system.call("bind", copy.descriptor, address, len(address))
        finally:
            os.chdir("/")
        self._family.add_socket(addresses.file_key(os.lstat(spot.name, dir_fd=spot.folder)), copy.inode)

    def listen(self, call: int, caller: ConfinedThread, number: int, backlog: int, *_: int) -> None:
        if (copy := self._copy_of(caller, number)) is None:
            return  # Servers call it again on a socket that they were handed.
        if copy.use == _TCP:
            if not self._reach.serves:
                self._refusals.note(LISTENING, "")
                raise kernel.failure(errno.EACCES)
            self._reach.check_binding(addresses.name_of(copy.descriptor))
            self._family.add_socket(addresses.TCP_KEY, copy.inode)
        system.call("listen", copy.descriptor, memory.signed(backlog))
        self._drop(copy)

    def check_not_hidden(self, caller: ConfinedThread, at: int, size: int) -> None:
        """For a command that has left the sandbox, which makes its own connections."""
        try:
            path = addresses.path_in(self._address(caller, at, size))
            real = caller.reach(AT_FDCWD, path, follow=True)[1] if path else ""
        except OSError:
            return  # It fails by itself, or has become a user who cannot enter the data folder.
        if real and not self._reach.is_granted(real):
            caller.check_reading(real)

    def connect(self, call: int, caller: ConfinedThread, number: int, at: int, size: int, *_: int) -> bool:
        address, files = self._address(caller, at, size), []
        if (copy := self._copy_of(caller, number)) is None:
            raise kernel.failure(errno.EISCONN)
        if copy.use == _INERT:
            raise kernel.failure(errno.ENETUNREACH)
        if copy.use == _TCP:
            self._reach.check_tcp(address)
        elif copy.use == _UNIX and (path := addresses.path_in(address)):
            held, real = caller.reach(AT_FDCWD, path, follow=True)
            if not stat.S_ISSOCK((status := os.fstat(held)).st_mode):
                raise kernel.failure(errno.ECONNREFUSED)
            self._reach.check_unix(addresses.file_key(status), real)
            files.append(os.dup(held))
            address = addresses.unix(own(files[0]))
        elif copy.use == _UNIX:
            self._reach.check_unix(addresses.abstract_key(address, copy.kind), "")
        del self._copies[copy.link]
        try:
            # A server with a full queue makes it wait, and may need calls of its own answered.
            _thread.start_new_thread(self._make_connection, (call, copy, address, files))
        except RuntimeError:
            self._copies[copy.link] = copy
            raise
        return True

    def _make_connection(self, call: int, copy: SocketCopy, address: bytes, files: list[int]) -> None:
        error = 0
        try:
            system.call("connect", copy.descriptor, address, len(address))
        except OSError as failure:
            error = failure.errno or errno.EIO
        (poll := select.poll()).register(copy.descriptor, select.POLLERR)
        if error and (error != errno.EINPROGRESS or poll.poll(0)):
            self._copies[copy.link] = copy  # The command may try again with it.
        else:
            files.append(copy.descriptor)
        for each in files:  # First, or our copy would keep the socket open after the command has closed it.
            os.close(each)
        try:
            self._listener.answer(call, error)
        except FileNotFoundError:
            return  # The thread is gone.
