"""The adapter. Its sessions share nothing, so it only keeps count of them."""

import asyncio
import json
import tempfile
from pathlib import Path

import anyio

from bridge.model import jsontext
from bridge.model.adapter import HostContext, HostSession, Link, ModelInfo, SessionSpec
from bridge.model.choices import AgentInfo
from bridge.model.completions import Asker, Completion
from bridge.model.errors import HostError, Problem
from bridge.model.handback import Resumption
from bridge.model.usage_limits import UsageWindow
from bridge.sandbox.processes import Child, run_briefly
from bridge_adapters.claude import completion
from bridge_adapters.claude.choices import agents_in, efforts_of
from bridge_adapters.claude.deleting import delete_conversation
from bridge_adapters.claude.launch import STREAM_JSON
from bridge_adapters.claude.limits import windows_in
from bridge_adapters.claude.session import ClaudeSession
from bridge_adapters.claude.wire import StdioProtocol
from bridge_adapters.common.schema import Json, as_object, as_objects, as_text
from bridge_adapters.common.strength import strength_of

_WITHOUT_PROJECT = ("--setting-sources", "user", "--settings", json.dumps({"disableAllHooks": True}))


class ClaudeAdapter:
    def __init__(self, context: HostContext) -> None:
        self._context = context
        self._live: set[ClaudeSession | StdioProtocol] = set()

    async def logged_in(self) -> bool:
        context = self._context
        argv = [context.executable, *_WITHOUT_PROJECT, "auth", "status"]
        _, output = await run_briefly(argv, context.env, context.folder)
        try:
            return as_object(jsontext.loads(output)).get("loggedIn") is True
        except ValueError:
            raise HostError(Problem.HOST_FAILED, f"`claude auth status` answered: {output[:200]!r}") from None

    async def models(self) -> list[ModelInfo]:
        return [
            ModelInfo(
                id=name,
                name=as_text(model.get("displayName")) or name,
                default=name == "default",
                efforts=efforts_of(model),
                strength=strength_of(as_text(model.get("resolvedModel")) or name),
            )
            for model in as_objects((await self._hello()).get("models"))
            if (name := as_text(model.get("value")))
        ]

    async def agents(self) -> list[AgentInfo]:
        return agents_in(await self._hello())

    async def usage_windows(self) -> list[UsageWindow]:
        return windows_in(await self._hello(then="get_usage"))

    async def _hello(self, then: str | None = None) -> Json:
        context = self._context
        argv = [context.executable, *STREAM_JSON, *_WITHOUT_PROJECT, "--strict-mcp-config", "--no-session-persistence"]
        wire = StdioProtocol(await Child.start(argv, context.env, context.folder), _NoSession())
        self._live.add(wire)
        try:
            hello = await wire.request("initialize")
            return await wire.request(then) if then else hello
        finally:
            await wire.close()
            self._live.discard(wire)

    async def small_model(self, asker: Asker) -> str:
        return await asyncio.to_thread(completion.small_model, asker, self._context.env)

    async def complete(self, model: str, system: str, text: str) -> Completion:
        context, reader = self._context, completion.AnswerReader()
        argv = [context.executable, *completion.OPTIONS, f"--model={model}"]
        wire = StdioProtocol(await Child.start(argv, {**context.env, **completion.PINNED}, context.folder), reader)
        self._live.add(wire)
        try:
            return await reader.ask(wire, model, system, text)
        finally:
            self._live.discard(wire)
            await wire.close()

    async def open(self, spec: SessionSpec, link: Link) -> HostSession:
        try:
            folder = Path(tempfile.mkdtemp(prefix="claude-", dir=self._context.folder))
            session = ClaudeSession(spec, link, folder, self._live.discard)
            self._live.add(session)
            try:
                await session.start(self._context)
            except BaseException:
                await session.close()
                raise
        except OSError as error:
            raise HostError(Problem.HOST_FAILED, f"Could not prepare Claude Code's session: {error}") from error
        return session

    async def delete(self, conversation: str) -> None:
        await asyncio.to_thread(delete_conversation, self._context.env, conversation)

    async def hand_back(self, conversation: str) -> Resumption:
        folder = self._context.env.get("CLAUDE_CONFIG_DIR")
        return Resumption(("--resume", conversation), {"CLAUDE_CONFIG_DIR": folder} if folder else {})

    async def close(self) -> None:
        async with anyio.create_task_group() as closing:
            for live in self._live:
                closing.start_soon(live.close)


class _NoSession:
    """Our side of a process that is only asked a question."""

    def on_frame(self, frame: Json) -> None:
        pass

    async def on_request(self, request: Json) -> Json:
        raise ValueError("there is no session")

    def on_exit(self, report: str) -> None:
        pass
