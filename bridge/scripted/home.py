"""A scratch home in which the real hosts know only the scripted model."""

import os
import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from bridge.model.adapter import Host
from bridge.scripted.server import ScriptedModel, wire_of

_SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
_GIT_IDENTITY = "[user]\n\tname = Scripted model\n\temail = scripted@example.invalid\n"


def scratch_environment(
    home: Path,
    model: ScriptedModel,
    hosts: Iterable[Host],
    programs: Iterable[str],
    mcp_servers: Mapping[str, Sequence[str]] | None = None,
    permissive: bool = True,
) -> dict[str, str]:
    """Configures `home` and returns an environment built from nothing, so no real key or login can reach a host.

    `programs` are the paths of those that must be on its PATH, besides Node, git, ripgrep and the system's own.
    """
    (home / "tmp").mkdir(parents=True, exist_ok=True)
    (home / ".gitconfig").write_text(_GIT_IDENTITY)
    found = [*programs, shutil.which("node"), shutil.which("git"), shutil.which("rg")]
    folders = [*(os.path.dirname(program) for program in found if program), *_SYSTEM_PATH]
    env = {
        "HOME": str(home),
        "TMPDIR": str(home / "tmp"),
        "PATH": os.pathsep.join(dict.fromkeys(folders)),
        "SHELL": shutil.which("bash", path=os.pathsep.join(folders)) or "/bin/sh",
        "LANG": "C.UTF-8",
    }
    for host in hosts:
        env |= wire_of(host).configure(home, model.url, mcp_servers or {}, permissive)
    return env
