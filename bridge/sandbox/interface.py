"""What the hub asks of a session's sandbox, whichever back end stands behind it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Protocol

from bridge.model.calls import Shell
from bridge.model.decisions import RunPlan
from bridge.model.places import Places
from bridge.sandbox.back_end import BackEnd
from bridge.sandbox.control.guard import ControlGuard
from bridge.sandbox.denied import Denied
from bridge.sandbox.limits import Limits
from bridge.sandbox.ports import Streams
from bridge.sandbox.probe import SandboxStatus
from bridge.sandbox.provision import Provision
from bridge.sandbox.session import BubblewrapSandbox


class SessionPorts(Protocol):
    """The servers of a session's confined commands, and the hub's ways to them."""

    @property
    def cell_pid(self) -> int | None:
        """None where the commands share the machine's loopback and processes."""

    @property
    def own(self) -> frozenset[int]:
        """The ports of the commands' own servers."""

    @property
    def reachable(self) -> frozenset[int]:
        """Those, and the granted ones."""

    @property
    def forwards(self) -> dict[int, int]:
        """The machine's port for each of the commands' that has one."""

    @property
    def forwarded(self) -> frozenset[int]: ...

    def listening(self) -> Mapping[int, object]: ...

    async def forward(self, only: Collection[int] | None = None) -> None: ...

    async def connect(self, port: int) -> Streams: ...


class Sandbox(Protocol):
    control: ControlGuard
    outside_port: Callable[[int], int] | None
    """Gives the machine's port for a server, if that is free. It may block. Without it, none is forwarded."""
    panel_ports: Callable[[], Collection[int]]
    """Gives the ports that commands may not take where they share the machine's loopback. It may block."""

    @property
    def ports(self) -> SessionPorts | None:
        """The ways in and out of the session's loopback, while it has commands."""

    def cell_root(self) -> str:
        """The prefix by which the hub opens a path as a plan's commands see it. Empty if they see the real disk."""

    def plan_files(self, places: Places) -> list[str]:
        """The folders that hold what a plan's commands have written in the workspace, if they exist."""

    def private_paths(self) -> tuple[str, ...]:
        """What confined commands have put in their own /tmp, and the machine's does not have."""

    async def wrapper_for(
        self,
        plan: RunPlan,
        places: Places,
        denied: Denied,
        ports: tuple[int, ...] = (),
        provision: Provision | None = None,
        command: Shell | None = None,
        advice: str | None = None,
    ) -> str:
        """Returns a program that runs a command as the plan says: `PROGRAM COMMAND [SHELL]`.

        `ports` are the services on the machine's loopback that the session was granted. `command` is searched for the
        links by which it names the workspace. `advice` follows each refusal, in place of the model's next step.
        """

    def at_rest(self) -> bool:
        """Whether no confined command runs, or is about to."""

    async def end_commands(self, discard_overlay: bool) -> None:
        """Ends every confined command, and takes back the wrappers that have not been used."""

    async def take_back_wrappers(self) -> None:
        """No command that was allowed and has not started will."""


def open_sandbox(
    status: SandboxStatus,
    folder: Path,
    env: Mapping[str, str],
    marks: Mapping[str, str],
    pass_env: Sequence[str],
    report: Callable[[str], None],
    limits: Limits | None = None,
) -> Sandbox:
    """`folder` is the session's own, out of every command's sight. `marks` go on the processes started here."""
    if status.back_end is BackEnd.SEATBELT:
        from bridge.sandbox.seatbelt.session import SeatbeltSandbox

        return SeatbeltSandbox(folder, env, pass_env, report, limits)
    if status.back_end and status.back_end is not BackEnd.BUBBLEWRAP:
        from bridge.sandbox.bare.back_ends import confiner_of
        from bridge.sandbox.bare.session import BareSandbox

        return BareSandbox(confiner_of(status.back_end), folder, env, pass_env, report, limits)
    return BubblewrapSandbox(status, folder, env, marks, pass_env, report, limits)
