"""Finding out whether this machine can confine commands, by trying it."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping

from pydantic import Field

from bridge.model.records import Record

_INSTALL = "Install bubblewrap 0.11 or later: `sudo apt-get install bubblewrap`, or `sudo dnf install bubblewrap`."
_NAMESPACES = (
    "Allow unprivileged user namespaces: check the sysctls user.max_user_namespaces and, on Ubuntu, "
    "kernel.apparmor_restrict_unprivileged_userns."
)
_SYSTEM_PATH = ("/usr/bin", "/usr/local/bin", "/bin")


class SandboxStatus(Record):
    available: bool = Field(description="If not, only the gate stands before commands.")
    summary: str
    remedy: str | None = None
    program: str | None = Field(default=None, description="The path of bubblewrap.")
    overlays: bool = Field(default=False, description="Whether commands can write to a layer that is thrown away.")


def _gate_only(why: str, remedy: str) -> SandboxStatus:
    return SandboxStatus(available=False, summary=f"gate only: {why}", remedy=remedy)


def probe_sandbox(setting: str, env: Mapping[str, str]) -> SandboxStatus:
    if setting == "off":
        return _gate_only("the sandbox is turned off", 'Set `sandbox = "auto"` in config.toml.')
    if sys.platform != "linux":
        return _gate_only("the sandbox needs Linux", "Commands that are not proven safe get a card instead.")
    # The system's own comes first, since PATH can have a folder that an agent writes.
    on_path = list(filter(os.path.isabs, env.get("PATH", "").split(os.pathsep)))
    bwrap = shutil.which("bwrap", path=os.pathsep.join(sorted(on_path, key=lambda each: each not in _SYSTEM_PATH)))
    if bwrap is None:
        return _gate_only("bubblewrap is not installed", _INSTALL)
    isolated = [bwrap, "--unshare-user", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc"]
    try:
        trial = subprocess.run([*isolated, bwrap, "--help"], capture_output=True, env={}, timeout=10, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        return _gate_only(f"bubblewrap cannot start ({error})", _INSTALL)
    if trial.returncode:
        return _gate_only(f"bubblewrap cannot start ({trial.stderr.decode(errors='replace').strip()})", _NAMESPACES)
    if b"--bind-fd" not in trial.stdout:
        return _gate_only("this bubblewrap is too old", _INSTALL)
    if b"--overlay" not in trial.stdout:
        summary = "commands run in bubblewrap; it has no overlays, so in plan mode they cannot write at all"
        return SandboxStatus(available=True, summary=summary, remedy=_INSTALL, program=bwrap)
    return SandboxStatus(available=True, summary="commands run in bubblewrap", program=bwrap, overlays=True)
