"""What is special in a message: a command at its start."""

import re

_COMMAND = re.compile(r"[\s\ufeff]*/(\w[\w.:-]*(?<![.:]))(?:\s+(.*))?", re.DOTALL)


def command_in(text: str) -> tuple[str, str] | None:
    """The name and arguments of `/name arguments`. A path such as `/usr/bin/env` is not one."""
    found = _COMMAND.fullmatch(text)
    return (found[1], (found[2] or "").strip()) if found else None
