"""The notes that every host's sessions share."""

from bridge.hub.hub import Hub
from bridge.model.memories import (
    Memory,
    MemoryChange,
    MemoryDeletion,
    MemoryList,
    MemoryQuery,
    MemoryWithHistory,
    NewMemory,
)
from bridge.server.routing import Routes

routes = Routes()


@routes.route("GET", "/api/memories")
async def list_memories(hub: Hub, query: MemoryQuery) -> MemoryList:
    """Lists or searches the memories."""
    return await hub.memories.list(query)


@routes.route("POST", "/api/memories", status=201)
async def add_memory(hub: Hub, body: NewMemory) -> Memory:
    """Stores a memory in the person's name. If one already says the same, that is the answer."""
    return await hub.memories.add(body)


@routes.route("GET", "/api/memories/{memory}")
async def get_memory(hub: Hub, memory: str) -> MemoryWithHistory:
    """One memory, deleted or not, with each change to it. The start of its id will do."""
    return await hub.memories.get(memory)


@routes.route("PATCH", "/api/memories/{memory}")
async def change_memory(hub: Hub, memory: str, body: MemoryChange) -> Memory:
    """Changes its text or its project. The earlier text stays in its history."""
    return await hub.memories.change(memory, body)


@routes.route("DELETE", "/api/memories/{memory}")
async def delete_memory(hub: Hub, memory: str, query: MemoryDeletion) -> Memory:
    """No session recalls it any more. It can be restored, unless it is purged."""
    return await hub.memories.delete(memory, query.purge)


@routes.route("POST", "/api/memories/{memory}/restore")
async def restore_memory(hub: Hub, memory: str) -> Memory:
    """Brings back one that a person deleted or an agent forgot."""
    return await hub.memories.restore(memory)
