"""The other names by which people reach a folder: a home behind a link, or `~/code` on another disk."""

import contextlib
import os
from collections.abc import Iterator

from bridge.model.places import Places, is_within


def workspace_aliases(places: Places, named_home: str) -> dict[str, str]:
    """Each name, with the real folder. Links are read and never followed, as one may lead to a dead mount. Blocks."""
    links = [*_links_in("/"), *_links_in(places.home)]
    tops = [places.repository or places.workspace, *places.folders]
    aliases = {link + top[len(target) :]: top for link, target in links for top in tops if is_within(top, target)}
    if os.path.isabs(named_home):
        names = {**aliases, **{top: top for top in tops}}
        in_home = {name[len(places.home) :]: top for name, top in names.items() if is_within(name, places.home)}
        aliases |= {os.path.normpath(named_home + rest): top for rest, top in in_home.items()}
    return {name: top for name, top in aliases.items() if name != top}


def _links_in(folder: str) -> Iterator[tuple[str, str]]:
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_symlink() and (target := os.path.normpath(os.path.join(folder, os.readlink(entry)))) != "/":
                yield entry.path, target
