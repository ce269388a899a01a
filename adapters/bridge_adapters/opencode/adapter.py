"""The adapter: one server for all sessions, started when the first needs it and again after it dies."""

import asyncio

from bridge.model.adapter import HostContext, HostSession, Link, ModelInfo, SessionSpec
from bridge_adapters.opencode.engine import Engine
from bridge_adapters.opencode.shapes import fields


class OpenCodeAdapter:
    def __init__(self, context: HostContext) -> None:
        self._context = context
        self._engines: list[Engine] = []

    def _engine(self) -> Engine:
        if not self._engines or not self._engines[-1].alive:
            self._engines.append(Engine(self._context))
        return self._engines[-1]

    async def logged_in(self) -> bool:
        """OpenCode lists a provider only when it has credentials for it, or needs none."""
        return bool(await self.models())

    async def models(self) -> list[ModelInfo]:
        # An empty repository, so that OpenCode looks no further up for a project's settings.
        folder = self._context.folder / "no-project"
        for name in ("objects", "refs"):
            (folder / ".git" / name).mkdir(parents=True, exist_ok=True)
        if not (head := folder / ".git" / "HEAD").exists():
            head.write_text("ref: refs/heads/main\n")
        async with self._engine().visit(folder) as instance:
            default = fields(instance.hello).get("model")
            return [
                ModelInfo(id=key, name=model.name, default=key == default) for key, model in instance.models.items()
            ]

    async def open(self, spec: SessionSpec, link: Link) -> HostSession:
        return await self._engine().open(spec, link)

    async def close(self) -> None:
        engines, self._engines = self._engines, []
        await asyncio.gather(*(engine.close() for engine in engines))
