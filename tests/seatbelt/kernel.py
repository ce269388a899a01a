"""`kernel.py LEAK PROGRAM...` runs a Python program, and refuses its calls as the model of Seatbelt would.

`LEAK` is a pattern for operations that go unchecked.
"""

import ctypes
import os
import re
import socket
import sys
import types

sys.path.append(os.path.dirname(__file__))
from model import Profile

leak, *sys.argv = sys.argv[1:]
profile = Profile(*eval(os.environ["RULES"])) if "RULES" in os.environ else None


def allows(operation, subject):
    return not profile or re.fullmatch(leak, f"{operation} {subject}") or profile.allows(operation, subject)


def needs(event, arguments):
    real = os.path.realpath
    if event == "open":
        writing = "file-write-data" if os.path.exists(arguments[0]) else "file-write-create"
        yield writing if arguments[2] & os.O_ACCMODE else "file-read-data", real(arguments[0])
    elif event in ("os.rename", "os.link"):
        yield "file-link" if event == "os.link" else "file-write-unlink", real(arguments[0])
        yield "file-write-create", real(arguments[1])
    elif event == "os.chmod":
        yield "file-write-mode", real(arguments[0])
    elif event == "os.kill":
        yield "signal", "others"
    elif event == "socket.connect":
        client, address = arguments
        kind = "tcp" if client.type == socket.SOCK_STREAM else "udp"
        yield "network-outbound", real(address) if isinstance(address, str) else f"remote {kind} localhost:{address[1]}"


def check(event, arguments):
    for operation, subject in needs(event, arguments):
        if not allows(operation, subject):
            raise PermissionError(1, "Operation not permitted", subject)


def shows_variables():
    """Either of the two is enough."""
    return allows("sysctl-read", "kern.procargs2") or allows("process-info-pidinfo", "others")


ctypes.CDLL = lambda _: types.SimpleNamespace(
    sandbox_check=lambda pid, operation, kind, name: int(not allows(operation.decode(), name.decode())),
    sysctl=lambda *_: 0 if shows_variables() else -1,
)
with open(sys.argv[0]) as file:
    program = file.read()
sys.addaudithook(check)
exec(program, {"__name__": "__main__"})
