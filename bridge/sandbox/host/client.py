"""What a host runs in place of a program that the hub starts for it: `python -I -S client.py VERB ...`.

It hands its streams, folder and environment to `bridge.sandbox.host.spawner`, whose socket lies beside it, and stands
for the program until that ends. Each command waits for it, so it imports as little as it can.

    command PERMIT PROGRAM...   a command that the gate allowed
    program PROGRAM...          a hook or an MCP server, which a change of mode ends
    server PROGRAM...           an MCP server on stdio, which a change of mode starts again unnoticed by the host
"""

import _socket
import posix  # `os` would cost a tenth of the whole start.
import sys

AGAIN = b"again"
"""What the hub answers in place of an exit status, when a change of mode has ended the program."""
CANNOT_START = 126
_HERE = __file__.rpartition("/")[0]


def _environment() -> bytes:
    if sys.platform != "linux":
        return b"".join(b"%b=%b\0" % each for each in posix.environ.items())
    with open("/proc/self/environ", "rb") as file:  # `os.environ` has a locale that Python has added.
        return file.read()


def _start(permit: str, folder: str, argv: list[str], streams: list[int]) -> _socket.socket:
    words = "\0".join([permit, folder, str(len(argv)), *argv, ""])
    request = words.encode(sys.getfilesystemencoding(), "surrogateescape") + _environment()
    hub = _socket.socket(_socket.AF_UNIX)
    posix.chdir(_HERE)  # A socket's address is too short for some data folders.
    hub.connect("socket")
    posix.chdir("/")
    rights = b"".join(stream.to_bytes(4, sys.byteorder) for stream in streams)
    hub.sendmsg([len(request).to_bytes(4, "big")], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, rights)])
    hub.sendall(request)
    return hub


def _status(answer: bytes) -> int:
    return int(answer) if answer.isdigit() else 128 + 15


def _serve(folder: str, argv: list[str]) -> int:
    sys.path.append(_HERE)
    from relay import McpRelay  # type: ignore[import-not-found]

    relay = McpRelay()
    while (answer := relay.carry(lambda streams: _start("", folder, argv, [*streams, 2]))) == AGAIN:
        relay.fail_requests()
    return _status(answer)


def main(verb: str, *arguments: str) -> int:
    folder = posix.getcwd()
    posix.chdir("/")  # A change of mode ends whatever works in the workspace.
    if verb == "server":
        return _serve(folder, list(arguments))
    permit, *argv = arguments if verb == "command" else ("", *arguments)
    return _status(_start(permit, folder, argv, [0, 1, 2]).recv(16))


if __name__ == "__main__":
    try:
        sys.exit(main(*sys.argv[1:]))
    except OSError as error:
        posix.write(2, f"[bridge] Not run: the hub could not be asked to start it ({error}).\n".encode())
        sys.exit(CANNOT_START)
