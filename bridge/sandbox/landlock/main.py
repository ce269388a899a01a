"""`PREFIX PROGRAM ARGUMENTS`: the launcher, and the start of the supervisor and of the command."""

import _signal  # type: ignore[import-not-found]  # `signal` costs milliseconds more
import _socket
import marshal
import os
import resource
import sys

from bridge.sandbox.control.supervisor import kernel
from bridge.sandbox.landlock import ruleset, screening
from bridge.sandbox.landlock.family import SessionFamily
from bridge.sandbox.landlock.paths import PathRules
from bridge.sandbox.landlock.refusals import RefusalRecord
from bridge.sandbox.landlock.supervisor import LandlockSupervisor
from bridge.sandbox.launcher import output, system

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

CANNOT_START, _NOT_FOUND = 126, 127
_SUBREAPER = 36
_NOT_RUN = "[bridge] Not run"
_GONE = "The sandbox's supervisor was ended, so from then on the command could open nothing."


def launch() -> "NoReturn":
    try:
        with open(sys.argv[1], "rb") as file:
            order = marshal.loads(file.read())
    except OSError as error:
        _refuse(error)
    os._exit(_run(order, sys.argv[2:]))


def _refuse(error: BaseException) -> "NoReturn":
    os.write(2, f"{_NOT_RUN}: the sandbox could not be set up ({error}). Send the command again.\n".encode())
    os._exit(CANNOT_START)


def _run(order: "dict[str, Any]", argv: list[str]) -> int:
    refusals, (ended, status_pipe) = RefusalRecord(), os.pipe()
    line, theirs = _socket.socketpair(_socket.AF_UNIX, _socket.SOCK_SEQPACKET)
    # One pipe where the host has one stream, to keep the order of lines.
    streams = [1] if os.path.sameopenfile(1, 2) else [1, 2]
    pipes = {stream: os.pipe() for stream in streams}
    if not os.fork():
        try:
            os.dup2(pipes[1][1], 1)
            os.dup2(pipes[streams[-1]][1], 2)
            for each in (ended, *(end for pipe in pipes.values() for end in pipe)):
                os.close(each)
            _supervise(order, argv, (line, theirs), status_pipe, refusals)
        except Exception as error:
            _refuse(error)
        finally:
            os._exit(0)
    from bridge.sandbox.landlock.notes import LandlockInquiry  # While the command starts, this costs no time.

    for each in (status_pipe, theirs.detach(), *(writing for _, writing in pipes.values())):
        os.close(each)
    still_open = {reading: stream for stream, (reading, _) in pipes.items()}
    tail = output.relay_until(still_open, ended)
    for pipe, stream in still_open.items():
        output.hand_on(pipe, stream)
    has_not_run = tail.startswith(_NOT_RUN.encode())
    code = (os.read(ended, 1) or [CANNOT_START if has_not_run else 1])[0]
    try:
        line.send(b".")
        notes, undone = marshal.loads(line.recv(1 << 17))
    except (OSError, EOFError):
        notes, undone = [] if has_not_run else [_GONE], True
    if order["explanation"]:
        try:
            notes += LandlockInquiry(order["explanation"], argv[-1], code, tail).notes(refusals.refusals(), [])
        except OSError as error:
            notes.append(f"What the sandbox refused could not be worked out ({error}).")
    if notes:
        os.write(2, os.fsencode("".join(f"\n[bridge] {note}" for note in dict.fromkeys(notes)) + "\n"))
    return code or int(undone)


def _supervise(
    order: "dict[str, Any]",
    argv: list[str],
    lines: tuple[_socket.socket, _socket.socket],
    status_pipe: int,
    refusals: RefusalRecord,
) -> None:
    """It lasts as long as any process of the command."""
    os.setsid()  # The host may end the launcher's group, while a server of the command goes on.
    system.call("prctl", _SUBREAPER, 1, 0, 0, 0)
    family, control = SessionFamily(order["family"], order["is_open"]), order["control"]
    rules = PathRules(order["paths"], order["substitutes"], order["shared_memory"], family)
    # Landlock lets the supervisor at these for its own sake. The rules for paths keep it from handing them on.
    files = [path for path in (control["lock"], control["touched"]) if path]
    for path in files:
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
    own = [(order["family"], ruleset.EVERYTHING), (os.path.dirname(control["layout"]), ruleset.READ)]
    own += ((path, ruleset.USE) for path in files)
    grants = rules.for_open_command() if order["is_open"] else rules.for_command()
    ruleset.keep_capabilities(ruleset.OPEN_RIGHTS if order["is_open"] else ruleset.FILE_RIGHTS)
    own = [(os.path.realpath(path), rights) for path, rights in own]
    ruleset.restrict([*rules.for_supervisor(), *own], order["abi"], may_use_tcp=True)
    if not (command := os.fork()):
        try:
            _start(order, argv, grants, lines[0])
        except Exception as error:
            _refuse(error)
    lines[0].close()
    nowhere = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nowhere, stream)
    os.chdir("/")
    _signal.signal(_signal.SIGTERM, _signal.SIG_IGN)  # A command that is being ended needs it for its last steps.
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    try:
        supervisor = LandlockSupervisor(order, lines[1], rules, family, refusals)
        supervisor.follow(command, status_pipe)
        supervisor.serve()
    finally:
        family.leave()


def _start(order: "dict[str, Any]", argv: list[str], grants: list[tuple[str, int]], line: _socket.socket) -> None:
    """Becomes the command. No step can be skipped: if one fails, nothing runs."""
    os.setsid()
    # `os.environ` can have a locale that Python added for itself.
    pairs = (each.partition(b"=") for each in system.read("/proc/self/environ").split(b"\0"))
    env = {name: value for name, _, value in pairs if name}
    folders = [""] if "/" in argv[0] else os.environ.get("PATH", os.defpath).split(os.pathsep)
    program = next((path for each in folders if os.access(path := os.path.join(each, argv[0]), os.X_OK)), argv[0])
    _signal.signal(_signal.SIGPIPE, _signal.SIG_DFL)  # Python ignores these, and that would be inherited.
    _signal.signal(_signal.SIGXFSZ, _signal.SIG_DFL)
    try:
        ruleset.restrict(grants, order["abi"], may_use_tcp=order["is_open"])
        listener = kernel.install_filter(before=screening.program(order["is_open"]))
    except OSError:
        line.send(b".")  # The supervisor waits for the listener, and ends if this comes without one.
        raise
    line.sendmsg([b"."], [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, listener.to_bytes(4, sys.byteorder))])
    os.close(listener)
    try:
        os.execve(program, argv, env)
    except OSError as error:
        os.write(2, os.fsencode(f"{_NOT_RUN}: {argv[0]} could not be started ({error.strerror}).\n"))
        os._exit(_NOT_FOUND if isinstance(error, FileNotFoundError) else CANNOT_START)
