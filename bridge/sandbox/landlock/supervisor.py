"""The supervisor of control files, with the calls that namespaces would otherwise have decided."""

import _signal  # type: ignore[import-not-found]  # `signal` costs milliseconds more
import _socket
import _thread
import errno
import os

from bridge.sandbox.control.supervisor import kernel
from bridge.sandbox.control.supervisor.calls import Later
from bridge.sandbox.control.supervisor.lookup import AT_FDCWD, MOUNTS, own
from bridge.sandbox.control.supervisor.serving import SupervisorLoop
from bridge.sandbox.landlock import screening, signals
from bridge.sandbox.landlock.addresses import AddressRules
from bridge.sandbox.landlock.caller import ConfinedThread, WritingThread
from bridge.sandbox.landlock.family import SessionFamily
from bridge.sandbox.landlock.files import WRITING, FileCall
from bridge.sandbox.landlock.paths import PathRules
from bridge.sandbox.landlock.refusals import RefusalRecord
from bridge.sandbox.landlock.sockets import SocketCalls
from bridge.sandbox.launcher import witness

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_NAMES = {number: name for name, number in screening.NUMBERS.items()} | {kernel.OTHER_ABI: "other_abi"}
_FLAGS_AT = {"open": 4, "openat": 5}
_OF_SOCKETS = (*screening.SOCKETS, "connect")
# For each call that Landlock or the rules for paths decide, the arguments with a folder and a name.
_PATHS: dict[str, list[tuple[int | None, int]]] = {
    **{name: [each[:2] for each in targets] for name, targets in witness.TARGETS.items()},
    **{name: [(None, 0)] for name in ("rmdir", "chown", "lchown", "utime", "utimes")},
    **{name: [(None, 0)] for name in ("setxattr", "lsetxattr", "removexattr", "lremovexattr")},
    **{name: [(0, 1)] for name in ("fchownat", "futimesat", "utimensat")},
    "link": [(None, 0), (None, 1)],
    "linkat": [(0, 1), (2, 3)],
}
_OF_A_NAME = ("mk", "rmdir", "unlink", "rename", "symlink", "l")
"""How the calls start that do not follow a last link."""


class LandlockSupervisor(SupervisorLoop):
    def __init__(
        self,
        order: "dict[str, Any]",
        line: _socket.socket,
        rules: PathRules,
        family: SessionFamily,
        refusals: RefusalRecord,
    ) -> None:
        """Waits for the command's listener."""
        super().__init__(order["control"], line, refusals, is_root=False)
        self._rules, self._family, self._refusals, self._is_open = rules, family, refusals, order["is_open"]
        reach = AddressRules(order, family, refusals)
        self._sockets = SocketCalls(self._listener, reach, family, refusals)
        self._running = 0
        MOUNTS.follow(os.getpid())

    def follow(self, command: int, status_pipe: int) -> None:
        """Reaps all that the command leaves behind, and passes on the command's own status."""
        self._running = command
        _thread.start_new_thread(self._reap, (status_pipe,))

    def _reap(self, status_pipe: int) -> None:
        while True:
            try:
                process, status = os.wait()
                if os.WIFSTOPPED(status):  # It has asked to be traced by us, and would wait for ever.
                    os.kill(process, _signal.SIGKILL)
                elif process == self._running:
                    self._running, code = 0, os.waitstatus_to_exitcode(status)
                    os.write(status_pipe, bytes([code if code >= 0 else 128 - code]))
            except (BrokenPipeError, ProcessLookupError):
                continue
            except ChildProcessError:
                return

    def _tell_launcher(self) -> None:
        if command := self._running:  # The launcher has been ended, and the command goes with it.
            try:
                os.killpg(command, _signal.SIGKILL)
            except ProcessLookupError:
                return
        super()._tell_launcher()

    def _take_call(self) -> list[tuple[int, ...]]:
        try:
            call = self._listener.receive()
        except FileNotFoundError:
            return []  # A signal took the call back.
        name = _NAMES.get(call[2], "")
        only_reads = name in _FLAGS_AT and not call[_FLAGS_AT[name]] & WRITING
        # These move nothing, so they need not wait for their turn, unless a draft has to land first.
        if name in screening.PROCESSES or name == "rt_sigaction" or (only_reads and not self._desk.drafts):
            self._make(call)
            return []
        return [call]

    def _make(self, call: tuple[int, ...]) -> None:
        name, error = _NAMES.get(call[2], "missing"), 0
        writes = name == "creat" or (name in _FLAGS_AT and call[_FLAGS_AT[name]] & WRITING)
        caller = (WritingThread if writes else ConfinedThread)(call[1], self._rules, self._refusals)
        try:
            if self._dispatch(name, call, caller):
                return
        except Later:
            self._waiting.append(call)
            return
        except OSError as failure:
            error = failure.errno or errno.EIO
        except (ValueError, OverflowError, IndexError):
            error = errno.EINVAL
        except RuntimeError:  # No thread could be started.
            error = errno.EAGAIN
        finally:
            caller.release()
        try:
            self._listener.answer(call[0], error)
        except FileNotFoundError:
            return  # The thread is gone.

    def _dispatch(self, name: str, call: tuple[int, ...], caller: ConfinedThread) -> bool:
        """Returns whether the call has been answered."""
        if name in screening.PROCESSES:
            signals.check_target(name, call[1], call[3:], self._family, self._refusals)
        elif name == "rt_sigaction":
            signals.restart_after_children(call[1], call[4])
        elif name == "connect" and self._is_open:
            self._sockets.check_not_hidden(caller, *call[4:6])
        elif name in _OF_SOCKETS:
            return bool(getattr(self._sockets, name)(call[0], caller, *call[3:]))
        elif not self._is_open or self._needs_help(name, call):
            if name == "execve":
                self._sockets.sweep()
            made = FileCall(self._listener, call[0], caller, self._desk, self._unsaved)
            made.name = name
            return bool(getattr(made, name)(*call[3:]))
        self._listener.answer(call[0], go_on=True)
        return True

    def _needs_help(self, name: str, call: tuple[int, ...]) -> bool:
        """Landlock alone holds a command that has left the sandbox, but also refuses it the folders above the data."""
        caller, arguments = ConfinedThread(call[1], self._rules, self._refusals), call[3:]
        try:
            if name in ("umask", "missing"):
                return True
            if name in ("fchmod", "fchown"):
                return not self._rules.is_granted(os.readlink(own(caller.descriptor(arguments[0]))))
            for start, address in _PATHS.get(name, ()):
                folder = AT_FDCWD if start is None else arguments[start]
                path = kernel.read_text(call[1], arguments[address])
                for follow in (False,) if name.startswith(_OF_A_NAME) else (False, True):
                    if not self._rules.is_granted(caller.find(folder, path, follow).path):
                        return True
        except (OSError, ValueError, IndexError, OverflowError):
            return False  # It fails by itself, or has become another user, for whom the supervisor must not act.
        finally:
            caller.release()
        return False
