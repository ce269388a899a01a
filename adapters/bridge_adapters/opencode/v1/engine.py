"""One server with its instances and sessions. It sends each event and plugin request to the one that it concerns."""

import asyncio
import contextlib
import logging
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import anyio

from bridge.model.adapter import HostContext, Link, SessionSpec, ToolSpec
from bridge.model.errors import HostError, Problem
from bridge.model.events import Notice, TurnEnded
from bridge.model.modes import Mode
from bridge.model.tasks import Job, TaskScope
from bridge_adapters.common.listener import Listener
from bridge_adapters.common.schema import SchemaError, as_text
from bridge_adapters.opencode import output, schemas
from bridge_adapters.opencode.arrivals import Arrivals
from bridge_adapters.opencode.gating import NOT_OURS, STREAM_LAG_SECONDS, Answer, refusal
from bridge_adapters.opencode.project import OpenCodeProject
from bridge_adapters.opencode.v1.confinement import ServerConfinement
from bridge_adapters.opencode.v1.conversations import open_conversation
from bridge_adapters.opencode.v1.instance import Instance
from bridge_adapters.opencode.v1.server import Server
from bridge_adapters.opencode.v1.session import OpenCodeSession
from bridge_adapters.opencode.v1.sharing import Sharing

log = logging.getLogger(__name__)

_ADOPTION_SECONDS = 2
_UNANSWERABLE = "OpenCode was waiting for an answer that bridge cannot give."
_PLUGIN_PACKET = "the gate plugin's packet"
_ASK = "OpenCode's request"
_WENT_AWAY = "OpenCode went away while the session was opening."
_STILL_WRITING = "OpenCode held a file of the workspace open for writing, so bridge ended it."


class Engine:
    """Lives as long as its process. With a `confinement`, it serves one session and ends with it."""

    def __init__(self, context: HostContext, confinement: ServerConfinement | None = None) -> None:
        self._env = context.env
        self._confinement = confinement
        self.sharing = Sharing(context, confinement.kept if confinement else None) if context.has_sandbox else None
        self._enclosed = False
        self._following = asyncio.Lock()
        self._visits = 0
        self._server = Server(confinement.context if confinement else context, self._on_event, self._on_lost)
        self._listener = Listener()
        self._instances: dict[str, Instance] = {}
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._owners: Arrivals[str, OpenCodeSession] = Arrivals()
        self._tasks = TaskScope()
        self._starting: Job | None = None
        self._closing: Job | None = None
        self._start_error: Exception | None = None
        self._close_error: Exception | None = None

    @property
    def alive(self) -> bool:
        return self._closing is None

    @property
    def closed(self) -> bool:
        return self._closing is not None and self._closing.done

    @property
    def unused(self) -> bool:
        return not (self._visits or self._instances or (self.sharing and self.sharing.links))

    def takes(self, mode: Mode) -> bool:
        return self.alive and (self.sharing is None or self.sharing.takes(mode))

    async def open(self, spec: SessionSpec, link: Link, on_leaving: Callable[[], Awaitable[None]]) -> OpenCodeSession:
        """The session counts as one of the server's from the call on, so that no other turns it over meanwhile."""
        links = self.sharing.links if self.sharing else []
        links.append(link)

        async def leave() -> None:
            links[:] = [each for each in links if each is not link]
            with contextlib.suppress(HostError):
                await self._follow()
            await on_leaving()

        try:
            return await self._open(spec, link, leave)
        except BaseException:
            with anyio.CancelScope(shield=True):
                await leave()
            raise

    async def _open(self, spec: SessionSpec, link: Link, leave: Callable[[], Awaitable[None]]) -> OpenCodeSession:
        instance = await self._acquire(spec.cwd, link.mode, link.tools, spec.trusted)

        async def release() -> None:
            try:
                await self._release(instance)
            finally:
                await leave()

        try:
            failures = await instance.add_shared_servers(spec)
            conversation = await open_conversation(instance, spec)
            if not self.alive or instance.disposed.is_set():
                raise HostError(Problem.HOST_FAILED, _WENT_AWAY)
        except BaseException:
            await self._release(instance)
            raise
        session = OpenCodeSession(conversation, spec, link, instance, self._owners, release, self._follow)
        link.remember(conversation)
        for notice in (*instance.notices, *failures):
            link.emit(notice)
        return session

    async def _follow(self) -> None:
        """Returns once the sessions' modes hold for the server, as far as they can while they differ."""
        if self.sharing and self._enclosed and self.alive:
            await self._tasks.spawn(self._change_over(self.sharing)).wait()
            self.sharing.enclosure.check()

    async def _change_over(self, sharing: Sharing) -> None:
        async with self._following:
            try:
                await sharing.follow()
                for instance in list(self._instances.values()):
                    modes = [each.mode for each in self._sessions() if each.instance is instance]
                    if modes:
                        await instance.switch_servers(on=not sharing.writes or any(mode.can_write for mode in modes))
            except HostError as error:
                self._on_lost(str(error))
            if sharing.enclosure.leaks and not any(each.at_work for each in self._sessions()):
                self._on_lost(_STILL_WRITING)

    @contextlib.asynccontextmanager
    async def visit(self, directory: Path) -> AsyncIterator[Instance]:
        self._visits += 1
        try:
            instance = await self._acquire(directory, Mode.ASK, (), trusted=False)
            try:
                yield instance
            finally:
                await self._release(instance)
        finally:
            self._visits -= 1

    async def _acquire(self, cwd: Path, mode: Mode, tools: Sequence[ToolSpec], trusted: bool) -> Instance:
        project = await OpenCodeProject.at(cwd, self._env)
        directory = str(project.directory)
        if unquote(directory) != directory:
            raise HostError(Problem.HOST_FAILED, f"OpenCode would take {directory} for {unquote(directory)}.")
        async with self._locks[directory]:
            await self._unload_if_logged_out(directory)
            instance = self._instances.get(directory) or Instance(
                self._server, project, self._env, tools, self._confinement, self.sharing
            )
            await instance.admit(mode, trusted)
            await self._ensure_started()
            await self._follow()
            if directory not in self._instances:
                self._instances[directory] = instance
                instance.tools_url = self._listener.add(instance.serve_tools)
                try:
                    await instance.load(mode)
                except BaseException:
                    await self._dispose(instance)
                    raise
            instance.users += 1
            return instance

    async def _unload_if_logged_out(self, directory: str) -> None:
        """An instance reads the logins once, so sessions that wait for a login must not keep it loaded."""
        instance = self._instances.get(directory)
        sessions = [session for session in self._sessions() if session.instance is instance]
        if instance and instance.users == len(sessions) and all(session.logged_out for session in sessions):
            await self._dispose(instance)

    async def _ensure_started(self) -> None:
        """The start is a job of its own, as other sessions wait for it even if this caller is cancelled."""
        if self.alive:
            self._starting = self._starting or self._tasks.spawn(self._start())
            await self._starting.wait()
        if not self.alive:
            raise self._start_error or HostError(Problem.HOST_FAILED, _WENT_AWAY)

    async def _start(self) -> None:
        try:
            await self._listener.start()
            if self.sharing:
                await self.sharing.enclosure.start()
                await self.sharing.follow()
                self._enclosed = True
            enclosure = self.sharing.enclosure if self.sharing else None
            prefix = await self._confinement.start(enclosure.covered) if self._confinement and enclosure else ()
            await self._server.start(self._listener.add(self._on_plugin), enclosure, prefix)
        except Exception as error:
            self._start_error = error
            self.begin_closing()

    async def _release(self, instance: Instance) -> None:
        if self._confinement:
            await self._ensure_closed()
        else:
            await self._tasks.spawn(self._dispose_if_unused(instance)).wait()

    async def _dispose_if_unused(self, instance: Instance) -> None:
        async with self._locks[instance.directory]:
            instance.users -= 1
            if instance.users == 0 and self._instances.get(instance.directory) is instance:
                await self._dispose(instance)

    async def _dispose(self, instance: Instance) -> None:
        try:
            if self.alive:
                # An instance that stayed loaded would never say hello again.
                with anyio.CancelScope(shield=True):
                    await instance.dispose()
        finally:
            self._forget(instance)

    def _forget(self, instance: Instance) -> None:
        self._listener.remove(instance.tools_url)
        if self._instances.get(instance.directory) is instance:
            del self._instances[instance.directory]

    async def _on_plugin(self, packet: dict[str, Any]) -> Answer:
        try:
            return await self._answer_plugin(packet)
        except SchemaError as error:
            return refusal(f"Refused: {error}.")
        except Exception:
            log.exception("The OpenCode gate failed")
            return refusal("Refused: bridge's gate failed on this call.")

    async def _answer_plugin(self, packet: dict[str, Any]) -> Answer:
        envelope = schemas.PluginPacket.parse(packet, _PLUGIN_PACKET)
        kind = envelope.kind
        if (instance := self._instances.get(envelope.directory)) is None:
            return refusal(NOT_OURS)
        if kind == "tools":
            return {"ok": True, "tools": instance.tools_url, "folders": instance.server_folders(packet.get("servers"))}
        if kind == "hello":
            instance.hello = schemas.Hello.parse(packet, _PLUGIN_PACKET)
            return {"ok": True}
        session_id = schemas.SessionPacket.parse(packet, _PLUGIN_PACKET).session_id
        if kind == "step":
            instance.warm.set()
            return await self._answer_step(instance, session_id, schemas.StepPacket.parse(packet, _PLUGIN_PACKET).model)
        if kind in ("mask", "system"):
            if (owner := await self._owners.wait(session_id, _ADOPTION_SECONDS)) is None:
                return {"ok": True}
            result = packet.get("result")
            return await (owner.gate.mask(result) if kind == "mask" else owner.gate.revise(result, owner.spec.library))
        if kind == "session":
            # A user's plugin may run sessions of its own. They can talk to a model, but get no tool.
            owner = await self._owners.wait(session_id, _ADOPTION_SECONDS)
            main = owner is not None and owner.conversation == session_id
            return {"ok": True, "main": main, "instructions": owner and owner.spec.instructions}
        if kind == "compaction":
            owner = self._owners.known.get(session_id)
            return {"ok": True, **(owner.compaction if owner and owner.conversation == session_id else {})}
        owner = await self._owners.wait(session_id, STREAM_LAG_SECONDS)
        if owner is None or owner.instance is not instance:
            return refusal(NOT_OURS)
        if kind == "run":
            return await owner.gate.run_hub_tool(session_id, schemas.RunPacket.parse(packet, _PLUGIN_PACKET).call_id)
        return await owner.gate.decide(schemas.CallPacket.parse(packet, _PLUGIN_PACKET))

    async def _answer_step(self, instance: Instance, session_id: str, model: str) -> Answer:
        """Whatever chose the model, one that needs a pick is sent nothing without it."""
        if objection := instance.models.objection(model):
            owner = await self._owners.wait(session_id, _ADOPTION_SECONDS)
            if owner is None or owner.spec.model != model:
                reason = f"bridge sent nothing to {model}, as you have not picked it and it is {objection}."
                if owner:
                    owner.tell_once(model, Notice(level="warning", text=reason))
                return refusal(reason)
        owner = self._owners.known.get(session_id)
        return refusal("The turn moves on.") if owner and owner.leaves_at_step(session_id) else {"ok": True}

    def _on_event(self, directory: str, kind: str, event: dict[str, Any]) -> None:
        session_id = as_text(event.get("sessionID"))
        owner, instance = self._owners.known.get(session_id), self._instances.get(directory)
        if self._confinement:
            self._confinement.note(kind, event)
        if kind in ("permission.asked", "question.asked"):
            if instance and as_text(event.get("id")):
                self._tasks.spawn(_reply(instance, owner, kind, event))
            elif owner:
                # An ask with no id cannot even be refused.
                owner.give_up(TurnEnded(status="failed", error=_UNANSWERABLE, problem=Problem.HOST_FAILED))
        elif owner and kind.endswith(".asked"):
            # There is no known way to answer it, and OpenCode would wait for good.
            owner.tell_once(kind, output.unknown_request(f"an answer to `{kind}`"))
            owner.give_up(TurnEnded(status="failed", error=_UNANSWERABLE, problem=Problem.HOST_FAILED))
        elif owner:
            owner.read(session_id, kind, event)
        elif instance and kind == "session.error" and not session_id:
            instance.complaint = output.error_words(event.get("error"))
        elif instance and kind == "server.instance.disposed":
            # OpenCode would load it again at the next request, with nobody to check the gate or the project.
            instance.disposed.set()
            self._forget(instance)
            for session in self._sessions():
                if session.instance is instance:
                    session.lose("OpenCode unloaded this folder, and the gate with it.")

    def _on_lost(self, detail: str) -> None:
        self.begin_closing()
        for session in self._sessions():
            session.lose(detail)

    def _sessions(self) -> set[OpenCodeSession]:
        return set(self._owners.known.values())

    async def close(self) -> None:
        for session in self._sessions():
            session.lose("bridge is shutting OpenCode down.")
        await self._ensure_closed()

    async def _ensure_closed(self) -> None:
        await self.begin_closing().wait()
        if self._close_error:
            raise self._close_error

    def begin_closing(self) -> Job:
        self._closing = self._closing or self._tasks.spawn(self._close())
        return self._closing

    async def _close(self) -> None:
        try:
            await self._shut_down()
        except Exception as error:
            self._close_error = error
        await self._tasks.close()

    async def _shut_down(self) -> None:
        if self._starting:
            self._starting.cancel()
            await self._starting.wait()
        for instance in self._instances.values():
            instance.disposed.set()
        await self._server.close()
        await self._listener.close()
        if self.sharing:
            await self.sharing.enclosure.close()
        if self._confinement:
            await self._confinement.close()


async def _reply(instance: Instance, owner: OpenCodeSession | None, kind: str, ask: dict[str, Any]) -> None:
    """Each ask gets a reply, even one that cannot be read, since OpenCode would wait for good."""
    reply: dict[str, Any] = {"reply": "reject", "message": NOT_OURS}
    answers = None
    if owner:
        try:
            origin = schemas.AskOrigin.parse(ask, _ASK)
            if kind == "permission.asked":
                reply = owner.gate.permission_reply(origin, schemas.NamedPermission.parse(ask, _ASK).permission)
            else:
                answers = owner.gate.answers_to(origin)
        except SchemaError as error:
            reply["message"] = f"Refused: {error}."
            owner.tell_once(kind, Notice(level="warning", text=f"{error}, and refused it.", problem=error.problem))
    ask_id = quote(ask["id"], safe="")
    with contextlib.suppress(HostError):  # The ask is gone, or the server is.
        if kind == "permission.asked":
            await instance.request("POST", f"/permission/{ask_id}/reply", reply)
        elif answers is not None:
            await instance.request("POST", f"/question/{ask_id}/reply", {"answers": answers})
        else:
            await instance.request("POST", f"/question/{ask_id}/reject")
