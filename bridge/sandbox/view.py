"""What a sandbox sees of the disk, as a table of mounts."""

import functools
import hashlib
import os
from collections.abc import Collection, Hashable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from bridge.model.places import Places, is_within
from bridge.sandbox.lookups import Lookups, NotedLookups

Kind = Literal["read", "write", "private", "empty", "sealed", "closed", "masked", "link"]
"""`private` is a folder of the session's own, `empty` a throwaway one, `sealed` an empty one that is read-only, and
`closed` one that cannot be entered."""

_MAX_KEPT = 32
_SHOWN = ("read", "write")
# A read-only mount still lets a command connect to a socket, and the services behind these can write anywhere.
_SOCKET_FOLDERS = ("/run", "/nix/var/nix/daemon-socket", "/var/guix/daemon-socket")


@dataclass(frozen=True, slots=True)
class Mount:
    kind: Kind
    source: str = ""


def existing(patterns: Iterable[str], disk: Lookups | None = None) -> Iterator[str]:
    """This runs before every command, on some hundred patterns. Many share a start, which is expanded only once."""
    expanded, disk = dict[str, list[str]](), disk or Lookups()
    for pattern in patterns:
        paths = [pattern]
        if "*" in pattern:
            end = f"{pattern}/".index("/", pattern.rindex("*"))
            if (start := pattern[:end]) not in expanded:
                expanded[start] = disk.matching(start)
            paths = [path + pattern[end:] for path in expanded[start]]
        yield from filter(disk.exists, paths)


class View:
    def __init__(self, disk: Lookups | None = None) -> None:
        self._disk = disk or Lookups()
        self.mounts: dict[str, Mount] = {}

    def _covering(self, path: str) -> tuple[str, Mount] | None:
        while path not in self.mounts and path != "/":
            path = path.rpartition("/")[0] or "/"
        return (path, self.mounts[path]) if path in self.mounts else None

    def kind_at(self, path: str) -> Kind | None:
        covering = self._covering(path)
        return covering[1].kind if covering else None

    def shows(self, path: str) -> bool:
        return self.kind_at(path) in _SHOWN

    @property
    def shown(self) -> list[str]:
        return [path for path, mount in self.mounts.items() if mount.kind in (*_SHOWN, "link")]

    def put(self, path: str, kind: Kind, source: str | None = None) -> None:
        self.mounts[path] = Mount(kind, source or path)

    def show(self, patterns: Iterable[str]) -> None:
        """Makes paths readable, unless they can be seen already."""
        self.show_exactly(existing(patterns, self._disk))

    def show_exactly(self, paths: Iterable[str]) -> None:
        """For paths that exist, in which a `*` is only part of a name."""
        for path in sorted(paths, key=len):
            real = self._disk.realpath(path)
            if not self.shows(real) and not is_within(real, "/proc") and not is_within(real, "/dev"):
                self.put(real, "read")
            if real != path and self.kind_at(path) not in (*_SHOWN, "link"):
                self.put(path, "link", real)

    def alias(self, name: str, folder: str) -> None:
        """Adds a link, which shows nothing more, where nothing but other links would be in its way."""
        below = [path for path in self.mounts if is_within(path, name)]
        if self.kind_at(name) not in (*_SHOWN, "link", "closed") and all(self.kind_at(p) == "link" for p in below):
            self.mounts = {path: mount for path, mount in self.mounts.items() if path not in below}
            self.put(name, "link", folder)

    def hide(self, path: str) -> None:
        """Covers a path, if it can be seen."""
        if self.shows(path):
            self.put(path, "sealed" if self._disk.isdir(path) else "masked")

    def substitute(self, path: str, source: str) -> None:
        """Shows another file in place of one, by whichever name it can be reached. A link cannot be mounted on."""
        real = os.path.realpath(path)
        if not (followed := self.kind_at(path) in (*_SHOWN, "link")):
            self.put(path, "read", source)
        if os.path.isfile(real) and (followed or self.kind_at(real) in (*_SHOWN, "masked")):
            self.put(real, "read", source)

    def close(self, folder: str) -> None:
        """For a hidden folder that must not pass for an empty one."""
        if self.kind_at(folder) == "sealed":
            self.mounts = {path: mount for path, mount in self.mounts.items() if not is_within(path, folder)}
            self.put(folder, "closed")

    def freeze(self, paths: Collection[str]) -> None:
        """Makes the mounts at or below these read-only, the workspace's own included."""
        for path, mount in self.mounts.items():
            if mount.kind == "write" and any(is_within(path, frozen) for frozen in paths):
                self.mounts[path] = Mount("read", mount.source)

    def hide_secrets(self, patterns: Iterable[str]) -> None:
        for path in existing((pattern for pattern in patterns if not pattern.startswith("/proc/")), self._disk):
            self.hide(self._disk.realpath(path))

    def clear_planted_links(self) -> None:
        """bubblewrap makes its mount points by name, and would follow a link that a command left in the way."""
        for path, mount in self.mounts.items():
            top, above = self._covering(os.path.dirname(path)) or ("", mount)
            place = above.source
            for name in path[len(top) + 1 :].split("/") if above.kind == "private" and path != top else ():
                if os.path.islink(place := f"{place}/{name}"):
                    os.unlink(place)

    @property
    def stand_ins(self) -> list[str]:
        """The folders that are empty but for the mounts in them."""
        empty = [path for path, mount in self.mounts.items() if mount.kind in ("empty", "sealed")]
        return empty if "/" in self.mounts else ["/", *empty]

    def options(self, space: str | None = None, shared_memory: str = "") -> list[tuple[str, ...]]:
        """bubblewrap's options, parents first.

        For the launcher, which opens the sources itself, `space` is where it makes the command's stand-ins.
        """
        bind = "bind-fd" if space else "bind"
        made = {path: f"{space}/stand-ins/{number}" for number, path in enumerate(self.stand_ins)} if space else {}
        options: list[tuple[str, ...]] = [("--bind-fd", made["/"], "/")] if space and "/" not in self.mounts else []
        for path, mount in sorted(self.mounts.items()):
            match mount.kind:
                case "read":
                    options.append((f"--ro-{bind}", mount.source, path))
                case "write" | "private":
                    options.append((f"--{bind}", mount.source, path))
                case "empty" | "sealed":
                    options.append(("--bind-fd", made[path], path) if space else ("--tmpfs", path))
                case "closed":
                    options.append(("--ro-bind-fd", f"{space}/closed", path))
                case "masked":
                    options.append(("--ro-bind", "/dev/null", path))
                case "link":
                    options.append(("--symlink", mount.source, path))
        options += [("--dev", "/dev"), ("--proc", "/proc")]
        if shared_memory:  # bubblewrap's own has no bound.
            options += [("--bind-fd", shared_memory, "/dev/shm"), ("--remount-ro", "/dev")]
        # Last, since the mounts inside them have to be made first.
        sealed = [path for path, mount in self.mounts.items() if mount.kind == "sealed"]
        return [*options, *(("--remount-ro", path) for path in dict.fromkeys([*sealed, "/"]))]


def confined_view(
    places: Places, writable: Collection[str], granted: Collection[str], needed: Iterable[str], private: Path | None
) -> View:
    """The system, the toolchains and the workspace. Not the rest of home, the data folder, or any secret.

    `granted` paths and `needed` ones are readable too. `private` holds the folders that a session's commands share;
    without it, those are thrown away after each.
    """
    asked = places, tuple(writable), tuple(granted), tuple(needed), private
    kept, view = _kept_for(*asked), View()
    if not (kept and kept[0][0].is_current()):
        kept[:] = [(disk := NotedLookups(), _confined_mounts(disk, *asked))]
    view.mounts = dict(kept[0][1])
    for source in (mount.source for mount in view.mounts.values() if mount.kind == "private"):
        if not os.access(source, os.F_OK):
            os.makedirs(source, exist_ok=True)
    for number, mode in enumerate((0o1777, 0o1777, 0o700) if private else ()):
        os.makedirs(source := f"{private}/{number}", exist_ok=True)
        os.chmod(source, mode)
    return view


@functools.lru_cache(_MAX_KEPT)
def _kept_for(*asked: Hashable) -> list[tuple[NotedLookups, dict[str, Mount]]]:
    """Holds the last table for these arguments, with all that it was worked out from."""
    return []


def _confined_mounts(
    disk: Lookups,
    places: Places,
    writable: Collection[str],
    granted: Collection[str],
    needed: Iterable[str],
    private: Path | None,
) -> dict[str, Mount]:
    """The result is used again for as long as `disk` would answer alike, so this must ask the disk in no other way."""
    view = View(disk)
    view.show(places.system)
    view.put(places.home, "sealed")
    if places.stranger:  # The project can lie in a folder that all may read.
        for path in sorted(filter(None, (*places.apart, places.origin)), key=len):
            view.hide(path)
    for path in places.throwaway:
        # In a system folder there is no making a mount point.
        if not view.shows(path) or (disk.isdir(path) and disk.realpath(path) == path):
            own = private and private / hashlib.sha256(os.fsencode(path)).hexdigest()[:12]
            view.put(path, "private" if own else "empty", str(own) if own else None)
    for number, path in enumerate(("/tmp", "/var/tmp", f"{places.home}/.cache")):
        view.put(path, "private" if private else "empty", str(private / str(number)) if private else None)
    roots = [root for root in (places.repository, *places.roots, *granted) if root]
    for root in roots:  # what the workspace holds is never replaced by a stand-in
        view.mounts = {path: mount for path, mount in view.mounts.items() if not is_within(path, root)}
    view.show_exactly(filter(disk.exists, roots))
    for path in existing((*_SOCKET_FOLDERS, places.data), disk):
        if path not in roots:
            view.hide(path)
    for path in map(disk.realpath, existing(places.saved, disk)):
        if view.shows(path) and path not in roots and not any(is_within(path, each) for each in granted):
            view.hide(path)
            view.show_exactly(root for root in roots if is_within(root, path) and disk.exists(root))
    # A cache that has no layer is better empty than read-only.
    inside = tuple(f"{each.rstrip('/')}/" for each in writable)
    layered = (path for path in existing(places.caches, disk) if f"{disk.realpath(path)}/".startswith(inside))
    caches = [*layered, *(path for path in places.caches if not (private and path in places.throwaway))]
    view.show([*places.readable, *caches, places.scratch_folder, *needed])
    for path in filter(disk.exists, writable):
        view.put(path, "write")
    view.hide_secrets(places.secrets)
    return view.mounts
