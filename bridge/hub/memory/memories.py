"""The person's side of memory, which the API calls."""

import asyncio
import os
from typing import Any

from bridge.hub.context import Context
from bridge.hub.keys.known import KnownKeys
from bridge.hub.machine.places import existing_folder, in_home
from bridge.hub.memory.cleaning import without_keys
from bridge.hub.memory.projects import project_of
from bridge.hub.memory.store import MemoryStore
from bridge.model.errors import InvalidInput
from bridge.model.memories import (
    Memory,
    MemoryAuthor,
    MemoryChange,
    MemoryList,
    MemoryQuery,
    MemoryWithHistory,
    NewMemory,
)

_PERSON = MemoryAuthor(by="person")


class Memories:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._store = MemoryStore(context.data.memories)

    async def list(self, query: MemoryQuery) -> MemoryList:
        """The project's folder may be gone, and its memories must still be found."""
        folder = query.project and in_home(query.project, self._context.env)
        if folder and (not os.path.isabs(folder) or "\0" in folder):
            raise InvalidInput(f"`project` must be an absolute path, not {query.project!r}.")
        return await asyncio.to_thread(
            lambda: self._store.page(query, folder and project_of(folder, self._context.env))
        )

    async def get(self, memory: str) -> MemoryWithHistory:
        return await asyncio.to_thread(self._store.get, memory)

    async def add(self, new: NewMemory) -> Memory:
        def add() -> Memory:
            project = self._project(new.project)
            return self._store.add(self._cleaned(new.text, project, new.project), project, _PERSON)[0]

        return await asyncio.to_thread(add)

    async def change(self, memory: str, change: MemoryChange) -> Memory:
        def edit() -> Memory:
            old, changes = self._store.get(memory), dict[str, Any]()
            if "project" in change.model_fields_set and change.project != old.project:
                changes["project"] = self._project(change.project)
            if changes or change.text:
                changes["text"] = self._cleaned(change.text or old.text, old.project, changes.get("project"))
            return self._store.edit(old.id, changes, _PERSON)

        return await asyncio.to_thread(edit)

    async def delete(self, memory: str, purge: bool) -> Memory:
        return await asyncio.to_thread(self._store.delete, memory, _PERSON, purge=purge)

    async def restore(self, memory: str) -> Memory:
        return await asyncio.to_thread(self._store.restore, memory, _PERSON)

    def _project(self, folder: str | None) -> str | None:
        return folder and project_of(existing_folder(folder, "project", self._context.env), self._context.env)

    def _cleaned(self, text: str, *folders: str | None) -> str:
        context, known = self._context, KnownKeys(self._context.env)
        for folder in filter(os.path.isdir, {in_home(each, context.env) for each in folders if each}):
            known.update(context.places(folder, "memory"), {})
        return without_keys(text, known.masks)
