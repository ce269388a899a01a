"""What a bridge process that died may have left in a project."""

import contextlib
import os
from pathlib import Path


def recover(run_folder: Path) -> None:
    for folder in run_folder.glob("sandboxes/*"):
        _clear_placeholders(folder / "placeholders")
        if (folder / "mount-points").exists():
            from bridge.sandbox.bare.mount_points import remove_left

            remove_left(folder)
        if (folder / "removed").exists():
            from bridge.sandbox.control.kept import put_back_after_crash

            put_back_after_crash(folder)


def _clear_placeholders(ledger: Path) -> None:
    """Version 0.1.0 held the places of missing control files with folders and files that are dated 1970."""
    for path in filter(None, ledger.read_bytes().split(b"\0") if ledger.exists() else ()):
        with contextlib.suppress(OSError):
            if os.lstat(path).st_mtime_ns == 0:
                os.rmdir(path) if os.path.isdir(path) else os.unlink(path)
