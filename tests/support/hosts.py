"""Where the pinned real hosts are, and the servers and data that tests give them."""

import json
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
HOST_NAMES = ("claude", "codex", "opencode")
HOST_BIN = ROOT / ".cache" / "hosts" / "node_modules" / ".bin"
FILES_SERVER = [sys.executable, str(Path(__file__).with_name("files_server.py"))]


def program(host):
    path = HOST_BIN / host
    assert path.exists(), f"{path} is missing: scripts/test installs it"
    return str(path)


def packets(host):
    """The host's recorded permission and hook packets, by name."""
    rows = map(json.loads, (ROOT / "tests" / "data" / "packets" / f"{host}.jsonl").read_text().splitlines())
    return {row["name"]: row["packet"] for row in rows}
