"""The supervisor's life, and what the launcher needs of it."""

import _socket
import errno
import fcntl
import marshal
import os
import select
import sys

from . import kernel
from .calls import Later, SystemCall
from .drafts import Dealings, HubLine, content_of
from .layout import Layout, within
from .lookup import MOUNTS, CallingThread
from .touched import TouchedPaths
from .unsaved import UnsavedFiles

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from bridge.sandbox.launcher.witness import Witness

_NAMES = {number: name for name, number in kernel.NUMBERS.items()} | {kernel.OTHER_ABI: "other_abi"}
_GONE = "The sandbox's supervisor was ended, so from then on the command could neither change files nor start programs."
_RETRY_MS, _QUIET_MS = 10, 2000


class Supervision:
    """The launcher's side. Making one starts the supervisor, which lasts as long as any process of the command."""

    def __init__(self, order: "dict[str, Any]", witness: "Witness", is_root: bool, under_host: bool = True) -> None:
        """`witness` makes each connection, and hears each call that the mounts refused."""
        self._line, theirs = _socket.socketpair(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
        if pid := os.fork():
            theirs.close()
            if under_host:
                os.waitpid(pid, 0)
            return
        try:
            os.setsid()  # The host may end the launcher's group and children, while a server of the command goes on.
            if not (under_host and os.fork()):
                self._line.close()
                nowhere = os.open(os.devnull, os.O_RDWR)
                for stream in (0, 1, 2):
                    os.dup2(nowhere, stream)
                os.chdir("/")
                SupervisorLoop(order, theirs, witness, is_root).serve()
        finally:
            os._exit(0)

    def submit(self) -> None:
        """The last step before bubblewrap. If the supervisor is gone, every call that it would make fails."""
        listener = kernel.install_filter()
        self._line.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, listener.to_bytes(4, sys.byteorder))])

    def report(self) -> tuple[list[str], bool]:
        """For when the command has ended: what to tell the model, and whether some of its work was undone."""
        try:
            self._line.send(b".")
            said, undone = marshal.loads(self._line.recv(1 << 17))
        except (OSError, EOFError):
            return [_GONE], True
        return said, undone


class SupervisorLoop:
    def __init__(self, order: "dict[str, Any]", launcher: _socket.socket, witness: "Witness", is_root: bool) -> None:
        self._launcher, self._witness, self._is_root = launcher, witness, is_root
        self._layout_file = order["layout"]
        self._layout_held = os.open(self._layout_file, os.O_RDONLY)
        self._approved = order["approved"]
        self._lock = os.open(order["lock"], os.O_RDONLY | os.O_CREAT, 0o600)
        layout = self._read_layout()
        touched = TouchedPaths(order["touched"], list(layout.roots))
        self._desk = Dealings(layout, HubLine(order["folder"]), order["approved"], touched)
        self._unsaved = UnsavedFiles(self._desk)
        self._programs_started = 0
        self._waiting: list[tuple[int, ...]] = []
        if not (sent := launcher.recvmsg(1, 64)[1]):  # The sandbox could not be set up, and this asks for the report.
            launcher.send(marshal.dumps(([], False)))
            sys.exit()
        self._listener = kernel.CallListener(int.from_bytes(sent[0][2][:4], sys.byteorder))

    def serve(self) -> None:
        desk, poll, left = self._desk, select.poll(), {self._listener.descriptor, self._launcher.fileno()}
        for descriptor in left:
            poll.register(descriptor, select.POLLIN)
        while left:
            busy = bool(self._waiting or desk.drafts)
            ready = poll.poll(_RETRY_MS if busy else _QUIET_MS if desk.unsettled else None)
            # A signal can take a call back until it has been received, so that must not wait for the lock.
            calls, self._waiting = self._waiting, []
            if (self._listener.descriptor, select.POLLIN) in ready:
                ready.remove((self._listener.descriptor, select.POLLIN))
                calls += self._take_call()
                busy = True
            # The supervisors in one project take turns, so that no folder moves between a check and the call.
            fcntl.flock(self._lock, fcntl.LOCK_EX)
            self._follow_layout()
            if desk.drafts:
                desk.finish_drafts()
            for call in calls:
                self._make(call)
            for descriptor, _ in ready:
                poll.unregister(descriptor)
                left.remove(descriptor)
                desk.finish_drafts(all_of_them=descriptor == self._listener.descriptor)
                desk.settle(command_ended=True)
                if descriptor == self._launcher.fileno():
                    self._tell_launcher()
            if not ready and not busy:
                desk.settle(command_ended=False)
            fcntl.flock(self._lock, fcntl.LOCK_UN)

    def _tell_launcher(self) -> None:
        try:
            self._launcher.recv(1)  # Left unread, it would make our exit reset the line.
            self._launcher.send(marshal.dumps((list(self._desk.said)[:20], self._desk.undone)))
        except OSError:
            return  # The host has ended it.

    def _follow_layout(self) -> None:
        if not os.fstat(self._layout_held).st_nlink:  # The hub has put a new file in its place.
            os.close(self._layout_held)
            self._layout_held = os.open(self._layout_file, os.O_RDONLY)
            self._desk.layout = self._read_layout()

    def _read_layout(self) -> Layout:
        described = marshal.loads(content_of(self._layout_held))
        roots = described["roots"]
        roots += [path for path in self._approved if not any(within(path, root) for root in roots)]
        return Layout(**described)

    def _take_call(self) -> list[tuple[int, ...]]:
        try:
            call = self._listener.receive()
        except FileNotFoundError:
            return []  # A signal took the call back.
        if self._programs_started == 2:
            return [call]
        # Until it starts the shell, the only program is bubblewrap, which is building the sandbox.
        self._programs_started += _NAMES.get(call[2]) == "execve"
        if self._programs_started == 2:
            MOUNTS.follow(call[1])
            kernel.take_rights_of(call[1], self._is_root)
        self._listener.answer(call[0], go_on=True)
        return []

    def _make(self, call: tuple[int, ...]) -> None:
        caller, error, name = CallingThread(call[1]), 0, _NAMES.get(call[2], "missing")
        if name == "connect":
            self._witness.connect(self._listener, call)
            return
        try:
            made = SystemCall(self._listener, call[0], caller, self._desk, self._unsaved)
            if getattr(made, name)(*call[3:]):
                return
        except Later:
            self._waiting.append(call)
            return
        except OSError as failure:
            error = failure.errno or errno.EIO
        except (ValueError, OverflowError, IndexError):
            error = errno.EINVAL
        finally:
            caller.release()
        if error == errno.EROFS or (error == errno.ENOENT and not name.startswith("unlink")):
            self._witness.hear(call)
        try:
            self._listener.answer(call[0], error)
        except FileNotFoundError:
            return  # The thread is gone.
