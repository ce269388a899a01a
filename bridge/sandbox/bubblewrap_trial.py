"""Finding bubblewrap, and trying each thing that it is to enforce."""

import contextlib
import marshal
import os
import select
import shutil
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from subprocess import PIPE
from typing import Any

import psutil

from bridge.model.capabilities import Capability
from bridge.sandbox import obstacles
from bridge.sandbox.back_end import Trial
from bridge.sandbox.cell import AS_ROOT, HOLDING, furnishing, namespaces_of

_SYSTEM_PATH = ("/usr/bin", "/usr/local/bin", "/bin")
_SECONDS = 20
_REMEDIES = {
    Capability.OVERLAY: "Overlays take Linux 5.11 or later.",
    Capability.FREEZE: "`freeze` takes Linux 5.14 on x86-64 or ARM64, and no seccomp listener above the hub.",
}


class _DidNotStartError(Exception):
    def __init__(self, said: bytes) -> None:
        super().__init__((said.decode(errors="replace").strip().splitlines() or ["it ended at once"])[-1])


def prove(env: Mapping[str, str]) -> Trial:
    # The distribution's comes first: AppArmor's profile names it, and PATH can have a folder that an agent writes.
    on_path = list(filter(os.path.isabs, env.get("PATH", "").split(os.pathsep)))
    folders = [*(each for each in _SYSTEM_PATH if each in on_path), *on_path]
    if (bwrap := shutil.which("bwrap", path=os.pathsep.join(folders))) is None:
        return Trial(complaint="bubblewrap is not installed", remedy=obstacles.INSTALL)
    try:
        proved = _trial(bwrap)
        said = subprocess.run([bwrap, "--version"], capture_output=True, env={}, timeout=_SECONDS, check=False).stdout
    except (_DidNotStartError, OSError, psutil.Error, subprocess.TimeoutExpired) as error:
        complaint, remedy = obstacles.explain(bwrap, str(error))
        return Trial(complaint=complaint, remedy=remedy)
    if Capability.HIDE in proved:
        proved.add(Capability.ENCLOSE)  # Where a host's folders take no layer, they are bound read-only, as was tried.
    remedies = " ".join(remedy for each, remedy in _REMEDIES.items() if each not in proved)
    version = said.decode(errors="replace").strip().removeprefix("bubblewrap ")
    return Trial(frozenset(proved), remedy=remedies or None, program=bwrap, version=version or None)


def _python(function: str) -> list[str]:
    code = f"import sys; sys.path.append({str(Path(__file__).parents[2])!a}); from bridge.sandbox.launcher import trial"
    return [os.path.realpath(sys.executable), "-IS", "-c", f"{code}; trial.{function}()"]


@contextlib.contextmanager
def _cell(bwrap: str) -> Iterator[int]:
    """Gives the process that holds it. It ends with its input."""
    argv = [bwrap, *AS_ROOT, *HOLDING]
    with subprocess.Popen(argv, bufsize=0, stdin=PIPE, stdout=PIPE, stderr=PIPE, env={"PATH": os.defpath}) as holder:
        assert holder.stdin and holder.stdout and holder.stderr  # noqa: PT018
        try:
            with contextlib.suppress(BrokenPipeError):
                holder.stdin.write(b"\n")
            if not select.select([holder.stdout], [], [], _SECONDS)[0]:
                raise subprocess.TimeoutExpired(bwrap, _SECONDS)
            if not holder.stdout.read(1):
                raise _DidNotStartError(holder.communicate(timeout=_SECONDS)[1])
            yield psutil.Process(holder.pid).children()[0].pid
        finally:
            holder.kill()


def _order(bwrap: str, cell: int, top: Path, port: int) -> dict[str, Any]:
    """What `Orders` would make for a command that sees the whole disk but `hidden`, and writes `tree` and `layered`."""
    space, layered = top / "own/throwaway", str(top / "layered")
    space.mkdir(parents=True)
    return {
        **furnishing([layered], top / "own", 4096),
        **{key: [] for key in ("cgroups", "files", "layered", "lifted", "overlays", "own_sockets", "shown")},
        **dict.fromkeys(("all_ids", "pid_max", "process_limit"), 0),
        "argv": [*_python("main"), str(port)],
        "bwrap": bwrap,
        "cell": cell,
        "cwd": str(top),
        "mounts": [
            ("--ro-bind-fd", "/", "/"),
            ("--proc", "/proc"),
            ("--bind-fd", f"{space}/stand-ins/0", f"{top}/hidden"),
            ("--bind-fd", layered, layered),
            ("--bind-fd", f"{top}/tree", f"{top}/tree"),
        ],
        "namespaces": namespaces_of(cell),
        "options": ["--cap-drop", "ALL", "--unshare-user", "--unshare-uts", "--die-with-parent"],
        "stand_ins": [f"{top}/hidden"],
        "throwaway": str(space),
        "throwaway_size": 1 << 20,
    }


def _trial(bwrap: str) -> set[Capability]:
    with tempfile.TemporaryDirectory() as temporary, socket.create_server(("127.0.0.1", 0)) as server:
        top = Path(temporary).resolve()
        for name in ("shown", "hidden", "layered", "tree"):
            (top / name).mkdir()
            (top / name / "file").write_text("kept")
        socket.create_connection(server.getsockname(), timeout=5).close()  # The control: from here it can be reached.
        with _cell(bwrap) as cell:
            order = marshal.dumps(_order(bwrap, cell, top, server.getsockname()[1]))
            done = subprocess.run(
                _python("enter"), input=order, capture_output=True, env={}, timeout=_SECONDS, check=False
            )
        if done.returncode:
            raise _DidNotStartError(done.stderr)
        on_disk = {
            Capability.HIDE: (top / "shown/file").read_text() == "kept" and (top / "tree/plain").exists(),
            Capability.OVERLAY: (top / "layered/file").read_text() == "kept",
            Capability.FREEZE: (top / "tree/free").exists() and not (top / "tree/frozen").exists(),
        }
        return {each for each in map(Capability, done.stdout.decode().split()) if on_disk.get(each, True)}
