"""Listening on a Unix socket whose path is longer than the hundred bytes or so that an address holds."""

import os
import socket
import tempfile
from pathlib import Path


def listen_at(path: Path) -> socket.socket:
    with tempfile.TemporaryDirectory(dir="/tmp" if os.access("/tmp", os.W_OK) else None) as short:
        os.symlink(path.parent, f"{short}/to")
        return socket.create_server(f"{short}/to/{path.name}", family=socket.AF_UNIX)
