"""Finding out whether this machine can confine commands, by trying it."""

import shutil
import subprocess
import sys
from collections.abc import Mapping

from bridge.model.records import Record

_INSTALL = "Install bubblewrap: `sudo apt-get install bubblewrap`, or `sudo dnf install bubblewrap`."


class SandboxStatus(Record):
    available: bool
    summary: str
    remedy: str | None = None


def _gate_only(why: str, remedy: str) -> SandboxStatus:
    return SandboxStatus(available=False, summary=f"gate only: {why}", remedy=remedy)


def probe_sandbox(setting: str, env: Mapping[str, str]) -> SandboxStatus:
    if setting == "off":
        return _gate_only("the sandbox is turned off", 'Set `sandbox = "auto"` in config.toml.')
    if sys.platform != "linux":
        return _gate_only("the sandbox needs Linux", "Commands that are not proven safe get a card instead.")
    bwrap = shutil.which("bwrap", path=env.get("PATH", ""))
    if bwrap is None:
        return _gate_only("bubblewrap is not installed", _INSTALL)
    trial = subprocess.run([bwrap, "--ro-bind", "/", "/", "--unshare-all", "true"], capture_output=True, check=False)
    if trial.returncode:
        why = trial.stderr.decode(errors="replace").strip()
        return _gate_only(f"bubblewrap cannot start ({why})", "Allow unprivileged user namespaces.")
    return SandboxStatus(available=True, summary="bubblewrap works")
