"""Keeping a host's enclosure in step with its session: in a mode that cannot write, the workspace is covered."""

import asyncio
import contextlib
import os
from collections.abc import Awaitable, Callable, Iterable, Mapping
from pathlib import Path

from bridge.model.adapter import HostContext, Link
from bridge.model.errors import HostError
from bridge.model.places import Places, is_within
from bridge.model.tasks import TaskScope
from bridge.sandbox.host.enclosure import HostEnclosure

_STATE_FOLDERS = {
    "XDG_CACHE_HOME": ".cache",
    "XDG_CONFIG_HOME": ".config",
    "XDG_DATA_HOME": ".local/share",
    "XDG_STATE_HOME": ".local/state",
}
_OTHER_STATE = (".npm", ".mcp-auth", ".aws", ".azure", ".docker", ".gnupg", ".kube")
"""The usual launcher's cache, and the logins that are renewed in place."""


def workspace_folders(places: Places) -> list[str]:
    """With the whole repository, at whose top many servers keep their index."""
    return [*places.roots, *filter(None, [places.repository])]


def covered_folders(places: Places) -> list[str]:
    """With the checkout of a worktree, which a server's settings may name."""
    return [*workspace_folders(places), *filter(None, [places.origin])]


def state_paths(places: Places, env: Mapping[str, str], hosts_own: Iterable[Path]) -> list[str]:
    """What a host and its servers still write where the workspace holds it. The first of `hosts_own` is a folder."""
    first, *rest = map(str, hosts_own)
    folders = [first, *(env.get(name) or f"{places.home}/{usual}" for name, usual in _STATE_FOLDERS.items())]
    for folder in folders:
        if any(is_within(folder, top) for top in covered_folders(places)):
            with contextlib.suppress(OSError):  # Only what exists can be left out of a cover.
                os.makedirs(folder, mode=0o700, exist_ok=True)
    temporary = filter(None, ["/tmp", "/var/tmp", env.get("TMPDIR"), env.get("XDG_RUNTIME_DIR")])
    return [*folders, *rest, *temporary, *(f"{places.home}/{name}" for name in _OTHER_STATE), places.data]


def new_enclosure(context: HostContext, reads_files: bool = True) -> HostEnclosure:
    if context.bubblewrap:
        return HostEnclosure(context.bubblewrap, context.folder, reads_files)
    from bridge.sandbox.bare.back_ends import confiner_of
    from bridge.sandbox.bare.servers import ServerEnclosure

    return ServerEnclosure(confiner_of(str(context.back_end)), context.folder)


class SessionEnclosure:
    """For a host process that serves one session."""

    def __init__(self, context: HostContext, link: Link, hosts_own: Iterable[Path], reads_files: bool = True) -> None:
        self.enclosure = new_enclosure(context, reads_files)
        self.enclosure.spawner.mask = link.mask
        self.restart_servers: Callable[[], Awaitable[None]] | None = None
        """Has the host take up the MCP servers that a change has ended."""
        self._link = link
        self._env = context.env
        self._hosts_own = tuple(hosts_own)
        self._following = asyncio.Lock()
        self._tasks = TaskScope()

    async def start(self, working_folder: Path | None = None) -> None:
        await self.enclosure.start(working_folder)
        await self.follow()
        self._link.before_answer = self.follow

    async def follow(self) -> None:
        """Returns once the mode holds for the host and its servers. If it raises, the host must not go on."""
        if self._link.mode.can_write and self.enclosure.is_open and not self._following.locked():
            return
        await self._tasks.spawn(self._follow()).wait()  # The servers must come back even if the caller gives up.
        self.enclosure.check()

    async def _follow(self) -> None:
        async with self._following:
            with contextlib.suppress(HostError):
                if self._link.mode.can_write:
                    ended = await self.enclosure.cover(())
                else:
                    places = self._link.places
                    kept = state_paths(places, self._env, self._hosts_own)
                    ended = await self.enclosure.cover(covered_folders(places), kept)
                if ended and self.restart_servers:
                    await self.restart_servers()

    async def close(self) -> None:
        await self._tasks.close()
        await self.enclosure.close()
