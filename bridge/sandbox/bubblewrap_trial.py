"""Finding bubblewrap, and trying each thing that it is to enforce."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from bridge.model.capabilities import Capability
from bridge.sandbox.back_end import Trial

_INSTALL = "Install bubblewrap 0.11 or later: `sudo apt-get install bubblewrap`, or `sudo dnf install bubblewrap`."
_NAMESPACES = (
    "Allow unprivileged user namespaces: check the sysctls user.max_user_namespaces and, on Ubuntu, "
    "kernel.apparmor_restrict_unprivileged_userns."
)
_SYSTEM_PATH = ("/usr/bin", "/usr/local/bin", "/bin")
_TRIAL = "bridge.sandbox.launcher.trial"


def prove(env: Mapping[str, str]) -> Trial:
    # The system's own comes first, since PATH can have a folder that an agent writes.
    on_path = list(filter(os.path.isabs, env.get("PATH", "").split(os.pathsep)))
    bwrap = shutil.which("bwrap", path=os.pathsep.join(sorted(on_path, key=lambda each: each not in _SYSTEM_PATH)))
    if bwrap is None:
        return Trial(complaint="bubblewrap is not installed", remedy=_INSTALL)
    try:
        proved, complaint = _trial(bwrap, overlay=True)
        if complaint:
            proved, complaint = _trial(bwrap, overlay=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        return Trial(complaint=f"bubblewrap cannot start ({error})", remedy=_INSTALL)
    if "Unknown option" in complaint:
        return Trial(complaint="this bubblewrap is too old", remedy=_INSTALL)
    if complaint:
        return Trial(complaint=f"bubblewrap cannot start ({complaint})", remedy=_NAMESPACES)
    proved |= {Capability.LOOPBACK, Capability.ENCLOSE}
    return Trial(frozenset(proved), program=bwrap)


def _trial(bwrap: str, overlay: bool) -> tuple[set[Capability], str]:
    """Returns what held, or else why the sandbox did not start. It is nested, as a command's is in its cell."""
    with tempfile.TemporaryDirectory() as temporary, socket.create_server(("127.0.0.1", 0)) as server:
        top = Path(temporary).resolve()
        for name in ("shown", "hidden", "layered", "tree"):
            (top / name).mkdir()
            (top / name / "file").write_text("kept")
        socket.create_connection(server.getsockname(), timeout=5).close()  # The control: from here it can be reached.
        tree = os.open(top / "tree", os.O_PATH)
        cell = [
            bwrap,
            "--unshare-user",
            "--unshare-all",
            "--die-with-parent",
            "--dev-bind",
            "/",
            "/",
            "--proc",
            "/proc",
        ]
        cell += ["--cap-add", "CAP_SETFCAP", "--uid", "0", "--gid", "0"]
        cell += ["--overlay-src", f"{top}/layered", "--tmp-overlay", f"{top}/layered"] if overlay else []
        view = [bwrap, "--unshare-user", "--cap-drop", "ALL", "--ro-bind", "/", "/", "--chdir", str(top)]
        view += ["--size", "4096", "--tmpfs", f"{top}/hidden", "--bind-fd", str(tree), f"{top}/tree"]
        view += ["--bind", f"{top}/layered", f"{top}/layered"] if overlay else []
        code = f"import sys; sys.path.append({str(Path(__file__).parents[2])!a}); import {_TRIAL} as t; t.main()"
        argv = [*cell, *view, os.path.realpath(sys.executable), "-IS", "-c", code, str(server.getsockname()[1])]
        try:
            done = subprocess.run(argv, capture_output=True, env={}, timeout=20, check=False, pass_fds=[tree])
        finally:
            os.close(tree)
        if done.returncode:
            return set(), done.stderr.decode(errors="replace").strip() or f"it exited with {done.returncode}"
        on_disk = {
            Capability.HIDE: (top / "shown/file").read_text() == "kept" and (top / "tree/plain").exists(),
            Capability.OVERLAY: (top / "layered/file").read_text() == "kept",
            Capability.FREEZE: (top / "tree/free").exists() and not (top / "tree/frozen").exists(),
        }
        return {each for each in map(Capability, done.stdout.decode().split()) if on_disk.get(each, True)}, ""
