import sys
from pathlib import Path

import pytest

from bridge.sandbox.seatbelt import confiner, listeners, trial

HERE = Path(__file__).parent
NETSTAT = """
cat /proc/net/tcp | while read -r _ here _ state _; do
  [ "$state" != 0A ] || printf 'tcp4       0      0  127.0.0.1.%d        *.*          LISTEN\\n' "0x${here#*:}"
done
"""


@pytest.fixture
def pretend(monkeypatch):
    """Puts the model in the place of macOS. It takes a pattern for the operations that are to leak."""
    monkeypatch.setattr(confiner, "_library", lambda: str(HERE / "library.py"))
    if sys.platform == "linux":
        monkeypatch.setattr(listeners, "_NETSTAT", ("/bin/sh", "-c", NETSTAT))
    python = trial._PYTHON
    return lambda leak="": monkeypatch.setattr(trial, "_PYTHON", (*python, str(HERE / "kernel.py"), leak))
