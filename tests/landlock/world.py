"""`world.py FOLDER ABI` sets up files, servers and a process, and has `attempts.py` try them. ABI 0 is the control."""

import json
import os
import pty
import select
import socket
import subprocess
import sys
from pathlib import Path

from bridge.sandbox.bare.confinement import Confinement
from bridge.sandbox.landlock.confiner import LandlockConfiner

PYTHON = os.path.realpath(sys.executable)
SYSTEM = {os.path.realpath(path): "read" for path in ("/usr", "/lib", "/lib64", "/bin", "/etc", sys.base_prefix)}
FILES = ("shown/file", "shown/key", "hidden/file", "data/file", "data/worktree/file")
FILES += ("work/file", "work/deep/key", "work/deep/frozen")
RULES = {
    **dict.fromkeys(("shown", "work/deep/frozen", "work/unmade/frozen", "work/empty"), "read"),
    **dict.fromkeys(("work", "data/worktree", "hidden/made/approved"), "write"),
    **dict.fromkeys(("data", "shown/key", "work/deep/key"), "hidden"),
}


def local(address, kind=socket.SOCK_STREAM):
    server = socket.socket(socket.AF_UNIX, kind)
    server.bind(address)
    if kind == socket.SOCK_STREAM:
        server.listen()
    return server


def main(top, abi):
    for name in FILES:
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text("kept")
    (top / "work/empty").mkdir()
    os.chdir(top / "work")
    granted, abstract = socket.create_server(("127.0.0.1", 0)), f"\0bridge-test-{os.urandom(6).hex()}"
    servers = {
        "granted": granted,
        "granted socket": local("granted"),
        "outside": socket.create_server(("127.0.0.1", 0), reuse_port=True),
        "another address": socket.create_server(("127.0.0.2", granted.getsockname()[1])),
        "datagrams": socket.socket(type=socket.SOCK_DGRAM),
        "socket": local("outside"),
        "abstract": local(abstract),
        "local datagrams": local("datagrams", socket.SOCK_DGRAM),
    }
    servers["datagrams"].bind(("127.0.0.1", 0))
    ports = {name: servers[name].getsockname()[1] for name in ("granted", "outside", "datagrams")}
    attempts = Path(__file__).with_name("attempts.py")
    paths = {**SYSTEM, str(attempts): "read", **{f"{top}/{name}": access for name, access in RULES.items()}}
    confinement = Confinement(paths, (ports["granted"],), serves=True, sockets=(f"{top}/work/granted",))
    prefix = LandlockConfiner(top / "data", abi or 4).prefix(confinement, top / "data/order")
    watched = [top, *(top / name for name in FILES if name != "work/file")]
    before = [path.stat().st_ctime_ns for path in watched]
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as outsider:
        given = {"outsider": outsider.pid, "ports": ports, "abstract": abstract}
        given["terminal"] = os.ttyname(pty.openpty()[1])
        argv = [*(prefix if abi else ()), PYTHON, "-ISB", attempts, json.dumps(given)]
        found = json.loads(subprocess.run(argv, stdout=subprocess.PIPE, check=True).stdout)
    found["reached"] = sorted(name for name, server in servers.items() if select.select([server], [], [], 0)[0])
    found["changed"] = [str(path) for path, was in zip(watched, before, strict=True) if path.stat().st_ctime_ns != was]
    print(json.dumps(found))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]))
