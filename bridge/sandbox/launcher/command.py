"""One command, from the building of its sandbox to what the model is told at its end."""

import os

from bridge.sandbox.launcher import entering, output, system
from bridge.sandbox.launcher.clock import CommandTimer
from bridge.sandbox.launcher.gauges import Gauges
from bridge.sandbox.launcher.witness import Witness

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

CANNOT_START = 126


def refuse(error: Exception) -> int:
    os.write(2, f"[bridge] Not run: the sandbox could not be set up ({error}). Send the command again.\n".encode())
    return CANNOT_START


def layers_for(order: "dict[str, Any]", command: str) -> list[str]:
    """Of the programs that only read, git alone runs others that need room in the project."""
    return list(order["layered"]) if "git" in command else []


class ConfinedCommand:
    def __init__(self, order: "dict[str, Any]", under_host: bool = True) -> None:
        """Starts the process that hears the command's calls."""
        self._order = order
        overlays = [] if order["all_ids"] or "control" in order else order["overlays"]
        self._witness, self._supervision = Witness(order["own_sockets"], overlays), None
        if "control" in order:
            from bridge.sandbox.control.supervisor.serving import Supervision

            self._supervision = Supervision(order["control"], self._witness, order["all_ids"], under_host)
        else:
            self._witness.listen()
        self._space = system.Courier()
        self.pid = 0
        self.pipes: dict[int, int] = {}
        """The stream to which each of its pipes is copied."""

    def gauges(self) -> Gauges:
        """To be read before the command starts."""
        return Gauges(self._order, self._space)

    def enter(
        self,
        argv: list[str],
        env: dict[str, str],
        streams: list[int],
        built: "Callable[[entering.BuiltView], None] | None" = None,
    ) -> None:
        pipes = {stream: os.pipe() for stream in streams}
        if not (pid := os.fork()):
            os.dup2(pipes[1][1], 1)
            os.dup2(pipes[streams[-1]][1], 2)
            try:
                entering.start(self._order, argv, env, self._space, self._submit, built)
            except Exception as error:
                os._exit(refuse(error))
        for _, writing in pipes.values():
            os.close(writing)
        self.pid, self.pipes = pid, {reading: stream for stream, (reading, _) in pipes.items()}

    def _submit(self) -> None:
        self._witness.submit()
        if self._supervision:
            self._supervision.submit()

    def follow(self, command: str, withheld: list[str], time_limit: str, gauges: Gauges) -> int:
        """Relays the output until the command ends, adds the notes, and returns the exit status."""
        from bridge.sandbox.launcher.causes import Inquiry  # While the sandbox is being built, this costs no time.

        order, clock = self._order, CommandTimer(time_limit, self.pid)
        tail = output.relay(self.pipes, self.pid, gauges.sample, clock.tick)
        code = system.exit_code(self.pid)
        for pipe, stream in self.pipes.items():
            output.hand_on(pipe, stream)
        inquiry = Inquiry(order, command, code, tail, gauges.descriptors)
        if after := order["after"]:
            code = system.exit_code(os.posix_spawn(after[0], after, {})) or code
        notes, undone = self._supervision.report() if self._supervision else ([], False)
        notes += clock.notes()
        notes += (line for path in order["notes"] for line in system.read(path).decode(errors="replace").splitlines())
        try:
            notes += gauges.notes(failed=code != 0 or b"o space left" in tail)
            notes += inquiry.notes(self._witness.refusals(), withheld)
            notes += (lost := inquiry.thrown_away())
            undone = undone or (bool(lost) and not order["only_reads"])
        except OSError as error:
            notes.append(f"What the sandbox refused could not be worked out ({error}).")
        if notes:
            os.write(2, os.fsencode("".join(f"\n[bridge] {note}" for note in dict.fromkeys(notes)) + "\n"))
        return code or int(undone)
