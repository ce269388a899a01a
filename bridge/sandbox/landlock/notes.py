"""What the model is told of the things that the supervisor refused."""

import os

from bridge.sandbox.landlock.refusals import DATAGRAM, LISTENING, PANELS, SIGNAL, UNSEEN
from bridge.sandbox.launcher.causes import KEEP_AWAY, MOST_NAMED, Inquiry, listed
from bridge.sandbox.launcher.system import within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_ERRORS = ("no such file", "enoent", "not found", "permission denied", "eacces")
_SEPARATORS = str.maketrans(dict.fromkeys("'\"`‘’:,()", " "))  # noqa: RUF001
_MOST_WORDS = 500


class LandlockInquiry(Inquiry):
    def __init__(self, order: "dict[str, Any]", command: str, code: int, tail: bytes) -> None:
        super().__init__(order, command, code, tail, [])
        self._unseen: list[str] = []

    def notes(self, refusals: list[tuple[str, str]], withheld: list[str]) -> list[str]:
        data, roots = self._order["data"], self._order["roots"]  # No card opens the hub's data, so none is suggested.
        refusals = [(kind, what) for kind, what in refusals if within(what, *roots) or not within(what, data)]
        self._unseen = [what for kind, what in refusals if kind == UNSEEN]
        notes, kinds, leave = super().notes(refusals, withheld), dict(refusals), self._steps["leave"]
        for repeated in [note for note in notes if note.endswith(KEEP_AWAY)][1:]:
            notes.remove(repeated)
        if others := [what for kind, what in refusals if kind == SIGNAL]:
            notes.append(f"The sandbox refused to signal process {listed(others)}, which runs outside it. {leave}")
        if self._failed and DATAGRAM in kinds:
            notes.append(f"The sandbox has no UDP or other datagram sockets. {leave}")
        if self._failed and LISTENING in kinds:
            notes.append(f"The sandbox refused to let this command listen on a port. {leave}")
        if self._failed and PANELS in kinds:
            notes.append(f"Port {kinds[PANELS]} is kept for bridge's panel. Listen on another one.")
        return notes

    def _hidden_paths(self) -> list[str]:
        """Programs try many files that they can do without, so only those count that are named."""
        errors = "\n".join(line for line in self._output.splitlines() if any(each in line.lower() for each in _ERRORS))
        if not (self._unseen and (self._failed or errors)):
            return []
        words = [word for word in errors.translate(_SEPARATORS).split()[-_MOST_WORDS:] if "\0" not in word]
        named = set(map(os.path.realpath, (*self._named_paths(), *words)))
        names = set(map(os.path.basename, words))  # The command may have changed its folder.
        found = [path for path in self._unseen if path in named or os.path.basename(path) in names]
        if kept := next((path for path in found if within(path, *self._order["denied"], *self._order["kept"])), None):
            return [f"The user's rules keep commands from {kept}. {KEEP_AWAY}"]
        if secret := next((path for path in found if within(path, *self._order["secrets"])), None):
            return [self._secret(secret)]
        # Programs look in each folder above the project for settings.
        found = [path for path in found if not any(within(root, path) for root in self._order["roots"])]
        if not (found := [path for path in found if not within(path, "/dev")][:MOST_NAMED]):
            return []
        step = self._step("read" if all(map(self._can_be_granted, found)) else "leave", found)
        return [f"The command looked for {listed(found)}, which the sandbox hides. {step}"]

    def _writes(self, refused: list[str], with_no_folder: list[str]) -> list[str]:
        own = (self._order["home"], *self._order["roots"])
        shared = [path for path in refused if within(path, "/tmp", "/var/tmp") and not within(path, *own)]
        new = [path for path in shared if not os.path.lexists(path)]
        notes = super()._writes([path for path in refused if path not in new], with_no_folder)
        if new and (self._failed or any(map(self._names, new))):
            notes.append(f"The sandbox refused to write {listed(new)}: it has no /tmp of its own. Use $TMPDIR.")
        return notes

    def _ports(self, tried: list[str]) -> list[str]:
        sentence = "The sandbox keeps commands from the machine's service on port {0}. " + self._steps["port"]
        return [sentence.format(port) for port in tried[:MOST_NAMED]]
