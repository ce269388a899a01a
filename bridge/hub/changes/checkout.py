"""What git says of a session's files, and their old contents as a checkout would write them. Paths are absolute."""

import functools
import hashlib
import os
import stat
from collections import Counter
from collections.abc import Mapping

from bridge.hub.changes.comparing import git_mode
from bridge.hub.changes.contents import Content, taken_back
from bridge.hub.git.changes import FolderDiff
from bridge.hub.git.differences import ABSENT, EXECUTABLE, LINK, REPOSITORY, Difference, TreeEntry, printable
from bridge.hub.git.personal import PersonalWork
from bridge.hub.git.stage import Stage
from bridge.model.errors import Conflict


class ComparedCheckout:
    def __init__(self, diff: FolderDiff, scratch: Stage) -> None:
        self.diff, self._stage, self._scratch = diff, diff.survey.stage, scratch
        self.root = str(self._stage.repository.root)
        # An untracked repository is listed, but no commit can take it.
        inner = {path for path, why in diff.survey.unread.items() if why == "repository"}
        self.uncommitted = set(map(self.absolute, diff.survey.changed() - inner))
        self.committed = set(map(self.absolute, diff.committed))

    def absolute(self, path: str) -> str:
        return os.path.join(self.root, path)

    def from_top(self, path: str) -> str:
        return os.path.relpath(path, self.root)

    @functools.cached_property
    def from_upstream(self) -> dict[str, Difference]:
        """What pulls, rebases and switches of branch have changed since the session began."""
        changes = self._stage.between(self._stage.tree_of(self.diff.began), self.diff.base)
        return {self.absolute(each.path): each for each in changes if REPOSITORY not in (each.old.mode, each.new.mode)}

    @functools.cached_property
    def differing(self) -> set[str]:
        """The files that are not as the base has them."""
        return self.uncommitted | {self.absolute(each.path) for each in self._stage.since(self.diff.base)}

    @functools.cached_property
    def _in_base(self) -> dict[str, TreeEntry]:
        return self._entries(self.diff.base)

    @functools.cached_property
    def _in_head(self) -> dict[str, TreeEntry]:
        return self._entries(self.diff.head) if self.diff.head else {}

    def _entries(self, tree: str) -> dict[str, TreeEntry]:
        rows = (row.partition("\t") for row in self._stage.git.fields("ls-tree", "-r", "-z", tree))
        return {path: TreeEntry(path, *head.split()[::2]) for head, _, path in rows}

    def at_base(self, path: str, like: Content | None) -> Content | None:
        entry = self._in_base.get(self.from_top(path))
        if entry and self._stage.with_skipped_filter([entry.path]):
            raise Conflict(
                f"The repository's own config names a filter for {printable(entry.path)}, and bridge does not run "
                "those. Revert it from its turn's changes, or with git."
            )
        return self.content_of(entry, like) if entry else None

    def content_of(self, entry: TreeEntry, like: Content | None) -> Content | None:
        """Git knows only whether a file is executable, so its other permissions are those of `like`."""
        if not entry.exists or entry.mode == REPOSITORY:
            return None
        git = self._stage.git.with_settings(f"lfs.storage={self._stage.repository.common / 'lfs'}")
        if entry.mode == LINK:
            return Content(stat.S_IFLNK, git.raw("cat-file", "blob", entry.id))
        mode = like.mode if like and not like.is_link else 0o644
        if (entry.mode == EXECUTABLE) != bool(mode & stat.S_IXUSR):
            mode = mode | (mode & 0o444) >> 2 if entry.mode == EXECUTABLE else mode & ~0o111
        return Content(mode, git.raw("cat-file", "--filters", f"--path={entry.path}", entry.id))

    def mixed(self, olds: Mapping[str, Content | None]) -> set[str]:
        """Takes files as they would be without the session. Returns those in which a commit would take others' work."""
        present = (path for path in olds if path in self.uncommitted and os.path.lexists(path))
        others, survey = [each for path in present if (each := self.others_work(path, olds[path]))], self.diff.survey
        known = [survey.uncommitted[each.path] for each in others if each.path in survey.uncommitted]
        unknown = {each.path for each in others if each.path not in survey.uncommitted or self._is_reordering(each)}
        return set(map(self.absolute, unknown | PersonalWork(self._stage, others).carried_by(known)))

    def others_work(self, path: str, old: Content | None) -> Difference | None:
        """How the file would differ from the base without the session, unless that has been committed."""
        absent = TreeEntry(name := self.from_top(path), ABSENT, "0" * 40)
        base, head = self._in_base.get(name, absent), self._in_head.get(name, absent)
        entry = self._stored(name, old, (base.id, head.id)) if old else absent
        if entry.id in (base.id, head.id):
            return None
        has_moved = head != base and head.exists and REPOSITORY not in (base.mode, head.mode)
        return None if has_moved and self._holds(head, base, entry) else Difference(base, entry)

    def _holds(self, head: TreeEntry, base: TreeEntry, wanted: TreeEntry) -> bool:
        """Whether a commit took the change from `base` to `wanted`, together with the session's work."""
        contents = [self._blob(each) for each in (head, wanted, base)]
        again, clashed = taken_back(self._scratch, *contents)
        if not clashed:
            return again == contents[0]
        committed, after, before = (Counter(each.data.splitlines() if each else ()) for each in contents)
        return after - before <= committed - before and before - after <= before - committed

    def _blob(self, entry: TreeEntry) -> Content | None:
        return Content(0, self._stage.git.raw("cat-file", "blob", entry.id)) if entry.exists else None

    def _is_reordering(self, change: Difference) -> bool:
        """Counting the lines that were added and removed misses those that only moved, and blank ones."""
        old, new = self._blob(change.old), self._blob(change.new)
        return bool(old and new and sorted(old.data.split()) == sorted(new.data.split()))

    def _stored(self, name: str, content: Content, likely: tuple[str, ...]) -> TreeEntry:
        """As git would store it. Most files have one of the `likely` ids as they stand, which spares asking git."""
        blob = b"blob %d\0%s" % (len(content.data), content.data)
        if (id := hashlib.new(self._stage.repository.settings.object_format, blob).hexdigest()) not in likely:
            filters = "--no-filters" if content.is_link else f"--path={name}"
            id = self._stage.git("hash-object", "-w", "--stdin", filters, feed=content.data)
        return TreeEntry(name, git_mode(content), id)
