"""One conversation, in a process of its own."""

import asyncio
import base64
import contextlib
import shutil
import uuid
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

from bridge.model.adapter import HostContext, Link, Prompt, SessionSpec
from bridge.model.calls import HUB_SERVER
from bridge.model.choices import Effort
from bridge.model.errors import HostError, Problem
from bridge.model.events import Background, Notice, ToolFinished, ToolStarted
from bridge.model.modes import Mode
from bridge.sandbox.processes import Child
from bridge_adapters.claude import choices, compaction, history, typed_commands
from bridge_adapters.claude.background import BackgroundTasks
from bridge_adapters.claude.forking import fork_source
from bridge_adapters.claude.gate import HOOKS, WAIT_SECONDS, ClaudeGate
from bridge_adapters.claude.instructions import with_keys, without_keys
from bridge_adapters.claude.launch import Setup, not_imported, prepare, switched_off
from bridge_adapters.claude.notices import declined
from bridge_adapters.claude.output import Output, ending
from bridge_adapters.claude.paths import own_state
from bridge_adapters.claude.plans import TOOL_ALIASES
from bridge_adapters.claude.scrub import SCRUB
from bridge_adapters.claude.turns import ClaudeTurns
from bridge_adapters.claude.wire import StdioProtocol, UnknownRequest
from bridge_adapters.common import mcp
from bridge_adapters.common.enclosure import SessionEnclosure
from bridge_adapters.common.instructions import folders_down_to, with_files
from bridge_adapters.common.schema import Json, as_object, as_objects, as_text

_WITHOUT_SEARCH = {"anthropic/alwaysLoad": True}


class ClaudeSession:
    _setup: Setup
    _gate: ClaudeGate
    _wire: StdioProtocol
    _hello: Json
    _defaults: choices.Defaults

    def __init__(
        self, spec: SessionSpec, link: Link, folder: Path, on_close: Callable[["ClaudeSession"], None]
    ) -> None:
        self.version = ""
        self._spec = spec
        self._link = link
        self._folder = folder
        self._on_close = on_close
        self._conversation = spec.conversation or str(uuid.uuid4())
        self._remembered = spec.conversation is not None
        self._output = Output()
        self._turns = ClaudeTurns(link.emit, self._output.ending)
        self._started = self._open = self._closed = False
        self._refusal = ""
        self._hooks_on = False
        self._background = BackgroundTasks(link.emit)
        self._steers: dict[str, list[Json]] = {}
        """These are the steering messages that the host has not taken up yet."""
        self._withheld: dict[str, str] = {}
        """These are the masked texts of instruction files that got a key after the host had started."""
        self._told: str | None = None
        self._declined: set[str] = set()
        self._changing_mode = asyncio.Lock()
        self._enclosed: SessionEnclosure | None = None

    async def start(self, context: HostContext) -> None:
        mode = self._link.mode
        self._hooks_on = mode.can_write
        self._spec = await without_keys(self._spec, self._link, context.env)
        spec, spawner, start = self._spec, None, Child.start
        source = await fork_source(context.env, spec.fork) if spec.fork else None
        naming = [f"--{'resume' if spec.conversation else 'session-id'}={self._conversation}"]
        naming += source.options if source else ()
        if context.has_sandbox:
            enclosed = self._enclosed = SessionEnclosure(context, self._link, own_state(context.env))
            await enclosed.start(spec.cwd)
            spawner, start = enclosed.enclosure.spawner, enclosed.enclosure.start_host
        self._setup = await asyncio.to_thread(prepare, context, spec, naming, mode, self._folder, spawner)
        self._gate = ClaudeGate(self._link, self._setup, lambda: self._wire.request("mcp_status"))
        self._wire = StdioProtocol(await start(self._setup.argv, self._setup.env, spec.cwd), self)
        if self._enclosed:
            self._enclosed.restart_servers = self._restart_servers
        self._started = True
        if self._closed:
            raise HostError(Problem.HOST_FAILED, "The session was closed while it opened.")
        await self._shake_hands(context)
        await self._apply_mode()
        self._open = True
        if source:
            self._link.saved(source.saved)
        if earlier := spec.fork.conversation if spec.fork else spec.conversation:
            for path in await asyncio.to_thread(history.saved_files, context.env, earlier):
                self._link.saved(path)
            self._link.emit(Background(agents=0))  # The last process took its subagents with it.

    async def _shake_hands(self, context: HostContext) -> None:
        sections = self._spec.library.sections
        try:
            hello = await self._wire.request(
                "initialize",
                hooks=HOOKS | compaction.HOOKS,
                toolAliases=TOOL_ALIASES,
                appendSystemPrompt=self._spec.instructions,
                **({"appendSubagentSystemPrompt": "\n\n".join(sections)} if sections else {}),
                sdkMcpServers=[HUB_SERVER],
                sdkMcpServerConfigs={HUB_SERVER: {"timeout": WAIT_SECONDS * 1000}},
            )
        except HostError as error:
            if (self._spec.conversation or self._spec.fork) and self._refusal:
                raise HostError(Problem.CANNOT_RESUME, self._refusal) from error
            raise
        self.version = as_text(hello.get("claude_code_version"))
        if hello.get("hooks_applied") is not True or hello.get("hook_on_failure_supported") is not True:
            raise HostError(Problem.GATE_NOT_LOADED, "Claude Code did not confirm a hook that fails closed.")
        # An administrator's settings outrank ours, and the host silently drops settings that it cannot read.
        settings = await self._wire.request("get_settings")
        effective = as_object(settings.get("effective"))
        self._hello, self._defaults = hello, choices.defaults_in(settings, context.env)
        for name, value in self._setup.pinned.items():
            if name != SCRUB and as_object(effective.get("env")).get(name) != value:
                raise HostError(Problem.GATE_NOT_LOADED, f"Claude Code's settings override bridge's {name}.")
        self._gate.fit(effective)
        if self._spec.agent:
            choices.check_agent(self._spec.agent, hello)
        if self._spec.agent or self._spec.conversation or self._spec.fork:  # A resume brings the last agent back.
            await self._take_agent()
        if self._spec.model == "":
            await self._take_model()
        if notice := choices.effort_notice(self._spec, hello):
            self._link.emit(notice)

    async def _restart_servers(self) -> None:
        async def restart(name: object) -> None:
            with contextlib.suppress(HostError):  # A server that does not start is the same as at the opening.
                await self._wire.request("mcp_reconnect", serverName=name)

        servers = as_objects((await self._wire.request("mcp_status")).get("mcpServers"))
        local = [each for each in servers if each.get("transport") == "stdio" and each.get("status") != "disabled"]
        await asyncio.gather(*(restart(server.get("name")) for server in local))

    async def prompt(self, prompt: Prompt) -> None:
        if self._enclosed:
            await self._enclosed.follow()
        if typed_commands.is_typed(prompt):
            text, note = map(typed_commands.without_mentions, (prompt.text, prompt.note or ""))
            self._send(await _content(replace(prompt, text=text, note=note)), **typed_commands.AS_TYPED)
        else:
            self._send(await _content(prompt))

    async def compact(self, focus: str) -> None:
        if self._enclosed:
            await self._enclosed.follow()
        self._send(compaction.command(focus), **typed_commands.AS_TYPED)

    async def steer(self, prompt: Prompt) -> bool:
        content = await _content(prompt)
        if typed_commands.is_typed(prompt):
            return False  # It then begins a turn of its own.
        if not self._open or not self._turns.running or self._turns.stopping:
            return False
        self._steers[self._send(content)] = content
        return True

    def _send(self, content: list[Json], **fields: object) -> str:
        key = str(uuid.uuid4())
        # `client_composed` keeps the host from reading `@file` mentions and slash commands, which pass no gate.
        message = {"role": "user", "content": content}
        self._wire.send({"type": "user", "uuid": key, "client_composed": True, "message": message, **fields})
        self._turns.sent(key)
        return key

    async def interrupt(self, spared: Collection[str] = ()) -> None:
        if not self._open:
            return
        self._turns.stopping = self._turns.running
        # The refusals leave on a later pass of the loop, so the host hears the interrupt first and does not go on.
        self._wire.withdraw(_is_tool_call)
        try:
            await self._wire.request("interrupt", cancel_queued=True)
        except HostError as error:
            await self._give_up(error)
        for task in self._background.ids_but(spared):  # The interrupt spares background shells.
            with contextlib.suppress(HostError):  # It has just ended by itself.
                await self._wire.request("stop_task", task_id=task)

    async def choose(self, model: str | None, effort: Effort | None, agent: str | None) -> bool:
        if not self._open or (agent and agent not in choices.agent_names(self._hello)):
            return False  # A new process finds an agent that was written since.
        before, self._spec = self._spec, replace(self._spec, model=model, effort=effort, agent=agent)
        if agent != before.agent:
            await self._take_agent()
        if model is not None and (model, agent) != (before.model, before.agent):
            await self._take_model()
        if effort != before.effort:
            level = choices.level_for(effort) if effort else self._defaults.effort
            env = {**self._setup.pinned, choices.EFFORT_VARIABLE: level}
            await self._wire.request("apply_flag_settings", settings={"env": env})
        self._output.notices.expect_another_model()
        if notice := choices.effort_notice(self._spec, self._hello):
            self._link.emit(notice)
        return True

    async def _take_model(self) -> None:
        await self._wire.request("set_model", model=choices.model_for(self._spec, self._hello, self._defaults))

    async def _take_agent(self) -> None:
        """With `--agent`, the host would send the agent's `initialPrompt`, whose mentions pass no gate."""
        await self._wire.request("apply_flag_settings", settings={"agent": self._spec.agent or self._defaults.agent})

    async def mode_changed(self) -> None:
        try:
            if self._open:
                await self._apply_mode()
        except HostError as error:
            await self._give_up(error)

    async def _apply_mode(self) -> None:
        """Neither part waits for the other, since a busy host or a slow server can hold one up."""
        await asyncio.gather(self._switch_hooks(), *([self._enclosed.follow()] if self._enclosed else []))

    async def _switch_hooks(self) -> None:
        async with self._changing_mode:
            mode = self._link.mode
            if mode.can_write != self._hooks_on:
                disabled = self._setup.project.hooks_disabled or not mode.can_write
                await self._wire.request("apply_flag_settings", settings={"disableAllHooks": disabled})
                self._hooks_on = mode.can_write
            # A host that does not suit the mode is opened anew, and says it then.
            text = switched_off(self._setup, mode) if self._turns.running or self.suits(mode) else None
            if text and text != self._told:
                self._link.emit(Notice(text=text))
            self._told = text

    def suits(self, mode: Mode) -> bool:
        project = self._setup.project
        if self._setup.stand_in:
            if self._setup.keeps_servers != (self._enclosed is not None and project.keeps_servers_in(mode)):
                return False
            return not (project.may_run_in(mode) and project.left_out)
        return project.may_run_in(mode)

    async def close(self) -> None:
        self._open, self._closed = False, True
        if self._started:
            await self._wire.close()
        if self._enclosed:
            await self._enclosed.close()
        shutil.rmtree(self._folder, ignore_errors=True)
        self._on_close(self)

    async def _give_up(self, error: HostError) -> None:
        self.on_exit(str(error))
        await self.close()

    def on_exit(self, report: str) -> None:
        if self._open:
            self._open = False
            self._link.lost(report)

    def on_frame(self, frame: Json) -> None:
        if not self._open:
            if frame.get("type") == "result":
                self._refusal = ending(frame).error or ""
            return
        match frame:
            case {"type": "command_lifecycle", "state": "started", "command_uuid": str(key)}:
                self._steers.pop(key, None)
            case {"type": "command_lifecycle", "state": "cancelled", "command_uuid": str(key)} if key in self._steers:
                # A stop dropped it. This puts it into the conversation, for the next prompt, and calls no model.
                content = self._steers.pop(key)
                self._steers[self._send(content, shouldQuery=False)] = content
            case {"type": "stream_event" | "assistant"} if not self._remembered:
                self._remembered = True
                self._link.remember(self._conversation)
        try:
            self._gate.follow(frame)
            self._report(frame)
        finally:
            self._turns.follow(frame)
            self._background.follow(frame)

    def _report(self, frame: Json) -> None:
        for event in self._output.events(frame):
            if isinstance(event, ToolFinished):
                self._gate.finished(event.call)
                output = self._setup.commands.as_the_model_wrote(event.output)
                self._link.emit(event.model_copy(update={"output": output}))
            elif not (isinstance(event, ToolStarted) and self._gate.announced(event.call)):
                self._link.emit(event)

    async def on_request(self, request: Json) -> Json:
        if self._turns.stopping and _is_tool_call(request):
            raise asyncio.CancelledError
        match request:
            case {"subtype": "hook_callback", "callback_id": compaction.REMINDER}:
                top = folders_down_to(self._spec.cwd)[0]
                return compaction.reminding(with_files(self._link.reminder(), self._withheld, top))
            case {"subtype": "hook_callback", "callback_id": compaction.BEFORE}:
                await self._withhold_keys()
                return {}
            case {"subtype": "hook_callback"}:
                return await self._gate.on_hook(request)
            case {"subtype": "can_use_tool"}:
                return await self._gate.on_permission(request)
            case {"subtype": "mcp_message", "message": dict(message)} if request.get("server_name") == HUB_SERVER:
                return {"mcp_response": await self._serve_mcp(message)}
        notice = declined(request)
        if notice.text not in self._declined:
            self._declined.add(notice.text)
            self._link.emit(notice)
        if request.get("subtype") == "elicitation":
            return {"action": "decline"}
        raise UnknownRequest(notice.text)

    async def _withhold_keys(self) -> None:
        """After a compaction the host reads its instruction files again, which may have got a key by now."""
        setup = self._setup
        if found := await with_keys(self._spec.cwd, setup.excluded, self._link, setup.env):
            self._withheld |= found
            await self._wire.request("apply_flag_settings", settings=not_imported((*setup.excluded, *self._withheld)))

    async def _serve_mcp(self, message: Json) -> Json:
        match message:
            case {"method": "notifications/cancelled", "params": {"requestId": int(key) | str(key)}}:
                self._wire.withdraw(lambda request: as_object(request.get("message")).get("id") == key)
        response = await mcp.answer(message, self._link.tools, self._gate.run_hub_tool, _WITHOUT_SEARCH)
        return response or {"jsonrpc": "2.0", "result": {}}  # The host awaits an answer to notifications too.


def _is_tool_call(request: Json) -> bool:
    if request.get("callback_id") == "mask":  # Without its answer, a stop would leave a result unmasked.
        return False
    return request.get("subtype") != "mcp_message" or as_object(request.get("message")).get("method") == "tools/call"


async def _content(prompt: Prompt) -> list[Json]:
    blocks: list[Json] = [{"type": "text", "text": prompt.note}] if prompt.note else []
    for image in prompt.images:
        try:
            data = base64.b64encode(await asyncio.to_thread(image.path.read_bytes)).decode()
        except OSError as error:
            raise HostError(Problem.HUB_FAILED, f"Could not read an attached image: {error}") from error
        blocks.append({"type": "image", "source": {"type": "base64", "media_type": image.media_type, "data": data}})
    return [*blocks, {"type": "text", "text": prompt.text}] if prompt.text else blocks
