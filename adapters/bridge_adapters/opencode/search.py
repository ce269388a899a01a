"""What OpenCode's `grep` and `glob` need from bridge: a search kept to one file, and word of a missing ripgrep."""

import os
import re
import shutil
from collections.abc import Mapping
from typing import Any

from bridge.model.events import Notice, ToolFinished
from bridge_adapters.common.schema import as_text
from bridge_adapters.opencode import locations


def only_the_file(args: Mapping[str, Any], directory: str) -> dict[str, str] | None:
    """Given a file, `grep` searches the whole folder around it. These arguments keep it to that file."""
    path = os.path.normpath(os.path.join(directory, as_text(args.get("path"))))
    if not os.path.isfile(path):
        return None
    real = os.path.realpath(path)
    name = os.path.basename(real)
    # ripgrep trims white space from a glob's end, which would make it name another file.
    if not real.isprintable() or name.endswith(" "):
        return None
    return {"path": real, "include": "/" + re.sub(r"[*?\[\]{}\\]", r"\\\g<0>", name)}


def missing_ripgrep(call: ToolFinished, env: Mapping[str, str]) -> Notice | None:
    """OpenCode says only "ripgrep execution failed", and tries its download once in a server's life."""
    if call.ok or call.tool not in ("grep", "glob") or "ripgrep execution failed" not in call.output:
        return None
    if shutil.which("rg", path=env.get("PATH", "")) or locations.own_ripgrep(env).is_file():
        return None
    return Notice(
        level="warning",
        text="OpenCode's grep and glob need ripgrep, and OpenCode could not download it. Install it, as with "
        "`sudo apt-get install ripgrep` or `brew install ripgrep`, then restart the hub.",
    )
