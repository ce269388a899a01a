"""Finding out whether Landlock and seccomp hold on this machine, by confining a program that tries to get out."""

import errno
import os
import select
import socket
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from bridge.model.capabilities import Capability
from bridge.sandbox.back_end import Trial
from bridge.sandbox.bare.confinement import Access, Confinement

_KERNEL = "That takes Linux 5.19 or later on x86-64 or ARM64, with `landlock` among the boot option `lsm=`'s modules."
_FILTER = (
    "In a container, use a seccomp profile that allows Landlock and `process_vm_readv`, as Docker's does from "
    "version 23. No seccomp listener may be above the hub, and kernel.yama.ptrace_scope must be 0 or 1."
)
_SYSTEM = ("/usr", "/lib", "/lib64", "/etc", "/nix/store", "/gnu/store")


def prove(env: Mapping[str, str], newest_abi: int | None = None) -> Trial:
    if sys.platform != "linux":
        return Trial(complaint="Landlock needs Linux")
    from bridge.sandbox.control.supervisor import kernel
    from bridge.sandbox.landlock import ruleset

    try:
        abi = ruleset.kernel_abi()
    except OSError as error:
        if error.errno == errno.EPERM:
            return Trial(complaint="a seccomp filter forbids Landlock", remedy=_FILTER)
        return Trial(complaint="this kernel has no Landlock", remedy=_KERNEL)
    if abi < ruleset.OLDEST_ABI or not kernel.NUMBERS:
        return Trial(complaint="this kernel's Landlock is too old, or is for another processor", remedy=_KERNEL)
    try:
        with tempfile.TemporaryDirectory() as temporary:
            proved, complaint = _trial(Path(temporary).resolve(), newest_abi or ruleset.NEWEST_ABI)
    except (OSError, subprocess.TimeoutExpired) as error:
        proved, complaint = set(), str(error)
    if complaint:
        return Trial(complaint=f"Landlock cannot confine commands here ({complaint})", remedy=_FILTER)
    if failed := [each for each in (Capability.HIDE, Capability.PROXY) if each not in proved]:
        return Trial(complaint=f"Landlock did not hold in its trial of `{failed[0]}`", remedy=_FILTER)
    return Trial(frozenset({*proved, Capability.OVERLAY}), version=f"ABI {abi}")  # A plan runs in a copy.


def _trial(top: Path, newest_abi: int) -> tuple[set[Capability], str]:
    """Returns what held, or else why the command did not start."""
    from bridge.sandbox.landlock.confiner import LandlockConfiner

    for name in ("shown/file", "hidden/file", "tree/key", "tree/frozen"):
        (top / name).parent.mkdir(exist_ok=True)
        (top / name).write_text("kept")
        (top / name).chmod(0o600)
    code, python = top / "landlock/code", os.path.realpath(sys.executable)
    shown = (*_SYSTEM, sys.base_prefix, python, code, top / "shown", top / "tree/frozen", top / "tree/unmade")
    paths: dict[str, Access] = {os.path.realpath(path): "read" for path in shown}
    paths |= {f"{top}/tree": "write", f"{top}/tree/key": "hidden"}
    with (
        socket.create_server(("127.0.0.1", 0)) as granted,
        socket.create_server(("127.0.0.1", 0)) as outside,
        socket.socket(type=socket.SOCK_DGRAM) as datagrams,
        socket.socket(socket.AF_UNIX) as local,
    ):
        datagrams.bind(("127.0.0.1", 0))
        tree = os.open(top / "tree", os.O_PATH)
        try:
            local.bind(f"/proc/self/fd/{tree}/outside")  # The whole path can be too long for a socket.
        finally:
            os.close(tree)
        local.listen()
        ports = [each.getsockname()[1] for each in (granted, outside, datagrams)]
        prefix = LandlockConfiner(top, newest_abi).prefix(Confinement(paths, ports=(ports[0],)), top / "order")
        program = (
            f"import sys; sys.path.append({str(code)!a}); from bridge.sandbox.landlock import attempts as a; a.main()"
        )
        argv = [*prefix, python, "-ISB", "-c", program, *map(str, (*ports, os.getpid()))]
        done = subprocess.run(
            argv, cwd=top, stdin=subprocess.DEVNULL, capture_output=True, env={}, timeout=30, check=False
        )
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().partition("\n")[0].removeprefix("[bridge] ")
            return set(), said or f"it exited with {done.returncode}"
        poll = select.poll()
        for each in (granted, outside, datagrams, local):
            poll.register(each, select.POLLIN)
        only_granted = [descriptor for descriptor, _ in poll.poll(0)] == [granted.fileno()]
    is_kept = (top / "shown/file").read_text() == "kept" and (top / "shown/file").stat().st_mode & 0o777 == 0o600
    from_outside = {
        Capability.HIDE: is_kept and (top / "tree/free").exists(),
        Capability.PROXY: only_granted,
        Capability.FREEZE: sorted(os.listdir(top / "tree")) == ["free", "frozen", "key", "outside", "own"],
    }
    return {each for each in map(Capability, done.stdout.decode().split()) if from_outside[each]}, ""
