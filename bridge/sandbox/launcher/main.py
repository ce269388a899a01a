"""A launcher that a wrapper starts itself, and the errands that the hub needs a process of its own for."""

import _signal  # type: ignore[import-not-found]  # `signal` costs milliseconds more
import marshal
import os
import sys

from bridge.sandbox.launcher import environment, namespaces, system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn


def launch() -> "NoReturn":
    """Takes the order's file, the wrapper's process, which is its parent, and then `COMMAND [SHELL]`."""
    from bridge.sandbox.launcher.command import refuse

    order_file, wrapper, command, *shell = sys.argv[1:]
    try:
        system.call("prctl", system.ON_PARENTS_DEATH, _signal.SIGKILL)
        inherited = environment.of_process(wrapper)  # A shell drops the variables whose names it cannot read.
        if os.getppid() != int(wrapper):
            raise OSError("the host has ended it")
        with open(order_file, "rb") as file:
            order = marshal.loads(file.read())
    except OSError as error:
        os._exit(refuse(error))
    os._exit(_run(order, command, "".join(shell[:1]), inherited))


def errand() -> "NoReturn":
    if sys.argv[1] == "sockets":
        sys.exit(namespaces.send_sockets(marshal.load(sys.stdin.buffer)))
    if sys.argv[1] == "layers":
        from bridge.sandbox.launcher import layers

        layers.main(*sys.argv[2:])
    if sys.argv[1] == "resident":
        from bridge.sandbox.launcher import standby

        standby.reside()
    namespaces.unshare_with_all_ids()
    os.execv(sys.argv[2], sys.argv[2:])


def _run(order: "dict[str, Any]", command: str, shell: str, inherited: dict[str, str]) -> int:
    from bridge.sandbox.launcher.command import ConfinedCommand, layers_for

    order["layered"] = layers_for(order, command)
    confined = ConfinedCommand(order)
    env, withheld = environment.variables(order, inherited)
    order["cwd"] = env.pop(order["folder_variable"], "") or os.getcwd()
    time_limit, gauges = env.pop(order["time_variable"], ""), confined.gauges()
    # One pipe where the host has one stream, to keep the order of lines.
    streams = [1] if os.path.sameopenfile(1, 2) else [1, 2]
    confined.enter([environment.shell(order, shell, inherited), "-c", command], env, streams)
    return confined.follow(command, withheld, time_limit, gauges)
