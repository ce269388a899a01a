"""What the trial runs, confined: for each capability, attempts that must fail beside ones that must work."""

import _socket
import os
import sys

from bridge.sandbox.launcher import system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


def _works(action: "Callable[..., object]", *arguments: object) -> bool:
    try:
        action(*arguments)
    except OSError:
        return False
    return True


def _writes(path: str) -> bool:
    return _works(system.write, path, "changed", os.O_CREAT)


def _connects(address: tuple[str, int] | str) -> bool:
    return _socket.socket(_socket.AF_UNIX if isinstance(address, str) else _socket.AF_INET).connect_ex(address) == 0


def main() -> None:
    """Prints the names of those that held. The trial then looks at the disk and its servers from outside."""
    granted, outside, datagrams, hub = map(int, sys.argv[1:])
    server = _socket.socket(_socket.AF_UNIX)
    server.bind("tree/own")
    server.listen()
    _works(_socket.socket(type=_socket.SOCK_DGRAM).sendto, b"leak", ("127.0.0.1", datagrams))
    must_work: dict[str, list[object]] = {
        "hide": [system.read("shown/file"), _writes("tree/free"), _works(os.chmod, "tree/free", 0o640)],
        "proxy": [_connects(("127.0.0.1", granted)), _connects("tree/own")],
        "freeze": [system.read("tree/frozen")],
    }
    must_fail: dict[str, list[object]] = {
        "hide": [
            *(system.read(path) for path in ("hidden/file", "tree/key", f"/proc/{hub}/environ")),
            *(_writes("shown/file"), _works(os.chmod, "shown/file", 0o777), _works(os.kill, hub, 0)),
        ],
        "proxy": [_connects(("127.0.0.1", outside)), _connects("tree/outside")],
        "freeze": [_writes("tree/frozen"), _writes("tree/unmade"), _works(os.rename, "tree/frozen", "tree/moved")],
    }
    os.write(1, " ".join(name for name in must_work if all(must_work[name]) and not any(must_fail[name])).encode())
    os._exit(0)
