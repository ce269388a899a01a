"""Picking the adapter by the program's version. The two share a name, and none of their routes or hooks."""

from bridge.model.adapter import HostContext, HostSession, Link, ModelInfo, SessionSpec
from bridge.model.choices import AgentInfo
from bridge.model.completions import Asker, Completion
from bridge.model.handback import Resumption
from bridge_adapters.opencode.v1.adapter import OpenCodeAdapter
from bridge_adapters.opencode.v2.adapter import OpenCode2Adapter
from bridge_adapters.opencode.versions import later_version


class VersionSwitch:
    def __init__(self, context: HostContext) -> None:
        self._context = context
        self.chosen: OpenCodeAdapter | OpenCode2Adapter | None = None

    async def _adapter(self) -> OpenCodeAdapter | OpenCode2Adapter:
        if self.chosen is None:
            kind = OpenCode2Adapter if await later_version(self._context) else OpenCodeAdapter
            self.chosen = self.chosen or kind(self._context)  # Another caller may have chosen meanwhile.
        return self.chosen

    async def logged_in(self) -> bool:
        return await (await self._adapter()).logged_in()

    async def models(self) -> list[ModelInfo]:
        return await (await self._adapter()).models()

    async def agents(self) -> list[AgentInfo]:
        return await (await self._adapter()).agents()

    async def why_no_images(self, model: str | None) -> str | None:
        if isinstance(adapter := await self._adapter(), OpenCodeAdapter):
            return "OpenCode makes images only from version 2 on."
        return await adapter.why_no_images(model)

    async def small_model(self, asker: Asker) -> str:
        return await (await self._adapter()).small_model(asker)

    async def complete(self, model: str, system: str, text: str) -> Completion:
        return await (await self._adapter()).complete(model, system, text)

    async def open(self, spec: SessionSpec, link: Link) -> HostSession:
        return await (await self._adapter()).open(spec, link)

    async def delete(self, conversation: str) -> None:
        await (await self._adapter()).delete(conversation)

    async def hand_back(self, conversation: str) -> Resumption:
        return await (await self._adapter()).hand_back(conversation)

    async def close(self) -> None:
        if self.chosen:
            await self.chosen.close()
