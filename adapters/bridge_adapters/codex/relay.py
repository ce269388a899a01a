"""A program that carries MCP messages between Codex, on stdio, and the gate at $BRIDGE_GATE."""

import contextlib
import json
import os
import socket
import sys
import threading
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit

_FAILED = {"code": -32603, "message": "bridge did not answer."}


def _pass_back(number: object, connection: HTTPConnection) -> None:
    answer = json.dumps({"jsonrpc": "2.0", "id": number, "error": _FAILED}).encode()
    with contextlib.closing(connection), contextlib.suppress(OSError, HTTPException):
        if (response := connection.getresponse()).status == 200:
            answer = response.read()
    sys.stdout.buffer.write(answer + b"\n")
    sys.stdout.buffer.flush()


def main() -> None:
    gate = urlsplit(os.environ["BRIDGE_GATE"])
    sockets: dict[object, socket.socket] = {}
    for line in sys.stdin.buffer:
        message = json.loads(line)
        if "id" in message:
            connection = HTTPConnection(gate.netloc)
            connection.request("POST", gate.path, line)
            sockets = {number: each for number, each in sockets.items() if each.fileno() >= 0}
            sockets[message["id"]] = connection.sock
            threading.Thread(target=_pass_back, args=(message["id"], connection), daemon=True).start()
        elif message.get("method") == "notifications/cancelled":
            # The gate withdraws a card when its caller hangs up.
            with contextlib.suppress(KeyError, OSError):
                sockets[message["params"]["requestId"]].shutdown(socket.SHUT_RDWR)


if __name__ == "__main__":
    main()
