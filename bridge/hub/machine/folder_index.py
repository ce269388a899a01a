"""The names in a whole tree of folders. A folder is listed again only once it has changed."""

import os
from collections import deque
from typing import NamedTuple

from bridge.sandbox.folder_watch import Stamp, Walk

_MAX_KEPT = 200_000
_MAX_TREES = 64


class Listing(NamedTuple):
    folder: str
    names: str
    """Joined by `/`, which takes little memory and is quick to search."""
    subfolders: tuple[str, ...]
    stamp: Stamp | None


class Tree(NamedTuple):
    listings: list[Listing]
    """The nearest first."""
    complete: bool

    def paths_with(self, piece: str) -> list[str]:
        """Those that have `piece` in them, in any case of letters."""
        piece, found = piece.lower(), list[str]()
        for folder, names, _, _ in self.listings:
            in_folder = piece in folder.lower()
            if names and (in_folder or piece in names.lower()):
                found += (f"{folder}/{name}" for name in names.split("/") if in_folder or piece in name.lower())
        return found


_listings: dict[str, Listing] = {}
_trees: dict[tuple[str, int], tuple[Walk, Tree]] = {}


def tree_of(top: str, most_folders: int) -> Tree:
    """It follows no links, and leaves out git's own folders."""
    if len(_listings) > _MAX_KEPT:
        _listings.clear()
    if len(_trees) > _MAX_TREES:
        _trees.clear()
    if not ((known := _trees.get((top, most_folders))) and known[0].is_current()):
        known = _trees[top, most_folders] = (walk := Walk()), _search(top, most_folders, walk)
    return known[1]


def _search(top: str, most_folders: int, walk: Walk) -> Tree:
    listings: list[Listing] = []
    waiting, complete = deque([top.rstrip("/")]), True
    while waiting and len(listings) < most_folders:
        folder = waiting.popleft()
        try:
            listings.append(listing := _listing_of(folder, walk.stamp(folder or "/")))
        except PermissionError:
            walk.failed(folder or "/")
            complete = complete and not _can_be_opened_up(folder)
        except (OSError, ValueError):
            walk.failed(folder or "/")
        else:
            waiting += listing.subfolders
    return Tree(listings, complete and not waiting)


def _listing_of(folder: str, stamp: Stamp | None) -> Listing:
    if (known := _listings.get(folder)) and stamp and known.stamp == stamp:
        return known
    with os.scandir(folder or "/") as scan:
        entries = list(scan)
    subfolders = tuple(each.path for each in entries if each.is_dir(follow_symlinks=False) and each.name != ".git")
    listing = Listing(folder, "/".join(each.name for each in entries), subfolders, stamp)
    _listings[folder] = listing
    return listing


def _can_be_opened_up(folder: str) -> bool:
    """A command can change the permissions of the user's own folder, and then read in it."""
    try:
        return os.stat(folder).st_uid == os.getuid()
    except OSError:
        return False
