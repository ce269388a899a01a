"""`WRAPPER COMMAND [SHELL]`, and the errands that the hub needs a process of its own for."""

import marshal
import os
import sys

from bridge.sandbox.launcher import entering, environment, namespaces, output, system
from bridge.sandbox.launcher.clock import CommandTimer
from bridge.sandbox.launcher.gauges import Gauges
from bridge.sandbox.launcher.witness import Witness

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

CANNOT_START = 126


def launch(order_file: str) -> "NoReturn":
    try:
        with open(order_file, "rb") as file:
            order = marshal.loads(file.read())
    except OSError as error:
        os._exit(_refuse(error))
    os._exit(_run(order, sys.argv[1], "".join(sys.argv[2:3])))


def errand() -> "NoReturn":
    if sys.argv[1] == "sockets":
        sys.exit(namespaces.send_sockets(marshal.load(sys.stdin.buffer)))
    if sys.argv[1] == "layers":
        from bridge.sandbox.launcher import layers

        layers.main(*sys.argv[2:])
    namespaces.unshare_with_all_ids()
    os.execv(sys.argv[2], sys.argv[2:])


def _run(order: "dict[str, Any]", command: str, shell: str) -> int:
    if "git" not in command:  # Of the programs that only read, git alone runs others that need room in the project.
        order["layered"] = []
    overlays = [] if order["all_ids"] or "control" in order else order["overlays"]
    witness, supervision = Witness(order["own_sockets"], overlays), None
    if "control" in order:
        from bridge.sandbox.control.supervisor.serving import Supervision

        supervision = Supervision(order["control"], witness, order["all_ids"])
    else:
        witness.listen()

    def submit() -> None:
        witness.submit()
        if supervision:
            supervision.submit()

    env, withheld = environment.variables(order)
    order["cwd"] = env.pop(order["folder_variable"], "") or os.getcwd()
    time_limit = env.pop(order["time_variable"], "")
    gauges = Gauges(order, space := system.Courier())
    # One pipe where the host has one stream, to keep the order of lines.
    streams = [1] if os.path.sameopenfile(1, 2) else [1, 2]
    pipes = {stream: os.pipe() for stream in streams}
    if not (pid := os.fork()):
        os.dup2(pipes[1][1], 1)
        os.dup2(pipes[streams[-1]][1], 2)
        try:
            entering.start(order, [environment.shell(order, shell), "-c", command], env, space, submit)
        except Exception as error:
            os._exit(_refuse(error))
    from bridge.sandbox.launcher.causes import Inquiry  # While the sandbox is being built, this costs no time.

    for _, writing in pipes.values():
        os.close(writing)
    still_open = {reading: stream for stream, (reading, _) in pipes.items()}
    clock = CommandTimer(time_limit, pid)
    tail = output.relay(still_open, pid, gauges.sample, clock.tick)
    code = system.exit_code(pid)
    for pipe, stream in still_open.items():
        output.hand_on(pipe, stream)
    inquiry = Inquiry(order, command, code, tail, gauges.descriptors)
    if after := order["after"]:
        code = system.exit_code(os.posix_spawn(after[0], after, {})) or code
    notes, undone = supervision.report() if supervision else ([], False)
    notes += clock.notes()
    notes += (line for path in order["notes"] for line in system.read(path).decode(errors="replace").splitlines())
    try:
        notes += gauges.notes(failed=code != 0 or b"o space left" in tail)
        notes += inquiry.notes(witness.refusals(), withheld)
        notes += (lost := inquiry.thrown_away())
        undone = undone or (bool(lost) and not order["only_reads"])
    except OSError as error:
        notes.append(f"What the sandbox refused could not be worked out ({error}).")
    if notes:
        os.write(2, os.fsencode("".join(f"\n[bridge] {note}" for note in dict.fromkeys(notes)) + "\n"))
    return code or int(undone)


def _refuse(error: Exception) -> int:
    os.write(2, f"[bridge] Not run: the sandbox could not be set up ({error}). Send the command again.\n".encode())
    return CANNOT_START
