"""Keeping a small model's host from the user's own instructions, for which it has no switch."""

import os
from collections.abc import Iterable
from pathlib import Path

from bridge.model.adapter import HostContext


def with_blanked(context: HostContext, files: Iterable[Path]) -> list[str]:
    """What to put before the host's command so that it finds these files empty. That takes a mount. Blocks."""
    found = sorted({os.path.realpath(file) for file in files if os.path.isfile(file)})
    if not (found and context.bubblewrap):
        return []
    (empty := context.folder / "empty").touch()
    mounts = (word for file in found for word in ("--ro-bind", str(empty), file))
    return [context.bubblewrap, "--dev-bind", "/", "/", *mounts, "--"]
