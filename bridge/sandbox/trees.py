"""Removing what commands have left."""

import contextlib
import os
import shutil
from pathlib import Path


def remove_tree(top: Path) -> None:
    """Overlays and package caches hold folders that not even their owner may write. Blocks."""
    for folder, subfolders, _ in os.walk(top):
        for path in (os.path.join(folder, name) for name in subfolders):
            if not os.path.islink(path):
                with contextlib.suppress(OSError):
                    os.chmod(path, 0o700)
    shutil.rmtree(top, ignore_errors=True)
