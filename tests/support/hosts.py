"""Where the pinned real hosts are, and the servers and data that tests give them."""

import json
import os
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
HOST_NAMES = ("claude", "codex", "opencode")
HOST_LABELS = (*HOST_NAMES, "opencode2")
"""Each pinned program. The hub knows both of OpenCode's by one name."""
HOST_BIN = ROOT / ".cache" / "hosts" / "node_modules" / ".bin"
_OPENCODE_2 = ROOT / ".cache" / "hosts" / "opencode-2" / "node_modules" / ".bin" / "opencode"
FILES_SERVER = [sys.executable, str(Path(__file__).with_name("files_server.py"))]
SHORT_LIVED = {
    "BUN_JSC_useFTLJIT": "0",
    "BUN_JSC_thresholdForOptimizeSoon": "30000",
    "BUN_JSC_thresholdForOptimizeAfterWarmUp": "30000",
    "BUN_JSC_thresholdForOptimizeAfterLongWarmUp": "30000",
    "BUN_JSC_numberOfGCMarkers": "1",
    "BUN_JSC_smallHeapSize": "400000000",
    "BUN_JSC_largeHeapSize": "400000000",
}
"""Two hosts run on Bun, whose compilers and collector work for a long life that a test's host does not have."""


class Pinned(str):
    """A host's name, as the hub knows it, that also tells which of its programs a test runs on."""

    def __new__(cls, label):
        host = super().__new__(cls, label.removesuffix("2"))
        host.label = label_of(label)
        return host


def label_of(host):
    """With `TEST_OPENCODE=2`, the tests that name no version of OpenCode run on version 2."""
    label = getattr(host, "label", host)
    return "opencode2" if label == "opencode" and os.environ.get("TEST_OPENCODE") == "2" else label


def programs(host=None):
    """One for each host. OpenCode's comes first, since the others share a folder with its version 1."""
    return [program(host if host and host.startswith("opencode") else "opencode"), program("claude"), program("codex")]


def program(host):
    path = _OPENCODE_2 if label_of(host) == "opencode2" else HOST_BIN / str(host)
    assert path.exists(), f"{path} is missing: scripts/test installs it"
    return str(path)


def packets(host):
    """The host's recorded permission and hook packets, by name."""
    rows = map(json.loads, (ROOT / "tests" / "data" / "packets" / f"{host}.jsonl").read_text().splitlines())
    return {row["name"]: row["packet"] for row in rows}
