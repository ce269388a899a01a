"""The sessions that share a server, and the enclosure that they have in common.

The server is covered or not as a whole, since a session may write outside its own folder. It changes over in place when
all its sessions want that. Otherwise the session whose mode has changed moves to another server. If it was lowered, its
own folders are covered until it has gone, for the sake of plugins and language servers.
"""

import os
from collections.abc import Sequence

from bridge.model.adapter import HostContext, Link
from bridge.model.modes import Mode
from bridge.model.places import is_within
from bridge_adapters.common.enclosure import covered_folders, new_enclosure, state_paths, workspace_folders
from bridge_adapters.opencode import locations


class Sharing:
    def __init__(self, context: HostContext, only_keeps: Sequence[str] | None = None) -> None:
        """With `only_keeps`, the server runs a stranger's code. It stays covered, less just those paths."""
        self.enclosure = new_enclosure(context)
        self.links: list[Link] = []
        self._env = context.env
        self._only_keeps = only_keeps
        self._wrote = only_keeps is None

    @property
    def writes(self) -> bool:
        wishes = {link.mode.can_write for link in self.links}
        if len(wishes) == 1 and self._only_keeps is None:
            (self._wrote,) = wishes
        return self._wrote

    def follows(self, mode: Mode) -> bool:
        return self.writes == mode.can_write and (mode.can_write or not self.enclosure.leaks)

    def would_lose(self, path: str) -> bool:
        """For an edit by a session that may write, in the folder of one that has been lowered."""
        return self.writes and self.enclosure.hides(os.path.realpath(path))

    def takes(self, mode: Mode) -> bool:
        partly_covered = self.writes and not all(link.mode.can_write for link in self.links)
        return not (self.enclosure.leaks or partly_covered) and (not self.links or self.writes == mode.can_write)

    async def follow(self) -> None:
        """Returns once the enclosure is as its sessions want it. If it raises, the server must not go on."""
        if not (self.writes or self.links):
            return
        held = [link.places for link in self.links if not (self.writes and link.mode.can_write)]
        writing = [link.places for link in self.links if held and self.writes and link.mode.can_write]
        written = {folder for each in writing for folder in workspace_folders(each)}
        folders = {folder for each in held for folder in covered_folders(each)}
        folders = {folder for folder in folders if not any(is_within(folder, other) for other in written)}
        own = locations.own_state(self._env)
        kept = self._only_keeps or {*written, *(path for each in held for path in state_paths(each, self._env, own))}
        await self.enclosure.cover(folders, kept, programs=not self.writes)
