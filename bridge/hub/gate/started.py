"""What the hub remembers of each command that it has let start."""

import time
from dataclasses import dataclass, field
from pathlib import Path

from bridge.hub.journal.kept_output import KeptOutput
from bridge.model.modes import Mode

COMMAND_MARK = "BRIDGE_COMMAND"


@dataclass(eq=False, slots=True)
class StartedCommand:
    ticket: Path
    """Its name marks the command's processes."""
    inode: int
    mode: Mode
    writes: bool = False
    call: str = ""
    """Empty for a program that one of the hub's own tools starts."""
    command: str = ""
    agent: str | None = None
    confined: bool = False
    since: float = field(default_factory=time.time)
    stand_in: str = ""
    """The first argument of the scripts that tie it to its host."""
    output: KeptOutput = field(default_factory=KeptOutput)
    returned: bool = False
    """Its call has ended."""
    lasting: bool = False
    """Its turn has ended, so a stop of a later one spares it."""
    standby: bool = False
    """It only waits for a tool's next call, as an open browser does. It is no server, and keeps no session awake."""

    @property
    def mark(self) -> str:
        return self.ticket.name

    @property
    def id(self) -> str:
        return self.mark[-8:]
