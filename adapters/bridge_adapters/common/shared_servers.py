"""Starting another host's local MCP server as that host would."""

import hashlib
import os
import shlex
from collections.abc import Mapping
from pathlib import Path

from bridge.model.adapter import SessionSpec
from bridge.model.mcp_servers import LocalServer
from bridge.model.textfiles import write_atomically
from bridge_adapters.common.server_folder import folder_for


def launcher_of(server: LocalServer, spec: SessionSpec, env: Mapping[str, str], private: Path) -> str:
    """Writes a program into `private` that starts the server in the right folder, with the right variables.

    The host gets only its path. So it can neither fill in what looks like its own placeholders, nor log a key.
    """
    inherits = server.inherits
    # The hub finds the processes that it must end by its own variables.
    dropped = [name for name in env if inherits is not None and name not in inherits and not name.startswith("BRIDGE_")]
    away = None if spec.trusted else folder_for(server.command, {**env, **server.env}, server.cwd, private)
    variables = [f"{name}={value}" for name, value in server.env.items()]
    # A shell cannot export every name that a program can read.
    odd = [each for each in variables if not _is_plain(each.partition("=")[0])]
    lines = [
        "#!/bin/sh",
        f"cd {shlex.quote(away or os.path.join(spec.cwd, server.cwd))} || exit",
        *(f"unset {name}" for name in dropped if _is_plain(name)),
        *(f"export {shlex.quote(each)}" for each in variables if each not in odd),
        f"exec {shlex.join([*(['/usr/bin/env', *odd] if odd else []), *server.command])}\n",
    ]
    script = os.fsencode("\n".join(lines))
    file = private / f"server-{hashlib.sha256(script).hexdigest()[:16]}"
    write_atomically(file, script, mode=0o700)
    return str(file)


def _is_plain(name: str) -> bool:
    return name.isascii() and name.isidentifier()
