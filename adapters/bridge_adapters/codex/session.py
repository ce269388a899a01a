"""One session: a thread of an app-server, with its subagents' threads."""

import contextlib
import logging
from collections.abc import Awaitable, Callable, Collection
from dataclasses import replace
from datetime import datetime

from bridge.model.adapter import HostContext, Link, Prompt, SessionSpec
from bridge.model.choices import Effort
from bridge.model.errors import HostError, Problem
from bridge.model.events import Background, Notice, TurnEnded, Usage, UsageWindows
from bridge.model.modes import Mode
from bridge.model.tasks import Job, TaskScope
from bridge_adapters.codex import limits, loading, output, provided, schemas
from bridge_adapters.codex.app_server import AppServer
from bridge_adapters.codex.choices import effort_for, role_of, with_default_model, with_role
from bridge_adapters.codex.endpoint import Endpoint
from bridge_adapters.codex.gate import CodexGate
from bridge_adapters.codex.instructions import without_keys
from bridge_adapters.codex.ledger import Ledger
from bridge_adapters.codex.mcp_tools import McpTools
from bridge_adapters.codex.own_sandbox import OwnSandbox
from bridge_adapters.codex.servers import shared_entries
from bridge_adapters.codex.settings import CodexSettings, overlay, server_folders, started_by_hub
from bridge_adapters.codex.threads import StateChanges, Thread, spawns, threads_named
from bridge_adapters.codex.turns import CodexTurns
from bridge_adapters.codex.user_hooks import UserHooks
from bridge_adapters.codex.web import pages_found
from bridge_adapters.common.listener import Listener
from bridge_adapters.common.mcp_failures import server_failed
from bridge_adapters.common.schema import Json, SchemaError, as_object, as_text

log = logging.getLogger(__name__)

_STOP_SECONDS = 20
_SETTLE_SECONDS = 10
_USAGE = "Codex's token usage"

_STARTUP_GRACE = "mcp_optional_startup_grace_ms"
"""A turn begins without the tools of a server that takes longer to start, as one can while Landlock holds it."""


class CodexSession:
    def __init__(
        self,
        server: AppServer,
        listener: Listener,
        context: HostContext,
        spec: SessionSpec,
        link: Link,
        found: CodexSettings,
        sandbox: OwnSandbox,
    ) -> None:
        self._server = server
        self._listener = listener
        self._env = context.env
        self._folder = context.folder
        self._spec = spec
        self._link = link
        self._settings = found
        self._can_write = link.mode.can_write
        self._keeps_servers = self._keeps_servers_in(link.mode)
        self._off = self._off_in(link.mode)
        self._model: str | None = None
        self._remembered = spec.conversation is not None
        self._tasks = TaskScope()
        self._main = Thread("", self._tasks)
        self._threads: dict[str, Thread] = {}
        self._requests: dict[int | str, Job] = {}
        self._failed_servers: set[str] = set()
        self._refused: set[str] = set()
        self._reported: set[str] = set()
        self._changes = StateChanges()
        self._closing: Job | None = None
        self._warned = False
        self._in_background = 0
        self._turns = CodexTurns(server, link, self._main)
        self._ledger = Ledger(link)
        self._mcp_tools = McpTools(
            [*found.servers, *spec.servers], found.hub_server, [tool.name for tool in link.tools]
        )
        hooks = UserHooks(found.relayed_hooks, server, context.env, spec.cwd)
        self._gate = CodexGate(link, server, self._ledger, self._mcp_tools, hooks, spec.cwd, context, sandbox)
        self._endpoint = Endpoint(self._gate, link.tools, link.reminder, self._thread_at_work, self._report)
        self._url = listener.add(self._endpoint.serve)
        self._servers_start_slowly = context.has_sandbox and not context.bubblewrap

    async def load(self) -> None:
        settings, can_write = self._settings, self._can_write
        config = overlay(settings, can_write, self._server.route.to(self._url), self._env, self._keeps_servers)
        if client := self._server.enclosed.enclosure.spawner.client if self._server.enclosed else ():
            config["mcp_servers"] = started_by_hub(settings, client) | config["mcp_servers"]
        if self._servers_start_slowly and not can_write and settings.config.get(_STARTUP_GRACE) is None:
            config[_STARTUP_GRACE] = 10_000
        config["mcp_servers"] |= shared_entries(self._spec, settings.servers, self._env, self._folder, client)
        if not self._spec.trusted:
            for name, folder in server_folders(settings, self._env, self._folder).items():
                config["mcp_servers"].setdefault(name, {})["cwd"] = folder
        spec, left_out = await without_keys(await self._resolved(), self._link, settings.config, self._env)
        self._main.id, self._model = await loading.load_thread(self._server, spec, settings, config | left_out)
        self._turns.effort = await effort_for(self._server, spec, self._link, self._model, settings.config)
        self._adopt(self._main)
        await loading.prove_gate(self._server, self._main.id, settings.hub_server, can_write, self._endpoint)
        if spec.conversation or spec.fork:
            await provided.catch_up(self._server, self._main.id, spec.library, self._env)
        if self._spec.fork:  # Codex stores a fork at once.
            self._remembered = True
            self._link.remember(self._main.id)
        if self._spec.conversation:
            self._link.emit(Background(agents=0))  # Those of the last opening ended with it.
        if self._off:
            self._link.emit(Notice(text=f"Switched off in {self._link.mode} mode: {'; '.join(self._off)}."))

    async def _resolved(self) -> SessionSpec:
        spec = await with_role(self._spec, self._link, self._env)
        return await with_default_model(spec, self._server, self._settings.config)

    def _keeps_servers_in(self, mode: Mode) -> bool:
        """Codex lists a project's servers only if it trusts the project."""
        return mode is Mode.PLAN and self._server.enclosed is not None

    def _off_in(self, mode: Mode) -> list[str]:
        return [] if mode.can_write else self._settings.off_without_write(self._keeps_servers_in(mode))

    @property
    def version(self) -> str:
        return self._server.version

    async def prompt(self, prompt: Prompt) -> None:
        await self._begin(lambda: self._turns.begin(prompt))

    async def compact(self, focus: str) -> None:
        await self._begin(lambda: self._turns.compact(focus))

    async def _begin(self, start: Callable[[], Awaitable[None]]) -> None:
        if self._closing:
            raise HostError(Problem.HOST_FAILED, self._server.gone or "The Codex session is closed.")
        if self._server.enclosed:
            await self._server.enclosed.follow()
        try:
            with self._server.heartbeat.checked_if_slow(urgent=True):  # A stop has to wait for this.
                await start()
        finally:
            self._changes.announce()

    async def steer(self, prompt: Prompt) -> bool:
        return await self._turns.steer(prompt)

    async def interrupt(self, spared: Collection[str] = ()) -> None:
        self._server.heartbeat.check()
        if not await self._stop(lambda: not self._turns.running, ends_commands=not spared):
            self.lose("Codex did not stop when it was told to.")

    async def choose(self, model: str | None, effort: Effort | None, agent: str | None) -> bool:
        if self._closing:
            return False
        before = self._spec
        self._spec = replace(before, model=model, effort=effort, agent=agent, conversation=self._main.id, fork=None)
        spec = await self._resolved()
        self._turns.model = self._model = spec.model or self._model or ""
        self._turns.effort = await effort_for(self._server, spec, self._link, self._model, self._settings.config)
        if agent != before.agent:
            self._turns.role = role_of(spec)
            await provided.catch_up(self._server, self._main.id, spec.library, self._env)
        return True

    async def mode_changed(self) -> None:
        """Codex cannot change a loaded thread's hooks or servers. Only those that bridge relays stop at once."""
        off = "; ".join(each for each in self._off_in(self._link.mode) if each not in self._off)
        if self._turns.running and off and not self._warned:
            self._warned = True
            self._link.emit(Notice(level="warning", text=f"Codex can switch these off only after this turn: {off}."))
        try:
            if self._server.enclosed:
                await self._server.enclosed.follow()
        except HostError as error:
            self.lose(str(error))

    def suits(self, mode: Mode) -> bool:
        return self._off_in(mode) == self._off

    async def close(self) -> None:
        await self._begin_closing().wait()

    def lose(self, detail: str) -> None:
        if not self._closing:
            self._begin_closing()
            self._link.lost(detail)
        self._changes.announce()  # A close may be waiting for the server.

    def asked(self, request: int | str, method: str, params: Json) -> None:
        thread = self._threads[params["threadId"]]
        if self._is_over(thread, as_text(params.get("turnId"))):
            self._server.reply(request, None)
            return

        def reply(result: Json | None) -> None:
            self._requests.pop(request, None)
            self._server.reply(request, result)

        self._requests[request] = thread.start(lambda: self._answer(method, params, thread), reply)

    def refused(self, method: str) -> None:
        at_work = self._turns.running or any(thread.at_work for thread in self._threads.values())
        if at_work and method not in self._refused and not self._closing:
            self._refused.add(method)
            text = f"Codex sent a request that bridge cannot read ({method}), so bridge refused it."
            self._link.emit(Notice(level="warning", text=text))

    def check_turns(self, error: SchemaError) -> None:
        for thread in self._threads.values():
            if thread.turn:
                self._tasks.spawn(self._end_unless_active(thread, thread.turn, error))

    async def _end_unless_active(self, thread: Thread, turn: str, error: SchemaError) -> None:
        with contextlib.suppress(HostError):
            reply = await self._server.request("thread/read", {"threadId": thread.id}, _SETTLE_SECONDS)
            if as_object(as_object(reply.get("thread")).get("status")).get("type") == "active":
                return
        if thread.turn != turn:
            return
        # Where Codex gave no clear answer, the turn may still be running.
        self._server.tell("turn/interrupt", {"threadId": thread.id, "turnId": turn})
        self._end_turn(thread, turn, output.unreadable_ending(error))
        self._changes.announce()

    def _report(self, error: SchemaError) -> None:
        """A field that Codex has changed is wrong in every packet, so each fault gets one notice."""
        if str(error) not in self._reported and not self._closing:
            self._reported.add(str(error))
            self._link.emit(Notice(level="warning", text=f"{error}."))

    def notified(self, method: str, params: Json) -> None:
        try:
            self._handle(method, params)
        except SchemaError as error:
            self._report(error)
        self._changes.announce()

    def _handle(self, method: str, params: Json) -> None:
        thread = self._threads[params["threadId"]]
        # Codex reports each attempt at a model request, and one notice says as much.
        repeated = method == "error" and thread.retrying
        if method in ("error", "item/completed", "turn/started"):
            thread.retrying = method == "error"
        if not self._closing and not repeated and (event := output.event_of(method, params, thread.agent)):
            self._link.emit(event)
        match method:
            case "turn/started":
                self._turn_started(thread, schemas.TurnPacket.parse(params, "the start of Codex's turn").turn.id)
            case "turn/completed":
                self._turn_completed(thread, params)
            case "item/started" | "item/completed":
                self._item(thread, as_object(params.get("item")), method == "item/completed")
            case "rawResponseItem/completed":
                self._ledger.saw_raw_item(as_object(params.get("item")), thread.agent)
            case "rawResponse/completed" if not self._closing:
                # Codex's own report waits for the request's tool calls, so a kill during one would lose it.
                if tokens := schemas.ResponseCompleted.parse(params, _USAGE).usage:
                    thread.counted = True
                    self._link.emit(output.usage(tokens, thread.window, self._model, thread is self._main))
            case "thread/tokenUsage/updated":
                self._usage(thread, schemas.UsageUpdated.parse(params, _USAGE))
            case "serverRequest/resolved" if isinstance(request := params.get("requestId"), int | str):
                if job := self._requests.get(request):
                    job.cancel()
            case "mcpServer/startupStatus/updated" if thread is self._main:
                self._mcp_tools.add(params)
                if (
                    params.get("status") == "failed"
                    and (name := as_text(params.get("name"))) not in self._failed_servers
                ):
                    self._failed_servers.add(name)  # Codex tries it again and again.
                    self._link.emit(server_failed(name))
            case "thread/closed":
                thread.unloaded, thread.turn = True, None
                if thread is self._main:
                    self.lose("Codex closed the conversation.")
                self._count_background()

    def _count_background(self) -> None:
        """Codex starts no turn for a subagent's result: the model gets it with the next prompt."""
        agents = sum(thread.at_work for thread in self._threads.values() if thread is not self._main)
        if (self._in_background or (agents and self._main.turn is None)) and not self._closing:
            self._in_background = agents
            self._link.emit(Background(agents=agents))

    async def _answer(self, method: str, params: Json, thread: Thread) -> Json | None:
        result = None
        try:
            result = await self._gate.request(method, params, thread)
        except SchemaError as error:
            self._report(error)
            return None
        except Exception:
            log.exception("Refused Codex's %s", method)
        if result is None:
            self.refused(method)
        return result

    def _turn_started(self, thread: Thread, turn: str) -> None:
        if turn in thread.ended_turns:
            return
        thread.turn, thread.unloaded = turn, False
        if thread is self._main and not self._closing:
            self._turns.host_started()
        self._count_background()
        if self._turns.stopped:
            self._server.tell("turn/interrupt", {"threadId": thread.id, "turnId": turn})

    def _turn_completed(self, thread: Thread, params: Json) -> None:
        try:
            turn = schemas.TurnPacket.parse(params, output.TURN_ENDING).turn.id
        except SchemaError as error:
            self.check_turns(error)
        else:
            if windows := limits.windows_of(self._server.rate_limits.values()):
                self._link.emit(UsageWindows(windows=tuple(windows)))
            self._end_turn(thread, turn, limits.explain(output.turn_ended(params["turn"]), windows, datetime.now()))

    def _end_turn(self, thread: Thread, turn: str, ended: TurnEnded) -> None:
        thread.ended_turns.add(turn)
        if turn != thread.turn:
            return
        thread.turn = None
        thread.withdraw()
        self._ledger.turn_ended(thread.id, self._turns.stopped)
        self._count_background()
        if thread is self._main:
            self._turns.host_ended(ended)

    def _item(self, thread: Thread, item: Json, completed: bool) -> None:
        if not self._closing and (breach := self._ledger.saw_item(item, completed, thread.agent)):
            self.lose(breach)
        if completed:
            self._ledger.saw_completed(item, thread.agent)
        thread.pages |= pages_found(item)
        if saved := as_text(item.get("savedPath")):  # A subagent's images are in a folder of its own.
            self._link.saved(saved)
        for named in threads_named(item):
            if named not in self._threads:
                self._adopt(Thread(named, self._tasks, agent=as_text(item.get("id")), starting=spawns(item)))
        if thread is self._main and item.get("type") == "contextCompaction" and not self._closing:
            self._turns.saw_compaction(completed)
        if thread is self._main and completed:
            self._turns.saw_item(item)
            if not self._remembered:  # Codex stores a thread with its first message.
                self._remembered = True
                self._link.remember(thread.id)

    def _usage(self, thread: Thread, update: schemas.UsageUpdated) -> None:
        report = update.token_usage
        # The last report is repeated on a resume, and when a request fails.
        repeated, thread.tokens = thread.tokens == report.total, report.total
        if update.turn_id != thread.turn or repeated or self._closing:
            return
        self._ledger.step_ended(thread.id)
        window = report.model_context_window or None
        usage = output.usage(report.last, window, self._model, thread is self._main)
        if not thread.counted:
            self._link.emit(usage)
        elif thread is self._main and window != thread.window:
            self._link.emit(Usage(context_tokens=usage.context_tokens, context_window=window, model=usage.model))
        thread.counted, thread.window = False, window

    def _adopt(self, thread: Thread) -> None:
        self._threads[thread.id] = thread
        earlier = self._server.claim(thread.id, self)
        # What came before the thread was last unloaded is an earlier session's.
        ends = [index for index, (method, _) in enumerate(earlier, 1) if method == "thread/closed"]
        for method, params in earlier[max(ends, default=0) :]:
            self.notified(method, params)
        self._changes.announce()

    async def _thread_at_work(self, thread_id: str, turn: str) -> Thread | None:
        # A subagent's first hook can overtake the packet that names its thread.
        await self._changes.until(lambda: thread_id in self._threads, _SETTLE_SECONDS)
        thread = self._threads.get(thread_id)
        return None if thread is None or self._is_over(thread, turn) else thread

    def _is_over(self, thread: Thread, turn: str) -> bool:
        return self._turns.stopped or turn in thread.ended_turns

    async def _stop(self, turn_is_over: Callable[[], bool], ends_commands: bool = True) -> bool:
        threads = self._threads.values()
        self._turns.stop()
        for thread in threads:
            if thread.turn:
                self._server.tell("turn/interrupt", {"threadId": thread.id, "turnId": thread.turn})
            thread.withdraw()
            thread.starting = False
        stopped = await self._changes.until(
            lambda: self._server.gone or (turn_is_over() and not any(thread.turn for thread in threads)), _STOP_SECONDS
        )
        self._count_background()
        await self._turns.keep_steers()
        # An interrupt leaves commands running, and Codex can end only all of them.
        for thread in list(threads) if ends_commands else ():
            await self._try("thread/backgroundTerminals/clean", thread)
        return stopped

    def _begin_closing(self) -> Job:
        if self._closing is None:
            self._turns.abandon()
            self._ledger.close()
            self._closing = self._tasks.spawn(self._close())
        self._changes.announce()
        return self._closing

    async def _close(self) -> None:
        self._server.heartbeat.check()
        try:
            await self._stop(lambda: True)
            threads = list(self._threads.values())
            for thread in threads:
                # Otherwise `codex resume` would keep the last turn's setting, and run with no sandbox at all.
                await self._try("thread/settings/update", thread, sandboxPolicy={"type": "readOnly"})
            # Codex ignores a resume's settings while the thread is loaded, so wait until it is not.
            leaving = [thread for thread in threads if await self._try("thread/unsubscribe", thread) == "unsubscribed"]
            await self._changes.until(lambda: all(thread.unloaded for thread in leaving), _SETTLE_SECONDS)
        finally:
            self._server.release(self)
            self._listener.remove(self._url)
            if self._server.enclosed:
                await self._server.close()
            await self._tasks.close()

    async def _try(self, method: str, thread: Thread, **more: object) -> object:
        with contextlib.suppress(HostError):
            return (await self._server.request(method, {"threadId": thread.id, **more}, _SETTLE_SECONDS)).get("status")
        return None
