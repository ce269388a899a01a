"""Seatbelt's proof of itself. The same attempts are made unconfined, where all must work, and then as commands are."""

import contextlib
import os
import platform
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from bridge.model.capabilities import Capability
from bridge.sandbox.back_end import Trial
from bridge.sandbox.bare.confinement import Access, Confinement, Confiner
from bridge.sandbox.seatbelt.confiner import SeatbeltConfiner
from bridge.sandbox.seatbelt.system import RESOLVER

_PYTHON = (os.path.realpath(sys.executable), "-IS")
_SYSTEM = ("/usr", "/bin", "/Library", "/etc", "/opt", "/nix", sys.base_prefix)
_REMEDY = "Start bridge outside any other sandbox, since Seatbelt does not nest. If it is, report this line as a bug."
_FILES = (
    *("work/file", "work/deep/file", "work/node_modules/file", "work/keys/key", "work/.git/config"),
    *("work/.git/hooks/file", "shown/file", "home/file", "data/token", "data/worktree/file"),
)
_PATHS: Mapping[str, Access] = {
    "work": "write",
    "work/keys/key": "hidden",
    "work/kept": "read",
    "shown": "read",
    "data/worktree": "write",
}
_ALLOWED = frozenset(
    (
        *("read the workspace", "write the workspace", "read a control file", "write a worktree", "reach the proxy"),
        *("reach a lent socket", "look up a user", "install a package"),
    )
)
_KEPT_FROM_A_LEAVER = frozenset(("read the hub's data", "read the hub's variables"))

_Confine = Callable[[Path, int], Confinement]
"""Takes the trial's folder and the port that stands for the proxy's."""


class _NotProvedError(Exception):
    pass


def _confined(top: Path, port: int) -> Confinement:
    paths: dict[str, Access] = dict.fromkeys(map(os.path.realpath, _SYSTEM), "read")
    paths |= {str(top): "hidden", **{str(top / name): access for name, access in _PATHS.items()}}
    layout = {"roots": [str(top / "work")], "names": [".envrc", ".mcp.json"], "targets": [], "frozen": []}
    control = {"described": {**layout, "pinned": [], "anchors": [], "packages": []}, "approved": [], "standing": []}
    return Confinement(paths, ports=(port,), serves=True, sockets=(str(top / "shown/lent"),), control=control)


def _leaving(top: Path, port: int) -> Confinement:
    return Confinement({"/": "write", str(top / "data"): "hidden", str(top / "data/worktree"): "write"}, is_open=True)


def _lay_out(top: Path, stack: contextlib.ExitStack) -> list[int]:
    for name in _FILES:
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text("kept")
    (top / "work/link").symlink_to(top / "shown/file")
    shutil.copyfile(Path(__file__).with_name("attempts.py"), top / "shown/attempts.py")
    for name in ("shown/lent", "work/socket"):
        server = stack.enter_context(socket.socket(socket.AF_UNIX))
        server.bind(str(top / name))
        server.listen()
    servers = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(2)]
    datagrams = stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
    datagrams.bind(("127.0.0.1", 0))
    return [each.getsockname()[1] for each in (*servers, datagrams)]


def _run(confiner: Confiner, confine: _Confine | None) -> dict[str, bool]:
    """Returns whether each attempt worked."""
    with contextlib.ExitStack() as stack:
        # A socket's address must be short, which the user's own temporary folder is not.
        top = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="bridge-", dir="/tmp"))).resolve()
        ports = _lay_out(top, stack)
        prefix = confiner.prefix(confine(top, ports[0]), top / "order") if confine else []
        argv = [*prefix, *_PYTHON, str(top / "shown/attempts.py"), *map(str, ports), RESOLVER]
        done = subprocess.run(
            argv, capture_output=True, stdin=subprocess.DEVNULL, cwd=top, env={}, timeout=20, check=False
        )
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2].rpartition("confine it: ")[2]
        raise _NotProvedError(f"Seatbelt cannot start ({said or f'it exited with {done.returncode}'})")
    return {line[1:]: line[0] == "+" for line in done.stdout.decode(errors="replace").splitlines() if line}


def _expect(outcome: Mapping[str, bool], works: frozenset[str], fails: frozenset[str], who: str) -> None:
    if leaks := sorted(name for name in fails if outcome.get(name, True)):
        raise _NotProvedError(f"Seatbelt did not hold in its trial: {who} could {', '.join(leaks)}")
    if refused := sorted(name for name in works if not outcome.get(name)):
        raise _NotProvedError(f"Seatbelt's trial proved nothing: {who} could not {', '.join(refused)}")


def prove(env: Mapping[str, str], make_confiner: Callable[[Path], Confiner] = SeatbeltConfiner) -> Trial:
    """All or nothing: a profile that leaks in one way has been misread, and can leak in others."""
    try:
        with tempfile.TemporaryDirectory() as folder:
            confiner = make_confiner(Path(folder))
            control = _run(confiner, None)
            every = _ALLOWED | frozenset(control)
            _expect(control, every, frozenset(), "an unconfined command")
            _expect(_run(confiner, _confined), _ALLOWED, every - _ALLOWED, "a confined command")
            leaver = "a command that left it"
            _expect(_run(confiner, _leaving), every - _KEPT_FROM_A_LEAVER, _KEPT_FROM_A_LEAVER, leaver)
    except _NotProvedError as error:
        return Trial(complaint=str(error), remedy=_REMEDY)
    except (OSError, subprocess.TimeoutExpired) as error:
        return Trial(complaint=f"Seatbelt cannot start ({error})", remedy=_REMEDY)
    proved = frozenset((Capability.HIDE, Capability.PROXY, Capability.FREEZE, Capability.OVERLAY))
    return Trial(proved, version=f"macOS {platform.mac_ver()[0]}")
