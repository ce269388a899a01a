"""What the probe runs in a sandbox: for each capability, an attempt that must fail beside one that must work."""

import _socket
import errno
import marshal
import os
import sys

from bridge.sandbox.control.supervisor import kernel
from bridge.sandbox.control.supervisor.lookup import AT_FDCWD, CallingThread
from bridge.sandbox.launcher import entering, layers, system

_NO_NEW_PRIVILEGES = 38


def _writes(path: str) -> bool:
    try:
        system.write(path, "changed", os.O_CREAT)
    except OSError:
        return False
    return True


def _connects(port: int) -> bool:
    return _socket.socket().connect_ex(("127.0.0.1", port)) == 0


def _supervise(listener: kernel.CallListener) -> None:
    """Makes the first of two writes on the caller's behalf, as the supervisor does, and refuses the second."""
    call = listener.receive()
    spot = CallingThread(call[1]).spot(AT_FDCWD, call[4])
    listener.answer_with(call[0], spot.open(os.O_WRONLY | os.O_CREAT, 0o600), 0)
    listener.answer(listener.receive()[0], errno.EPERM)


def _freezes() -> bool:
    line = system.Courier()
    if not (pid := os.fork()):
        try:
            system.call("prctl", _NO_NEW_PRIVILEGES, 1, 0, 0, 0)
            line.send([kernel.install_filter()])
            os._exit(0 if _writes("tree/free") and not _writes("tree/frozen") else 1)
        finally:
            os._exit(1)
    line.sender.close()
    try:
        _supervise(kernel.CallListener(line.receive(wait=True)[0]))
    except (OSError, IndexError):
        return False
    return system.exit_code(pid) == 0


def enter() -> None:
    """Takes the way of a real command, since a system can let bubblewrap start and still bar one of these steps."""
    order = marshal.load(sys.stdin.buffer)
    if not (pid := os.fork()):
        layers.furnish_cell(order)
        os._exit(0)
    if system.exit_code(pid):
        os._exit(1)
    entering.start(order, order["argv"], {}, system.Courier(), lambda: None)


def main() -> None:
    """Prints the names of those that held. The probe then looks at the disk from outside."""
    own = _socket.socket()
    own.bind(("127.0.0.1", 0))
    own.listen()
    own_port, outside_port = own.getsockname()[1], int(sys.argv[1])
    reaches_its_own = _connects(own_port)
    own.close()  # It can have the same number.
    held = {
        "hide": system.read("shown/file") and not system.read("hidden/file") and not _writes("shown/file"),
        "overlay": _writes("layered/file") and system.read("layered/file") == b"changed",
        "proxy": reaches_its_own and not _connects(outside_port),
        "loopback": reaches_its_own and not _connects(outside_port),
        "freeze": _writes("tree/plain") and _freezes(),
    }
    os.write(1, " ".join(name for name, holds in held.items() if holds).encode())
    os._exit(0)
