"""Whose each commit is: the person's, their remote's, or one that a confined command or a stranger brought.

Nothing inside a repository can say, since a command can write all of it. But the supervisor shows the hub each ref
that a command writes. So a branch's tip that the hub has not seen a command write is the person's. The record is a
file in the data folder to which lines are only added, in the order in which the commits were first seen.
"""

import hashlib
import os
import re
import threading
from collections.abc import Iterable
from pathlib import Path

from bridge.model.places import Places
from bridge.sandbox.control.repositories import GitReader, checkouts_around, text_of

REMOTE, PERSON, OTHER = "remote", "person", "other"
ON_DISK, UNREADABLE, ADDRESS = "on-disk", "unreadable", "address"
OF_A_STRANGER = "(on a stranger's commits)"
"""The hub's mark in the reflog of such a branch."""

_OBJECT_ID = re.compile(rb"\b(?:[0-9a-f]{64}|[0-9a-f]{40})\b")
_REQUEST = r"\b(?:pull|pull-requests|merge-requests|changes)/\d+"
_REQUEST_REF = re.compile(r"refs/remotes/(?:[^/]+/)?(?:pr|mr|pull|pull-requests|merge-requests)/\d+(?:/\w+)?")
_CAME_FROM_A_STRANGER = re.compile(rf"\t(?:(?:fetch|pull)\b.*(?:{_REQUEST}|://|@.*:)|branch: Created from FETCH_HEAD)")


def store_of(places: Places) -> Path:
    return Path(places.data, "control")


def _key(text: str | Path) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]


def _append(store: Path, lines: Iterable[tuple[str, str, str]]) -> None:
    if text := "".join(f"\n{' '.join(line)} .\n" for line in lines):  # A line that a crash cut off has no dot.
        store.mkdir(mode=0o700, parents=True, exist_ok=True)
        with (store / "provenance").open("ab", buffering=0) as file:
            file.write(text.encode())


def confirm(places: Places, commits: Iterable[str]) -> None:
    """For the tips of the branches of one of the project's remotes, as the hub itself got them from there."""
    for checkout in checkouts_around(f"{places.workspace}/.git")[:1]:
        provenance = Provenance.of(store_of(places))
        known = {commit for commit, source in provenance.tips(checkout.common) if source == REMOTE}
        new = (each for each in dict.fromkeys(commits) if _OBJECT_ID.fullmatch(each.encode()) and each not in known)
        _append(store_of(places), ((REMOTE, _key(checkout.common), each) for each in new))


def disown(store: Path, common: Path, commit: str) -> None:
    """For a stranger's commit to which the hub is about to give a branch."""
    _append(store, [(OTHER, _key(common), commit)])


def added_urls(places: Places) -> set[str]:
    """The addresses of remotes and submodules that commands put into the project's settings with no card."""
    own = checkouts_around(f"{places.workspace}/.git")[:1]
    return {url for checkout in own for url in Provenance.of(store_of(places)).addresses(checkout.common)}


class Provenance:
    _by_store: dict[Path, "Provenance"] = {}  # noqa: RUF012

    @classmethod
    def of(cls, store: Path) -> "Provenance":
        return cls._by_store.setdefault(store, cls(store))

    def __init__(self, store: Path) -> None:
        self._store = store
        self._read = 0
        self._lock = threading.RLock()
        self._tips: dict[str, dict[str, str]] = {}
        self._others: set[str] = set()
        """Of every repository, since a command can move one, or fetch from one that it made."""
        self._facts: set[tuple[str, str, str]] = set()

    def _catch_up(self) -> None:
        """Other bridge processes write the file too."""
        with self._lock:
            if not (self._store / "provenance").exists():
                return
            with (self._store / "provenance").open("rb") as file:
                file.seek(self._read)
                whole = file.read().rpartition(b"\n")[0]
            self._read += len(whole)
            for fields in (line.split() for line in whole.decode().splitlines() if line.endswith(" .")):
                source, repository, name = fields[:3]
                tips = self._tips.setdefault(repository, {})
                if source in (ON_DISK, UNREADABLE, ADDRESS):
                    self._facts.add((source, repository, name))
                elif source == REMOTE or name not in tips:
                    tips[name] = source
                    self._others.update([name] if source == OTHER else [])

    def tips(self, common: Path) -> list[tuple[str, str]]:
        """The remote's first, the newest of them leading. Then the rest, in the order in which they were seen."""
        with self._lock:
            self._catch_up()
            tips = list(self._tips.get(_key(common), {}).items())
        return [*(tip for tip in reversed(tips) if tip[1] == REMOTE), *(tip for tip in tips if tip[1] != REMOTE)]

    def look(self, common: Path, git: GitReader) -> list[str]:
        """Notes the tips that have appeared without a command's doing. Returns all that the refs have now."""
        names = ("refs/heads", "refs/remotes", "refs/stash")
        listing = git.lines(common, "for-each-ref", "--format=%(objectname) %(refname) %(symref)", *names)
        refs = [(fields[1], fields[0]) for fields in map(str.split, listing) if len(fields) == 2]
        known, key = dict(self.tips(common)), _key(common)
        if new := [(ref, commit) for ref, commit in refs if commit not in known]:
            settings = git.settings(os.fsencode(text_of(common / "config"))) or {}
            blind = (UNREADABLE, key, "refs") in self._facts
            mine = dict.fromkeys(
                commit
                for ref, commit in new
                if not (blind or commit in self._others or is_a_strangers(ref, common, settings))
            )
            lines = [(PERSON, key, commit) for commit in mine]
            _append(self._store, [*lines, *((OTHER, key, commit) for _, commit in new if commit not in mine)])
        return [commit for _, commit in refs]

    def written_by_a_command(self, common: Path, path: str, content: bytes) -> None:
        self._catch_up()
        known = self._tips.get(key := _key(common), {})
        if "/reftable/" in path and (UNREADABLE, key, "refs") not in self._facts:
            _append(self._store, [(UNREADABLE, key, "refs")])
        commits = dict.fromkeys(each.decode() for each in _OBJECT_ID.findall(content.lower()))
        _append(self._store, ((OTHER, key, commit) for commit in commits if commit not in known))

    def addresses(self, common: Path) -> set[str]:
        with self._lock:
            self._catch_up()
            key = ADDRESS, _key(common)
            return {os.fsdecode(bytes.fromhex(fact[2])) for fact in self._facts if fact[:2] == key}

    def note_addresses(self, common: Path, urls: set[str]) -> None:
        new = filter(None, urls - self.addresses(common))
        _append(self._store, ((ADDRESS, _key(common), os.fsencode(url).hex()) for url in new))

    def stood_on_disk(self, project: Path, name: str, content: bytes) -> bool:
        self._catch_up()
        return _version(project, name, content) in self._facts

    def note_on_disk(self, project: Path, name: str, content: bytes) -> None:
        """A version that has stood in the project may come back, as it does with `git stash pop`."""
        if not self.stood_on_disk(project, name, content):
            _append(self._store, [_version(project, name, content)])


def _version(project: Path, name: str, content: bytes) -> tuple[str, str, str]:
    return ON_DISK, _key(project), hashlib.sha256(os.fsencode(name) + b"\0" + content).hexdigest()


def is_a_strangers(ref: str, common: Path, settings: dict[str, list[str]]) -> bool:
    """A pull request that the person has fetched to look at it is still not theirs."""
    remotes = {key[7:-4] for key in settings if re.fullmatch(r"remote\..+\.url", key)}
    theirs = remotes & {"origin", "upstream"} or remotes
    log = text_of(common / "logs" / ref)
    if OF_A_STRANGER in log or _CAME_FROM_A_STRANGER.search(log):
        return True
    if ref.startswith("refs/remotes/"):
        of_a_fork = bool(remotes) and not any(ref.startswith(f"refs/remotes/{remote}/") for remote in theirs)
        return of_a_fork or _REQUEST_REF.fullmatch(ref) is not None
    branch = f"branch.{ref.removeprefix('refs/heads/')}"
    follows_a_fork = any(remote not in (".", *theirs) for remote in settings.get(f"{branch}.remote", ()))
    return follows_a_fork or any(re.search(_REQUEST, merge) for merge in settings.get(f"{branch}.merge", ()))
