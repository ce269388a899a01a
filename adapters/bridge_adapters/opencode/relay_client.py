"""Stands in for a command inside the sandboxed server, while the hub runs it outside. A script of its own."""

import os
import socket
import sys


def main() -> int:
    port, token = os.environ["BRIDGE_RELAY"].split()
    end, held = f"\0{token} ".encode(), b""
    with socket.create_connection(("127.0.0.1", int(port))) as hub:
        hub.sendall(f"{token}\n".encode())
        while chunk := hub.recv(1 << 16):
            held += chunk
            # Only what may be the start of the last line is kept back.
            cut = held.find(end) if end in held else held.rfind(b"\0")
            if cut < 0 or not end.startswith(held[cut : cut + len(end)]):
                cut = len(held)
            sys.stdout.buffer.write(held[:cut])
            sys.stdout.buffer.flush()
            held = held[cut:]
            if b"\n" in held:
                return int(held[len(end) :].partition(b"\n")[0])
    print("[bridge] The command was ended.", file=sys.stderr)
    return 126


if __name__ == "__main__":
    sys.exit(main())
