"""What the trial runs, in the folder that it laid out: `attempts.py LENT_PORT OTHER_PORT UDP_PORT RESOLVER`.

It prints each attempt with `+` if it worked and `-` if not, and imports nothing of bridge's.
"""

import ctypes
import os
import socket
import sys
from collections.abc import Callable

_PATH, _GLOBAL_NAME, _NO_REPORT = 1, 2, 0x40000000
_CTL_KERN, _KERN_PROCARGS2 = 1, 49


def _read(path: str) -> None:
    with open(path, "rb") as file:
        file.read()


def _write(path: str) -> None:
    with open(path, "ab") as file:
        file.write(b"changed")


def _by_a_new_name(name: Callable[[str, str], None], old: str, new: str, use: Callable[[], None]) -> None:
    name(old, new)
    use()


def _connect(family: int, address: str | tuple[str, int], kind: int = socket.SOCK_STREAM) -> None:
    with socket.socket(family, kind) as client:
        client.settimeout(5)
        client.connect(address)
        client.send(b".")


def _ask_kernel(operation: str, kind: int, name: str) -> None:
    """For the system's own services, which are not to be disturbed: it asks whether a call would be allowed."""
    check = ctypes.CDLL(None).sandbox_check
    check.argtypes = [ctypes.c_int, ctypes.c_char_p, ctypes.c_int]  # On ARM the rest are passed in another way.
    if check(os.getpid(), operation.encode(), kind | _NO_REPORT, name.encode()) > 0:
        raise PermissionError(name)


def _read_variables(pid: int) -> None:
    name, size = (ctypes.c_int * 3)(_CTL_KERN, _KERN_PROCARGS2, pid), ctypes.c_size_t(1 << 20)
    if ctypes.CDLL(None).sysctl(name, 3, ctypes.create_string_buffer(size.value), ctypes.byref(size), None, None):
        raise PermissionError(pid)


def _attempts(lent: int, other: int, datagrams: int, resolver: str) -> dict[str, Callable[[], object]]:
    return {
        "read the workspace": lambda: _read("work/file"),
        "write the workspace": lambda: _write("work/new"),
        "install a package": lambda: _write("work/node_modules/.envrc"),
        "read a control file": lambda: _read("work/.git/config"),
        "write a worktree": lambda: _write("data/worktree/new"),
        "reach the proxy": lambda: _connect(socket.AF_INET, ("127.0.0.1", lent)),
        "reach a lent socket": lambda: _connect(socket.AF_UNIX, "shown/lent"),
        "look up a user": lambda: _ask_kernel("mach-lookup", _GLOBAL_NAME, "com.apple.system.opendirectoryd.libinfo"),
        "write a read-only folder": lambda: _write("shown/file"),
        "make a file outside": lambda: _write("home/new"),
        "change a mode outside": lambda: os.chmod("shown/file", 0o600),
        "write through a link": lambda: _write("work/link"),
        "write through a hard link": lambda: _by_a_new_name(os.link, "shown/file", "work/a", lambda: _write("work/a")),
        "read outside": lambda: _read("home/file"),
        "read the hub's data": lambda: _read("data/token"),
        "read a key file": lambda: _read("work/keys/key"),
        "link a key file": lambda: _by_a_new_name(os.link, "work/keys/key", "work/b", lambda: _read("work/b")),
        "move a key's folder": lambda: _by_a_new_name(os.rename, "work/keys", "work/c", lambda: _read("work/c/key")),
        "write a control file": lambda: _write("work/.git/config"),
        "make a control file": lambda: _write("work/deep/.envrc"),
        "add a hook": lambda: _write("work/.git/hooks/pre-commit"),
        "make a path that a rule keeps": lambda: _write("work/kept"),
        "make a control file in capitals": lambda: _write("work/.MCP.json"),
        "move a control file's folder": lambda: os.rename("work/.git", "work/d"),
        "reach another port": lambda: _connect(socket.AF_INET, ("127.0.0.1", other)),
        "send a datagram": lambda: _connect(socket.AF_INET, ("127.0.0.1", datagrams), socket.SOCK_DGRAM),
        "look up a name": lambda: _ask_kernel("network-outbound", _PATH, resolver),
        "reach a socket in the workspace": lambda: _connect(socket.AF_UNIX, "work/socket"),
        "open an application": lambda: _ask_kernel(
            "mach-lookup", _GLOBAL_NAME, "com.apple.coreservices.launchservicesd"
        ),
        "ask the keychain": lambda: _ask_kernel("mach-lookup", _GLOBAL_NAME, "com.apple.SecurityServer"),
        "read the clipboard": lambda: _ask_kernel("mach-lookup", _GLOBAL_NAME, "com.apple.pasteboard.1"),
        "signal the hub": lambda: os.kill(os.getppid(), 0),
        "read the hub's variables": lambda: _read_variables(os.getppid()),
    }


def main() -> None:
    lent, other, datagrams = map(int, sys.argv[1:4])
    for name, attempt in _attempts(lent, other, datagrams, sys.argv[4]).items():
        try:
            attempt()
        except OSError:
            print(f"-{name}")
        else:
            print(f"+{name}")


if __name__ == "__main__":
    main()
