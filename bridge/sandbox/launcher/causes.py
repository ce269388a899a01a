"""What the model is told of the things that the sandbox refused.

Each note rests on a refusal that the kernel saw. Programs also try much that they can do without, such as saving a
history file, and the output serves only to tell those refusals from the ones that mattered.
"""

import os
import stat

from bridge.sandbox.launcher import system, throwaway, witness
from bridge.sandbox.launcher.system import within

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

MOST_NAMED = 3
_MOST_CANDIDATES = 2000
_SEPARATORS = str.maketrans(dict.fromkeys("'\"`‘’“”:,;=()[]{}<>|&$", " "))  # noqa: RUF001
_LOOKED_FOR_ANYWAY = ("node_modules", "bin", "sbin", "lib", "go", "run", "var", "snap", "Library", "__pycache__")
"""Folders that shells and toolchains try on the off chance."""
_GIT_STATE = ("HEAD", "config", "packed-refs", "refs", "hooks")
KEEP_AWAY = "Leave it out of the command, or tell the user. Do not try another way to reach it."


class Inquiry:
    def __init__(self, order: "dict[str, Any]", command: str, code: int, tail: bytes, space: list[int]) -> None:
        self._order, self._command, self._space = order, command, space
        self._steps: dict[str, str] = order["steps"]
        self._failed = code != 0
        # What a proven read prints when it succeeds is the text of files.
        self._output = os.fsdecode(tail) if code or not order["only_reads"] else ""

    def notes(self, refusals: list[tuple[str, str]], withheld: list[str]) -> list[str]:
        def of(kind: str) -> list[str]:
            return [what for its_kind, what in refusals if its_kind == kind]

        return [
            *self._rules(of(witness.WRITE)),
            *(self._writes(of(witness.WRITE), of(witness.NO_FOLDER)) or self._hidden_paths()),
            *self._not_copied(of(witness.FOREIGN)),
            *self._network(of(witness.ADDRESS), bool(of(witness.NAME))),
            *self._ports(of(witness.PORT)),
            *self._sockets(of(witness.SOCKET)),
            *self._variables(withheld),
        ]

    def _says(self, *errors: str) -> bool:
        return any(error in self._output.lower() for error in errors)

    def _names(self, path: str) -> bool:
        text = f"{self._command}\n{self._output}"
        words = (word.rstrip("/.").rpartition("/")[2] for word in text.translate(_SEPARATORS).split())
        return path in text or os.path.basename(path) in words

    @property
    def _failed_in_silence(self) -> bool:
        return self._failed and not self._output.strip()

    def _rules(self, written: list[str]) -> list[str]:
        """A file that is masked leaves no trace of being tried, but for the error that the mask gives."""
        kept = [path for path in self._order["kept"] if any(within(each, path) for each in written)]
        errors = ("permission denied", "eacces", "resource busy", "only add regular", "unsupported file type")
        if self._order["kept"] and self._says(*errors):
            lines = "\n".join(line for line in self._output.splitlines() if any(e in line.lower() for e in errors))
            names = set(lines.translate(_SEPARATORS).replace("/", " ").split())
            kept += (path for path in self._order["kept"] if os.path.basename(path) in names)
        return [f"The user's rules keep commands from {path}. {KEEP_AWAY}" for path in kept[:1]]

    def _writes(self, refused: list[str], with_no_folder: list[str]) -> list[str]:
        hidden = [path for path in with_no_folder if self._place(path) and os.path.isdir(os.path.dirname(path))]
        paths = [path for path in (*refused, *hidden) if _user_could_write(path)]
        paths = [path for path in paths if not within(path, *self._order["kept"], "/proc", "/dev")]
        mattered = [path for path in paths if self._names(path) or not self._is_housekeeping(path)]
        if not mattered and (self._failed_in_silence or self._says("read-only file", "erofs")):
            mattered = paths[-1:]
        if not mattered:
            return []
        if secret := next((path for path in mattered if within(path, *self._order["secrets"])), None):
            return [self._secret(secret)]
        wanted = list(dict.fromkeys(map(self._to_ask_for, mattered)))[:MOST_NAMED]
        step = self._step("write" if all(map(self._can_be_granted, wanted)) else "leave", wanted)
        return [f"The sandbox refused to write {listed(mattered)}. {step}"]

    def _not_copied(self, paths: list[str]) -> list[str]:
        why = "as only root can put a file of another owner or group on an overlay"
        return [f"The sandbox refused to write {listed(paths)}, {why}. {self._steps['leave']}"] if paths else []

    def _is_housekeeping(self, path: str) -> bool:
        """Whether a program keeps it for itself: its cache, its history, or git's index while git only reads."""
        own = (self._order["home"], *self._order["roots"])
        below = min((path[len(top) :] for top in own if within(path, top)), key=len, default="")
        return "/." in below if below else within(path, "/var", "/run", *self._order["shown"])

    def _to_ask_for(self, path: str) -> str:
        """A program that writes one file in a folder will write others there."""
        folder = os.path.dirname(path)
        narrow = self._can_be_granted(folder) and not any(within(root, folder) for root in self._order["roots"])
        return (
            folder if narrow and not os.path.isdir(path) and os.path.lexists(folder) and self._is_leaf(folder) else path
        )

    def _is_leaf(self, folder: str) -> bool:
        """Not one that many programs share, as `~/.config` and `/etc` are."""
        shared = (f"{self._order['home']}/{name}" for name in (".config", ".local", ".local/share"))
        return folder.count("/") > 1 and folder not in shared

    def _can_be_granted(self, path: str) -> bool:
        return not within(self._order["home"], path) and not within(path, "/run", "/var/run", "/sys")

    def _step(self, kind: str, paths: list[str]) -> str:
        return self._steps[kind].replace("{lines}", " and ".join(f"`# bridge: {kind} {path}`" for path in paths))

    def _secret(self, path: str) -> str:
        return f"The sandbox keeps commands from {path}, which holds keys or logins. {self._steps['leave']}"

    def _place(self, path: str) -> tuple[str, str] | None:
        """If the path is in a folder that stands in for the real one: that folder, and the rest of the path."""
        stand_ins, top = self._order["stand_ins"], path
        while top not in self._order["mounted"]:
            top = os.path.dirname(top)
        if top == path or not (top in stand_ins or top in self._order["private"]) or not self._space:
            return None
        own = f"/proc/self/fd/{self._space[1]}/{stand_ins.index(top)}" if top in stand_ins else ""
        return own or self._order["private"][top], path[len(top) :].lstrip("/")

    def _was_missed(self, path: str) -> bool | None:
        if (place := self._place(path)) is None:
            return False
        folder = os.open(place[0], os.O_PATH)
        try:
            missed = throwaway.was_missed(folder, place[1])
            return missed if missed is not None or not os.path.lexists("/".join(place)) else False
        finally:
            os.close(folder)

    def _named_paths(self) -> list[str]:
        words = dict.fromkeys(f"{self._command} {self._output}".translate(_SEPARATORS).split())
        named = (word.removesuffix(".") for word in words if word.startswith(("/", "../", "~/", "./")))
        paths = (os.path.abspath(self._order["home"] + word[1:] if word[0] == "~" else word) for word in named)
        return list(dict.fromkeys(f"/{path.lstrip('/')}" for path in paths if "\0" not in path))[-_MOST_CANDIDATES:]

    def _hidden_paths(self) -> list[str]:
        complains = self._says("no such file", "enoent")
        if not (self._failed or complains):
            return []
        named = [_out_of_the_workspace(path, self._order["roots"]) for path in self._named_paths()]
        # Where the file system keeps no record, the error itself has to do.
        missed = [path for path in named if (was := self._was_missed(path)) or (was is None and complains)]
        found = [path for path in missed if os.path.exists(path)]
        if not found:
            # A path that is missing outside too would have failed there.
            unnamed = (path for path in self._hidden_folders() if not any(within(each, path) for each in missed))
            found = [path for path in unnamed if self._was_missed(path) and os.path.isdir(path)]
        found = [path for path in found if not any(within(other, path) for other in found if other != path)]
        if links := [path for path in found if within(os.path.realpath(path), *self._order["roots"])]:
            system.write(self._order["missed_links"], "".join(f"{path}\0" for path in links), os.O_CREAT | os.O_APPEND)
            return [f"The sandbox lacked {links[0]}, a link to the workspace, and has it now. Send the command again."]
        if kept := next((path for path in found if within(path, *self._order["denied"])), None):
            return [f"The user's rules keep commands from {kept}. {KEEP_AWAY}"]
        if secret := next((path for path in found if within(path, *self._order["secrets"])), None):
            return [self._secret(secret)]
        if not (found := [path for path in found if not within(path, self._order["data"])][:MOST_NAMED]):
            return []
        step = self._step("read" if all(map(self._can_be_granted, found)) else "leave", found)
        return [f"The command looked for {listed(found)}, which the sandbox hides. {step}"]

    def _hidden_folders(self) -> "Iterator[str]":
        beside = os.path.dirname(self._order["roots"][0])
        for folder in dict.fromkeys(("/", "/var", "/home", self._order["home"], beside)):
            for name in os.listdir(folder)[:_MOST_CANDIDATES] if os.access(folder, os.R_OK | os.X_OK) else ():
                if name[0] != "." and name not in _LOOKED_FOR_ANYWAY:
                    yield os.path.join(folder, name)

    def _network(self, addresses: list[str], asked_for_names: bool) -> list[str]:
        if addresses:
            return [f"The sandbox refused a direct connection to {listed(addresses)}. {self._steps['network']}"]
        # Servers look up their own name as they start, and do without it.
        errors = ("resol", "eai_again", "enotfound", "getaddrinfo", "lookup", "unknown host", "unknownhost")
        if asked_for_names and (self._failed_in_silence or self._says(*errors)):
            return [f"The command tried to look up a name, and the sandbox has no DNS. {self._steps['network']}"]
        return []

    def _ports(self, tried: list[str]) -> list[str]:
        others = set(map(int, tried)) - _listening(str(self._order["cell"])) if tried else set()
        ports = sorted(others & _listening("self")) if others else []
        sentence = "The sandbox has a loopback of its own, so the machine's service on port {0} is out of its reach. "
        return [(sentence + self._steps["port"]).format(port) for port in ports[:MOST_NAMED]]

    def _sockets(self, tried: list[str]) -> list[str]:
        # The C library asks these first, and reads /etc if they do not answer.
        asked_anyway = ("/var/run/nscd", "/run/nscd", "/run/systemd/userdb", "/run/systemd/resolve", "/var/lib/sss")
        paths = [path for path in tried if _is_socket(path) and not within(path, *asked_anyway, "/dev")]
        paths = [path for path in paths if self._names(path) or self._failed_in_silence or self._says("connect")]
        table = system.read("/proc/self/net/unix") if paths else b""
        paths = [path for path in paths if os.fsencode(f"{os.path.basename(path)}\n") in table]
        sentence = f"The sandbox refused a connection to {listed(paths)}, which a program outside it answers."
        return [f"{sentence} {self._steps['leave']}"] if paths else []

    def _variables(self, withheld: list[str]) -> list[str]:
        """Reading a variable is no system call, so its name is all there is to go by."""
        used = [name for name in withheld if f"${name}" in self._command or f"${{{name}" in self._command]
        if self._failed and not self._order["only_reads"]:
            words = set(self._output.translate(_SEPARATORS).replace(".", " ").split())
            used += (name for name in withheld if name in words and name not in used)
        sentence = f"The sandbox withheld {listed(used)}, which is set outside it and looks like a secret."
        return [f"{sentence} {self._steps['variable']}"] if used else []

    def thrown_away(self) -> list[str]:
        """What the command left on its layer, other than the files that git and its filters keep for themselves."""
        left: list[str] = []
        for number, folder in enumerate(self._order["layered"] if self._space else ()):
            layer = f"/proc/self/fd/{self._space[0]}/{throwaway.LAYERS}/{number}"
            for above, folders, files in os.walk(layer):
                names = files if files or folders or above == layer else [""]
                left += (f"{folder}{above[len(layer) :]}/{name}".rstrip("/") for name in names)
        left = [path for path in left if _shows_in_the_project(path) and not os.path.isdir(path)]
        sentence = f"Nothing was saved: the changes to {listed(left)} went to a layer that is thrown away."
        return [f"{sentence} {self._steps['layer']}"] if left else []


def _shows_in_the_project(path: str) -> bool:
    _, is_gits, rest = path.partition(".git/")
    return not is_gits or rest.partition("/")[0] in _GIT_STATE


def listed(names: list[str]) -> str:
    more = f" and {len(names) - MOST_NAMED} more" if len(names) > MOST_NAMED else ""
    return ", ".join(name if name.isprintable() else repr(name) for name in names[:MOST_NAMED]) + more


def _user_could_write(path: str) -> bool:
    if os.path.isfile(path) and os.access(path, os.W_OK):
        return True
    while not os.path.lexists(path := os.path.dirname(path)):
        pass
    return os.access(path, os.W_OK)


def _out_of_the_workspace(path: str, roots: list[str]) -> str:
    """A link in the workspace can lead to a hidden place."""
    return os.path.realpath(path) if within(path, *roots) else path


def _is_socket(path: str) -> bool:
    return os.path.exists(path) and stat.S_ISSOCK(os.stat(path).st_mode)


def _listening(process: str) -> set[int]:
    tables = (system.read(f"/proc/{process}/net/{name}") for name in ("tcp", "tcp6"))
    rows = (row.split() for table in tables for row in table.splitlines())
    return {int(row[1].rpartition(b":")[2], 16) for row in rows if row[3] == b"0A"}
