"""Making hunks of contents that are in no repository, by way of a scratch one."""

import contextlib
import hashlib
import stat
import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from bridge.hub.changes.contents import Content
from bridge.hub.changes.own_work import Sides
from bridge.hub.git import differences
from bridge.hub.git.differences import ABSENT, EXECUTABLE, LINK, Difference, TreeEntry
from bridge.hub.git.hunks import hunks_in
from bridge.hub.git.listing import Listed, described, patches_of
from bridge.hub.git.running import lines, nul_ended
from bridge.hub.git.stage import Stage, stage_of
from bridge.hub.git.starting import private_repository
from bridge.policy.keys import MAX_KEY_BYTES, is_key_file


@contextlib.contextmanager
def scratch_stage(private: Path, env: Mapping[str, str]) -> Iterator[Stage]:
    """Contents can hold keys, so they are written only under `private`."""
    with tempfile.TemporaryDirectory(prefix="diff-", dir=private) as name:
        folder = Path(name).resolve()
        with stage_of(private_repository(folder, folder / "git", env), keep_objects=True) as stage:
            yield stage


def git_mode(content: Content | None) -> str:
    if content is None:
        return ABSENT
    return LINK if content.is_link else EXECUTABLE if content.mode & stat.S_IXUSR else "100644"


def compared(
    scratch: Stage, files: Mapping[str, Sides], name_of: Callable[[str], str], is_secret: Callable[[str], bool]
) -> list[Listed]:
    if not files:
        return []
    changes = _stored(scratch, files)
    secret = {each.path for each in changes if is_secret(each.path)}
    changes = _with_renames(scratch, changes, secret)
    patches = patches_of(scratch, [each for each in changes if each.path not in secret])
    listed = []
    for change in changes:
        patch, sides = patches.get(change.path), files[change.path]
        file = described(change, name_of, "secret" if change.path in secret else None, patch)
        flags = {"key": _holds_keys(change.path, sides.new), "overlaps": sides.overlaps, "uncommitted": False}
        listed.append(Listed(change.path, file.model_copy(update=flags), change, patch or b""))
    return listed


def flagged(listed: Listed, **flags: object) -> Listed:
    return replace(listed, file=listed.file.model_copy(update=flags))


def with_ids(listed: Listed) -> Listed:
    """Adds those by which a revert names what was shown. The one hunk of a file that came or went needs none."""
    if not (change := listed.change):
        return listed
    has_parts = not {ABSENT, LINK} & {change.old.mode, change.new.mode}
    hunks = tuple(each.id for each in hunks_in(listed.patch)) if has_parts else ()
    return flagged(listed, version=hashlib.sha256(repr(change).encode()).hexdigest()[:16], hunk_ids=hunks)


def _holds_keys(path: str, content: Content | None) -> bool:
    if content is None or content.is_link:
        return False
    return is_key_file(path, content.data if len(content.data) <= MAX_KEY_BYTES else b"")


def _stored(scratch: Stage, files: Mapping[str, Sides]) -> list[Difference]:
    folder = scratch.repository.root
    blobs = list({side.data for each in files.values() for side in (each.old, each.new) if side})
    for number, data in enumerate(blobs):
        (folder / str(number)).write_bytes(data)
    names = lines(str(folder / str(number)) for number in range(len(blobs)))
    # Nothing here outlasts the look, so it is not worth compressing.
    git = scratch.git.with_settings("core.looseCompression=0")
    ids = dict(zip(blobs, git("hash-object", "-w", "--no-filters", "--stdin-paths", feed=names).split(), strict=True))

    def entry(path: str, side: Content | None) -> TreeEntry:
        return TreeEntry(path, git_mode(side), ids[side.data] if side else "0" * 40)

    return [Difference(entry(path, each.old), entry(path, each.new)) for path, each in files.items()]


def _with_renames(scratch: Stage, changes: list[Difference], secret: set[str]) -> list[Difference]:
    """Git compares them under numbers for names. A secret stays apart, or its text would show under its new name."""
    numbered = [(number, each) for number, each in enumerate(changes) if each.path not in secret]
    gone = [(number, each.old) for number, each in numbered if not each.new.exists]
    new = [(number, each.new) for number, each in numbered if not each.old.exists]
    if not (gone and new):
        return changes
    trees = [
        scratch.git("mktree", "-z", feed=nul_ended(f"{entry.mode} blob {entry.id}\t{n}" for n, entry in side))
        for side in (gone, new)
    ]
    found = differences.parse(scratch.git.fields("diff-tree", "--raw", "-z", "-M", "--diff-filter=R", *trees))
    sources = {int(each.path): int(each.old.path) for each in found}
    moved = set(sources.values())
    return [
        Difference(changes[sources.get(number, number)].old, each.new)
        for number, each in enumerate(changes)
        if number not in moved
    ]
