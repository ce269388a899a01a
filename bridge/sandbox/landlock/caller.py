"""Looking paths up for a command that sees the machine's own disk, and refusing those that its rules do not give."""

import _struct as struct
import ctypes
import errno
import os

from bridge.sandbox.control.supervisor import kernel
from bridge.sandbox.control.supervisor.lookup import AT_FDCWD, CallingThread, Spot, own
from bridge.sandbox.landlock.paths import ABSENT, DEVICE, HIDDEN, READ, WRITE, PathRules
from bridge.sandbox.landlock.refusals import UNSEEN, RefusalRecord
from bridge.sandbox.launcher import system, witness

_OPENAT2, _NO_MAGIC_LINKS = 437, 2
_HOW = [struct.pack("QQQ", os.O_PATH | flag, 0, _NO_MAGIC_LINKS) for flag in (os.O_NOFOLLOW, 0)]
_HOW_SIZE = ctypes.c_size_t(24)


class ConfinedThread(CallingThread):
    def __init__(self, thread: int, rules: PathRules, refusals: RefusalRecord) -> None:
        super().__init__(thread)
        self.rules, self._refusals = rules, refusals

    def spelled_out(self, start: int, path: str) -> str:
        return super().spelled_out(start, self.rules.redirected(path))

    def find(self, start: int, path: str, follow: bool) -> Spot:
        return super().find(start, self.rules.redirected(path), follow)

    def _pass_through(self, link: str) -> None:
        # The kernel would let the supervisor through to its own open files.
        if self.rules.access(link) != READ:
            raise kernel.failure(errno.EACCES)

    def reach(self, start: int, path: str, follow: bool) -> tuple[int, str]:
        """Returns a descriptor that holds what is there, and its real path."""
        path = self.rules.redirected(path)
        # The kernel's own lookup is right unless it passes /proc/self, which would be ours.
        if not path.startswith(("/proc/", "/dev/fd", "self/")):
            folder = AT_FDCWD if path[:1] == "/" else self.descriptor(start)
            try:
                held = self.hold(system.call("syscall", _OPENAT2, folder, os.fsencode(path), _HOW[follow], _HOW_SIZE))
                if not (real := os.readlink(own(held))).startswith("/proc/"):
                    return held, real
            except OSError as error:
                if error.errno != errno.ELOOP:
                    raise
        spot = self.find(start, path, follow or path.rpartition("/")[2] in ("", ".", ".."))
        held = self.hold(spot.open(os.O_PATH)) if spot.name else spot.folder
        return held, os.readlink(own(held))

    def check_reading(self, path: str) -> None:
        if (access := self.rules.access(path)) in (HIDDEN, ABSENT):
            self._refusals.note(UNSEEN, path)
            # Programs pass over a file that is missing, and many stop at one that they may not read.
            raise kernel.failure(errno.EACCES if access == HIDDEN or os.path.isdir(path) else errno.ENOENT)

    def check_changing(self, path: str, is_told: bool = True) -> None:
        if (access := self.rules.access(path)) != WRITE:
            if is_told:
                self._refusals.note(witness.WRITE, path)
            raise kernel.failure(errno.EACCES if access == HIDDEN else errno.EROFS)


class WritingThread(ConfinedThread):
    """For a call that opens a file to write. It finds nothing that may not be written."""

    def spelled_out(self, start: int, path: str) -> str:
        path = super().spelled_out(start, path)
        return path if path and self.rules.access(path) in (WRITE, DEVICE) else ""

    def find(self, start: int, path: str, follow: bool) -> Spot:
        spot = super().find(start, path, follow)
        if self.rules.access(spot.path) != DEVICE:
            self.check_changing(spot.path)
        return spot
