"""What the doors ask of upkeep. Deleting, pruning and backing up take turns, since each changes what the others see."""

import asyncio
import contextlib
import logging
import threading
from collections.abc import AsyncIterator

from bridge.hub.session.registry import SessionRegistry
from bridge.hub.settings.reserve import keep_reserve, use_reserve
from bridge.hub.workers.crew import Crew
from bridge.model.errors import BridgeError
from bridge.model.upkeep import Backup, Deleted, DeletePreview, DiskUse, ExportFormat, Prune, Pruned
from bridge.store import space

log = logging.getLogger(__name__)

_FIRST_PASS_SECONDS = 10
"""A short command's own hub has ended by then."""
_BETWEEN_PASSES_SECONDS = 6 * 3600


class Upkeep:
    def __init__(self, registry: SessionRegistry, crew: Crew) -> None:
        self._registry = registry
        self._crew = crew
        self._turn = asyncio.Lock()
        self._was_asked = False

    @contextlib.asynccontextmanager
    async def _exclusive(self) -> AsyncIterator[None]:
        async with self._turn:
            use_reserve(self._registry.context.data)
            yield

    async def delete(self, session: str, force: bool) -> Deleted:
        """This goes on to its end, even if the caller is cancelled."""
        return await self._registry.run_to_end(self._delete(session, force))

    async def _delete(self, session: str, force: bool) -> Deleted:
        from bridge.hub.upkeep import deleting, remains
        from bridge.hub.upkeep.pruning import free_pages

        registry = self._registry
        registry.session(session)
        async with self._exclusive():
            deleted = await deleting.delete(registry, self._crew, session, force)
            notes = [*deleted.notes, *await remains.sweep(registry, only=deleted.sessions)]
            try:
                space.flush(registry.log)
                free_pages(registry)
                await asyncio.to_thread(registry.context.checkpoints.collect)
            except (BridgeError, OSError) as error:
                notes.append(f"Not all of its room was given back: {error}")
        return deleted.model_copy(update={"notes": tuple(dict.fromkeys(notes))})

    async def preview_deletion(self, session: str) -> DeletePreview:
        from bridge.hub.upkeep import deleting

        return await deleting.preview(self._registry, session)

    async def export(self, session: str, format: ExportFormat) -> str:
        from bridge.hub.changes.showing import keys_of
        from bridge.hub.reports import export

        state, registry = self._registry.session(session), self._registry
        mask = (await keys_of(registry, state, history=True)).masks.for_log
        if format == "json":
            return await export.as_json(registry.log, state, mask)
        return await export.as_markdown(registry.log, state, registry.context, mask)

    async def disk_use(self) -> DiskUse:
        from bridge.hub.upkeep.disk_use import disk_use
        from bridge.hub.upkeep.pruning import rule

        context, self._was_asked = self._registry.context, True
        return await asyncio.to_thread(
            disk_use, context.data, self._registry.sessions(), rule(context.config.keep_days)
        )

    async def prune(self, request: Prune) -> Pruned:
        self._was_asked = True
        return await self._registry.run_to_end(self._prune(request))

    async def _prune(self, request: Prune) -> Pruned:
        from bridge.hub.upkeep.pruning import Pruning

        async with self._exclusive():
            return await Pruning(self._registry, request).run()

    async def back_up(self, file: str) -> Backup:
        from bridge.hub.upkeep import backup

        context, cancelled, self._was_asked = self._registry.context, threading.Event(), True
        async with self._exclusive():
            target = backup.target_of(context, file)
            backup.declare_secret(context, target)
            for live in self._registry.driven():
                live.gate.invalidate()
            with contextlib.ExitStack() as stack:
                stack.callback(cancelled.set)
                folder = self._registry.run.folder
                held = (each.worktree for each in self._registry.log.sessions())
                worktrees = list({each.path: each for each in held if each and each.state == "open"}.values())
                return await asyncio.to_thread(backup.write_backup, context, target, folder, cancelled, worktrees)

    async def run(self) -> None:
        """Prunes by itself. A hub that was started for a dry run or a backup must free nothing meanwhile."""
        await asyncio.sleep(_FIRST_PASS_SECONDS)
        if self._was_asked:
            await self._rest()
        while True:
            try:
                await self.prune(Prune())
            except Exception:
                log.exception("Pruning failed")
            await self._rest()

    async def _rest(self) -> None:
        await asyncio.to_thread(keep_reserve, self._registry.context.data)
        await asyncio.sleep(_BETWEEN_PASSES_SECONDS)
