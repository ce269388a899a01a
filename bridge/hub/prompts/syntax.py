"""What is special in a message: a command at its start."""

import os
import re

_COMMAND = re.compile(r"[\s\ufeff]*/(\w\S*)(?:\s+(.*))?", re.DOTALL)
_NAME = re.compile(r"[\w:-]+(?<!:)")


def command_in(text: str) -> tuple[str, str] | None:
    """The name and arguments of `/name arguments`. It can be `/git/sync`, so see `is_path` if no command has it."""
    found = _COMMAND.fullmatch(text)
    return (found[1], (found[2] or "").strip()) if found else None


def is_path(name: str, cwd: str) -> bool:
    """For a name that is no command: whether it is a path, such as `/tmp`, `/robots.txt` or the project's `/src`."""
    return not _NAME.fullmatch(name) or any(os.path.lexists(os.path.join(top, name)) for top in ("/", cwd))
