import asyncio
import sys
import tempfile
from pathlib import Path

from bench.hub import first_word, footprint, hosts, load, one_shot, turns

PARTS = {
    "start": footprint.start,
    "run": one_shot.measure,
    "idle": footprint.idle,
    "memory": footprint.memory,
    "log": footprint.long_log,
    "gate": load.gate,
    "streams": load.streams,
    "hosts": hosts.compare,
    "first-word": first_word.measure,
    "commands": turns.commands,
    "warm": turns.warm,
}

if unknown := set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"Unknown: {', '.join(unknown)}. The parts are {', '.join(PARTS)}.")
for name in sys.argv[1:] or PARTS:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        asyncio.run(PARTS[name](Path(folder).resolve()))
