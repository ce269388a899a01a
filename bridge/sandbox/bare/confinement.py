"""What one command may do, and the part of a back end that has the kernel hold it to that."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

Access = Literal["read", "write", "hidden"]


@dataclass(frozen=True, slots=True)
class Confinement:
    paths: Mapping[str, Access]
    """Real paths of files and folders, in which `*` is only part of a name.

    A rule covers all below its path, and the deepest rule decides. What no rule covers is hidden. So `read` below
    `write` is a frozen path, and `write` below `hidden` is a worktree in the data folder. A `write` path need not
    exist: a card can approve a new file. The back end adds what every program needs of /dev and /proc.
    """
    ports: tuple[int, ...] = ()
    """The TCP ports of the machine's loopback to which it may connect: the proxy's, and granted ones."""
    own_ports: tuple[int, ...] = ()
    """Where the session's servers listen as it starts. Only for a back end that cannot ask at each connection."""
    panel_ports: tuple[int, ...] = ()
    """It may not listen on these, even if they are free: a browser gives the hub's token to whatever answers there."""
    serves: bool = False
    """Whether it may listen on loopback, and connect to what the session's own processes serve."""
    sockets: tuple[str, ...] = ()
    """Unix sockets at or below these may be used though a program outside answers them."""
    substitutes: Mapping[str, str] = field(default_factory=dict)
    """Files, each with a copy without its secrets. A back end that can gives that to whoever reads the file."""
    temporary: str = ""
    """The real path of its TMPDIR."""
    is_open: bool = False
    """It has left the sandbox, so only `paths` hold, and the memory and open files of the hub."""
    control: Mapping[str, Any] | None = None
    """For a command that can change the workspace: what `ControlGuard.order_for` gave."""
    keepers: str = ""
    """A folder with a file for each running command of the session, which has the process id of its keeper as a name.

    On Linux the keeper is a subreaper, so the session's processes are exactly the keepers' descendants.
    """
    explanation: Mapping[str, Any] = field(default_factory=dict)
    """For `[bridge]` lines: `steps`, `home`, `data`, `roots`, `secrets`, `kept`, `denied`, `only_reads`."""

    def access(self, path: str) -> Access:
        while path not in self.paths and path != "/":
            path = path.rpartition("/")[0] or "/"
        return self.paths.get(path, "hidden")

    def having(self, access: Access) -> list[str]:
        """Parents come first."""
        return sorted(path for path, each in self.paths.items() if each == access)


class Confiner(Protocol):
    """One is made for each session, with a folder that is out of every command's sight. It may keep code there."""

    def prefix(self, confinement: Confinement, file: Path) -> list[str]:
        """Returns the start of a command line that runs the rest of it confined. Blocks.

        The program keeps its folder, variables and streams, and ends with the command's status, or with 126 and a
        `[bridge]` line if it cannot confine. `file` is a free name for its orders, which is removed afterwards.
        """
