"""Every value that a project's key files have been seen to hold. A value that was replaced may still be in use."""

import contextlib
import functools
import os
import stat
import threading
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from bridge.hub.keys.formats import entries_of, private_key_lines, text_of
from bridge.hub.keys.history import PastVersions
from bridge.hub.keys.markers import Markers
from bridge.hub.keys.mask import Mask
from bridge.hub.keys.pieces import PieceMask
from bridge.hub.keys.registries import path_tokens
from bridge.hub.keys.search import git_settings, search
from bridge.hub.keys.spellings import as_bytes
from bridge.hub.keys.values import Secret, secrets_in
from bridge.model.errors import BridgeError
from bridge.model.places import Places, is_within
from bridge.policy.keys import MAX_KEY_BYTES, is_git_settings, is_key_file, is_mostly_settings, may_be_key_file
from bridge.policy.paths import is_secret
from bridge.sandbox.folder_watch import stamp_of

_MAX_FILE_BYTES = 8 << 20
_MAX_REPOSITORIES = 20
_EXAMPLES = (".env.example", ".env.sample", ".env.template", ".env.dist")


@dataclass(frozen=True, slots=True)
class Masks:
    for_model: Mask
    for_log: Mask
    """A release does not lift it. It leaves base64 alone, since a person's own message passes through it."""
    for_requests: Mask
    """For text in lower case."""
    for_key_files: Callable[[], PieceMask]
    """For the output of a command that names a key file. It is built when it is first needed."""


@dataclass(slots=True)
class _File:
    stamp: tuple[int, int] | None
    versions: list[tuple[float, frozenset[Secret]]]
    """Each with the time at which the file was changed to it."""


def read_file(path: str, most: int = _MAX_FILE_BYTES) -> bytes:
    """Anything but a readable, regular file is empty."""
    with contextlib.suppress(OSError, ValueError), contextlib.ExitStack() as closing:
        closing.callback(os.close, descriptor := os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY))
        if stat.S_ISREG((status := os.fstat(descriptor)).st_mode):
            return os.read(descriptor, min(most, status.st_size + MAX_KEY_BYTES))
    return b""


def _roots_of(places: Places, more: Iterable[str]) -> list[str]:
    tops = (places.workspace, *places.folders, places.repository, places.origin, *more)
    return list(dict.fromkeys(filter(None, tops)))


class KnownKeys:
    """`update` and `look_at` block, and can be called from any thread."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self.markers = Markers()
        self.masks = self._masks_of([], [])
        self.searched = False
        self._env = env
        self._places: Places | None = None
        self._history = PastVersions(env)
        self._files: dict[str, _File] = {}
        self._holders: dict[Secret, set[str]] = {}
        self._roots: list[str] = []
        self._everyday: set[str] = set()
        self._masked: tuple[int, set[Secret]] = (0, set())
        self._lock = threading.Lock()

    def update(
        self,
        places: Places,
        released: Mapping[str, float],
        more_roots: Iterable[str] = (),
        *,
        named: Iterable[str] = (),
        drafts: Iterable[tuple[str, str]] = (),
        output: bytes = b"",
        history: bool = False,
    ) -> None:
        """Searches the project again.

        `named` has files that a call names, which are opened whatever they are called. `drafts` has text that is about
        to be written, by path. A private key in `output` counts even if no file is known to hold it.
        """
        roots = _roots_of(places, more_roots)
        with self._lock:
            self._roots = roots
            if places != self._places:
                self._places = places
                self._note("", path_tokens(self._env, places))
            self._everyday = {name for root in roots for name in root.split("/")}
            found = search(roots)
            for path in self._worth_a_look([*found.files, *filter(self._is_inside, named)], places):
                self._look_at(path, places)
            for path, text in (each for each in drafts if self._is_inside(each[0])):
                self._note(path, self._secrets_of(path, as_bytes(text)))
            for repository in found.repositories[: _MAX_REPOSITORIES if history else 0]:
                with contextlib.suppress(BridgeError):  # The agent's git cannot read it either.
                    for path, content in self._history.new_versions(repository, roots):
                        self._note(path, self._secrets_of(path, content))
            if b"PRIVATE KEY" in output:
                values = {secret.value for secret in self._holders}
                lines = private_key_lines(text_of(output))
                self._note("", (Secret(name, line) for name, line, _ in lines if line not in values))
            self._make_masks(released)
            self.searched = True

    def is_current(self, places: Places, released: Mapping[str, float], more_roots: Iterable[str]) -> bool:
        """Whether `update` would learn nothing. Of `places`, only the project's folders matter."""
        with self._lock:
            if not self.searched or self._roots != _roots_of(places, more_roots):
                return False
            for path in self._worth_a_look(search(self._roots).files, places):
                with contextlib.suppress(OSError, ValueError):
                    status, known = os.stat(path), self._files.get(path)
                    if not (known and known.stamp == (status.st_ino, status.st_ctime_ns)):
                        return False
            self._make_masks(released)
            return True

    def _worth_a_look(self, found: Iterable[str], places: Places) -> list[str]:
        shared = (path for folder in places.git_folders for path in git_settings(folder))
        return list(dict.fromkeys([*found, *shared, *self._files]))

    def look_at(self, paths: Iterable[str], places: Places, released: Mapping[str, float]) -> None:
        with self._lock:
            for path in filter(self._is_inside, paths):
                self._look_at(path, places)
            self._make_masks(released)

    def paths(self) -> set[str]:
        """The files that have held a value, in git too."""
        return {path for paths in list(self._holders.values()) for path in list(paths) if path}

    def names_by_file(self) -> dict[str, list[str]]:
        files = ((path, file.versions[-1][1]) for path, file in list(self._files.items()) if os.path.exists(path))
        return {path: sorted({secret.name for secret in secrets}) for path, secrets in files if secrets}

    def _is_inside(self, path: str) -> bool:
        return any(is_within(os.path.normpath(path), root) for root in self._roots)

    def _is_shut_away(self, path: str, places: Places) -> bool:
        return not self._is_inside(real := os.path.realpath(path)) and is_secret(real, places)

    def _look_at(self, path: str, places: Places) -> None:
        try:
            status = os.stat(path)
        except (OSError, ValueError):
            return
        known = self._files.get(path)
        if known and known.stamp == (status.st_ino, status.st_ctime_ns):
            return
        by_name = may_be_key_file(path) or is_git_settings(path)
        # What is masked can be guessed at, piece by piece. So what no command may read is left out.
        if not (by_name or status.st_size <= MAX_KEY_BYTES) or self._is_shut_away(path, places):
            return
        stamp, secrets = stamp_of(status), self._secrets_of(path, read_file(path))
        if known is None and not (secrets or by_name):
            return
        known = self._files.setdefault(path, _File(stamp, [(status.st_ctime, secrets)]))
        known.stamp = stamp
        if known.versions[-1][1] != secrets:
            known.versions.append((status.st_ctime, secrets))
        self._note(path, secrets)

    def _secrets_of(self, path: str, data: bytes) -> frozenset[Secret]:
        plain = as_bytes(text_of(data))
        sparing = is_mostly_settings(path, plain)
        if not (is_git_settings(path) or sparing or is_key_file(path, plain)):
            return frozenset()
        folder, name = os.path.split(path)
        is_source = not (may_be_key_file(path) or is_git_settings(path) or plain.lstrip().startswith(b"{"))
        shown = (read_file(f"{folder}/{each}") for each in (*_EXAMPLES, f"{name}.example"))
        examples = {entry.value for data in shown if data for entry in entries_of(".env", data)}
        entries = entries_of(path, data, only_private_keys=is_source)
        return secrets_in(entries, examples, self._everyday, sparing=sparing)

    def _note(self, path: str, secrets: Iterable[Secret]) -> None:
        for secret in secrets:
            self._holders.setdefault(secret, set()).add(path)

    def _make_masks(self, released: Mapping[str, float]) -> None:
        shown = self._shown(released) if released else set()
        if self._masked == (len(self._holders), shown):
            return
        every = list(self._holders)
        self.masks = self._masks_of(every, [each for each in every if each not in shown])
        self._masked = len(every), shown

    def _masks_of(self, every: list[Secret], unreleased: list[Secret]) -> Masks:
        for_model = Mask(unreleased, self.markers, encodings=True)
        return Masks(
            for_model=for_model,
            for_log=Mask(every, self.markers),
            for_requests=Mask([each for each in every if not each.lead], self.markers, encodings=True, lower_case=True),
            for_key_files=functools.cache(lambda: PieceMask(for_model, unreleased, self.markers)),
        )

    def _shown(self, released: Mapping[str, float]) -> set[Secret]:
        """What a file held when it was released, and what only released files have held.

        So copying another file's values into a released one does not release them.
        """
        values: set[str] = set()
        for path, file in self._files.items():
            if (when := released.get(path)) and (before := [each for at, each in file.versions if at <= when]):
                values.update(secret.value for secret in before[-1])
        hidden = {secret.value for secret, paths in self._holders.items() if not paths <= released.keys()} - values
        return {secret for secret in self._holders if secret.value not in hidden}
