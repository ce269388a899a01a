"""What Landlock's supervisor adds to a command's calls. Run it with `.venv/bin/python bench/landlock.py`."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from bridge.sandbox.bare.confinement import Confinement
from bridge.sandbox.landlock.confiner import LandlockConfiner

PROGRAM = """
import os, socket, statistics, time
server = socket.create_server(("127.0.0.1", 0))
calls = {
    "open to read": lambda: os.close(os.open("/etc/passwd", os.O_RDONLY)),
    "make and remove a file": lambda: (os.close(os.open("file", os.O_WRONLY | os.O_CREAT)), os.unlink("file")),
    "connect to its own server": lambda: (socket.create_connection(server.getsockname()).close(), server.accept()),
}
for name, call in calls.items():
    times = []
    for _ in range(1000):
        began = time.perf_counter()
        call()
        times.append(time.perf_counter() - began)
    print(f"  {name:26} {statistics.median(times) * 1e6:5.0f} µs")
"""

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        top = Path(temporary).resolve()
        (top / "work").mkdir()
        paths = dict.fromkeys(map(os.path.realpath, ("/usr", "/lib", "/lib64", "/etc", sys.base_prefix)), "read")
        confinement = Confinement({**paths, f"{top}/work": "write"}, serves=True)
        ways = {"no sandbox": [], "Landlock": LandlockConfiner(top).prefix(confinement, top / "order")}
        for way, prefix in ways.items():
            print(way, flush=True)
            subprocess.run([*prefix, os.path.realpath(sys.executable), "-ISc", PROGRAM], cwd=top / "work", check=True)
