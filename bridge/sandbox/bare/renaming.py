"""For the keeper: leading a plan's command into the copy, and making the copy's paths read as the workspace's."""

import os
import select

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

_TAIL = 1 << 15
_A_SEARCH = r"""\b(?:[ef]?grep|rg)(?:\s+-[\w-]+)*\s+['"]?\Z"""


def into_the_copy(copy: "dict[str, Any]", command: str, cwd: str, env: dict[str, str]) -> tuple[str, str]:
    """Returns the command and its folder, and changes `env`. `copy["names"]` has the copy's path for each name."""
    names, real = copy["names"], os.path.realpath(cwd)
    top = max((top for top in names if f"{real}/".startswith(f"{top}/")), key=len, default="")
    for name, value in env.items():
        env[name] = value if name == "HOME" else _moved(value, names)
    env["PWD"] = cwd = copy["prefixes"][0] + real if names.get(top, top) != top else cwd
    return _moved(command, names), cwd


def _moved(text: str, names: dict[str, str]) -> str:
    if not (present := sorted((name for name in names if name in text), key=len, reverse=True)):
        return text
    import re

    def move(found: "re.Match[str]") -> str:
        is_a_pattern = re.search(_A_SEARCH, text[max(0, found.start() - 200) : found.start()])
        return found[0] if is_a_pattern else found[1] + names[found[2]]

    # A path starts a word, or follows a short option or `file://`. It ends where no name could go on.
    start = r"((?<![\w./~$}@+-])|(?<![\w-])-[A-Za-z]|file://)"
    return re.sub(rf"{start}({'|'.join(map(re.escape, present))})(?![\w.@+~-])", move, text)


class RenamingRelay:
    """Passes output on to one of the host's streams, less the prefixes. It is dropped if the host has left."""

    def __init__(self, stream: int, prefixes: "Sequence[str]") -> None:
        self._stream, self._prefixes = stream, [os.fsencode(each) for each in prefixes]
        self.held = b""
        """The end of the last chunk, if the next could make a prefix of it."""
        self.tail = b""

    def write(self, chunk: bytes) -> None:
        chunk, keep = self.held + chunk, 0
        for prefix in self._prefixes:
            chunk = chunk.replace(prefix, b"")
        for prefix in self._prefixes:
            keep = max(keep, next((size for size in range(len(prefix), 0, -1) if chunk.endswith(prefix[:size])), 0))
        self.held = chunk[len(chunk) - keep :]
        self._send(chunk[: len(chunk) - keep])

    def flush(self) -> None:
        held, self.held = self.held, b""
        self._send(held)

    def _send(self, data: bytes) -> None:
        self.tail = (self.tail + data)[-_TAIL:]
        while data:
            select.select([], [self._stream], [])
            try:
                data = data[os.write(self._stream, data) :]
            except BlockingIOError:
                continue
            except OSError:
                return
