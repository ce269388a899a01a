"""Giving an unconfined command a process group of its own, as the sandbox does for a confined one.

Hosts end a command's group once its shell has exited, or as they close, and a server would go with it. So the host's
group gets a stand-in. The command's own is ended only if the stand-in is, before the command's shell has exited.
"""

import os
import shutil
from pathlib import Path

from bridge.model.textfiles import write_atomically

# The first argument is there for `cut_loose` to find. With `-p`, bash runs no code that the environment names.
_SCRIPT = """#!{bash} -p
shift
set -m
"$@" &
group=$!
set +m
exec </dev/null >/dev/null 2>&1
exec 9> >(set -m; {{ read -r _ || {{ kill -- -$group && command -p sleep 1 && kill -9 -- -$group; }}; }} <&0 &)
wait $group
status=$?
trap '' PIPE
echo >&9
exit $status
"""


def apart(folder: Path, name: str) -> tuple[str, ...]:
    """What goes before the command's arguments. Of the usual shells, only bash makes groups without a terminal."""
    if (bash := shutil.which("bash", path=os.defpath)) is None:
        return ()
    if not (script := folder / "apart").exists():
        write_atomically(script, _SCRIPT.format(bash=bash), mode=0o700)
    return str(script), name
