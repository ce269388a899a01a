"""The protocol's methods. The SDK finds them by their names, and has checked their arguments."""

import contextlib
import functools
import os
import re
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from datetime import UTC, datetime
from typing import Any, ParamSpec, TypeVar

from acp import PROTOCOL_VERSION, RequestError, schema
from acp.interfaces import Client as Editor

from bridge import __version__
from bridge.cli.acp import settings
from bridge.cli.acp.keeper import HubKeeper
from bridge.cli.acp.prompts import Block, Server, servers_of
from bridge.cli.acp.thread import EditorThread
from bridge.cli.client import Client, Json
from bridge.cli.hints import runnable
from bridge.cli.racing import all_of
from bridge.model.errors import BridgeError, InvalidInput, NotFound, TooLarge

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
_CODES: dict[type[BridgeError], int] = {InvalidInput: -32602, TooLarge: -32602, NotFound: -32002}
_PAGE = 100


def _method(handle: Callable[Arguments, Awaitable[Result]]) -> Callable[Arguments, Coroutine[Any, Any, Result]]:
    """Editors show an error's message, where the SDK would put only its kind."""

    @functools.wraps(handle)
    async def method(*arguments: Arguments.args, **named: Arguments.kwargs) -> Result:
        try:
            return await handle(*arguments, **named)
        except BridgeError as error:
            raise RequestError(_CODES.get(type(error), -32603), runnable(str(error)), {"code": error.code}) from None

    return method


class EditorAgent:
    def __init__(self, keeper: HubKeeper, choices: Json) -> None:
        self._keeper = keeper
        self._choices = choices
        """The host, and the settings that a new session starts with."""
        self._abilities = schema.ClientCapabilities()
        self._threads: dict[str, EditorThread] = {}
        keeper.is_quiet = lambda: all(each.is_quiet for each in self._threads.values())

    def on_connect(self, editor: Editor) -> None:
        self._editor = editor

    async def initialize(
        self, client_capabilities: schema.ClientCapabilities | None = None, **_: Any
    ) -> schema.InitializeResponse:
        self._abilities = client_capabilities or self._abilities
        sessions = schema.SessionCapabilities(
            list=schema.SessionListCapabilities(),
            resume=schema.SessionResumeCapabilities(),
            close=schema.SessionCloseCapabilities(),
            delete=schema.SessionDeleteCapabilities(),
            additional_directories=schema.SessionAdditionalDirectoriesCapabilities(),
        )
        capabilities = schema.AgentCapabilities(
            load_session=True,
            prompt_capabilities=schema.PromptCapabilities(image=True, audio=False, embedded_context=True),
            mcp_capabilities=schema.McpCapabilities(http=True, sse=True),
            session_capabilities=sessions,
        )
        about = schema.Implementation(name="bridge", title=f"bridge ({self._choices['host']})", version=__version__)
        return schema.InitializeResponse(
            protocol_version=PROTOCOL_VERSION, agent_capabilities=capabilities, auth_methods=[], agent_info=about
        )

    @_method
    async def new_session(self, cwd: str, **wishes: Any) -> schema.NewSessionResponse:
        request = self._choices | {"cwd": _absolute(cwd)}
        session = await self._keeper.run(lambda client: client.call("POST", "sessions", request))
        pickers = await self._open(session["id"], session, is_new=True, **wishes)
        return schema.NewSessionResponse(session_id=session["id"], **pickers)

    @_method
    async def load_session(self, session_id: str, cwd: str, **wishes: Any) -> schema.LoadSessionResponse:
        session = await self._stored(session_id, cwd)
        return schema.LoadSessionResponse(**await self._open(session_id, session, replay=True, **wishes))

    @_method
    async def resume_session(self, session_id: str, cwd: str, **wishes: Any) -> schema.ResumeSessionResponse:
        session = await self._stored(session_id, cwd)
        return schema.ResumeSessionResponse(**await self._open(session_id, session, **wishes))

    @_method
    async def list_sessions(
        self, cwd: str | None = None, cursor: str | None = None, **_: Any
    ) -> schema.ListSessionsResponse:
        if cursor and not re.fullmatch(r"[0-9]{1,9}", cursor):
            raise InvalidInput("That cursor is not one that session/list gave.")
        folder, start = cwd and os.path.realpath(_absolute(cwd)), int(cursor or 0)
        listed = (await self._keeper.run(lambda client: client.call("GET", "sessions")))["sessions"]
        found = [
            each
            for each in sorted(listed, key=lambda each: -each["updated_at"])
            if each["host"] == self._choices["host"] and not (each["archived"] or each["parent"])
            if not folder or folder in _folders_of(each)
        ]
        page = [
            schema.SessionInfo(
                session_id=each["id"],
                cwd=cwd or each["cwd"],
                title=each["title"],
                updated_at=datetime.fromtimestamp(each["updated_at"], UTC).isoformat(),
            )
            for each in found[start : start + _PAGE]
        ]
        return schema.ListSessionsResponse(
            sessions=page, next_cursor=str(start + _PAGE) if found[start + _PAGE :] else None
        )

    @_method
    async def prompt(self, session_id: str, prompt: list[Block], **_: Any) -> schema.PromptResponse:
        reason = await self._thread(session_id).prompt(prompt)
        return schema.PromptResponse(stop_reason=reason)

    async def cancel(self, session_id: str, **_: Any) -> None:
        with contextlib.suppress(BridgeError):  # A notification has no reply.
            await self._thread(session_id).cancel()

    @_method
    async def set_session_mode(self, session_id: str, mode_id: str, **_: Any) -> None:
        await self._change(session_id, {"mode": mode_id})

    @_method
    async def set_config_option(
        self, session_id: str, config_id: str, value: str | bool, **_: Any
    ) -> schema.SetSessionConfigOptionResponse:
        view = (await self._change(session_id, settings.change_of(config_id, value))).view
        return schema.SetSessionConfigOptionResponse(config_options=settings.options_of(view.state, view.models))

    @_method
    async def close_session(self, session_id: str, **_: Any) -> None:
        await self._thread(session_id).close()
        self._threads.pop(session_id, None)

    @_method
    async def delete_session(self, session_id: str, **_: Any) -> None:
        await self._leave(session_id)
        with contextlib.suppress(NotFound):  # The protocol has it succeed for a session that is gone.
            session = await self._stored(session_id)
            await self._keeper.run(lambda client: client.call("DELETE", f"sessions/{session['id']}"))

    async def close(self) -> None:
        await all_of(map(self._leave, list(self._threads)))

    async def _leave(self, id: str) -> None:
        if thread := self._threads.pop(id, None):
            await thread.close()

    def _thread(self, id: str) -> EditorThread:
        if id not in self._threads:
            raise NotFound(f"Session {id} is not open here. Load it first.")
        return self._threads[id]

    async def _change(self, id: str, change: Json) -> EditorThread:
        thread = self._thread(id)
        await self._keeper.run(lambda client: thread.change(client, change))
        return thread

    async def _stored(self, id: str, cwd: str | None = None) -> Json:
        """The session in which the conversation goes on, after any moves."""
        if not re.fullmatch(r"[\w-]{1,100}", id, re.ASCII):
            raise NotFound(f"There is no session {id}.")
        session = await self._keeper.run(lambda client: client.call("GET", f"sessions/{id}"))
        if session["moved_to"]:
            return await self._stored(session["moved_to"], cwd)
        if cwd is not None and os.path.realpath(_absolute(cwd)) not in _folders_of(session):
            raise InvalidInput(f"Session {id} works in {session['cwd']}. Open that folder to load it.")
        return session

    async def _open(
        self,
        id: str,
        session: Json,
        is_new: bool = False,
        replay: bool = False,
        mcp_servers: Sequence[Server] | None = None,
        additional_directories: Sequence[str] | None = None,
        config_options: Sequence[schema.InitialSessionConfigOption1 | schema.InitialSessionConfigOption2] | None = None,
        **_: Any,
    ) -> Json:
        thread = EditorThread(self._editor, self._abilities, self._keeper, id, session, servers_of(mcp_servers or ()))
        thread.is_new = is_new

        async def prepare(client: Client) -> None:
            if folders := [_absolute(each) for each in additional_directories or ()]:
                await thread.change(client, {"folders": [*dict.fromkeys([*session["folders"], *folders])]})
            for option in config_options or ():
                await thread.change(client, settings.change_of(option.config_id, option.value))
            await thread.view.prepare(client, replay)

        if earlier := self._threads.get(id):
            thread.is_new, earlier.is_new = earlier.is_new, False
            await earlier.close()
        self._threads[id] = thread
        try:
            await self._keeper.run(prepare)
        except BaseException:
            await self._leave(id)
            raise
        (view := thread.view).follow()
        return {"modes": settings.modes_of(view.state), "config_options": settings.options_of(view.state, view.models)}


def _absolute(path: str) -> str:
    if not os.path.isabs(path) or "\0" in path:
        raise InvalidInput(f"{path!r} is not an absolute path.")
    return path


def _folders_of(session: Json) -> list[str]:
    """A worktree's session also belongs to the folder that it stands in for."""
    if not (worktree := session["worktree"]):
        return [session["cwd"]]
    project = os.path.join(worktree["origin"], os.path.relpath(session["cwd"], worktree["path"]))
    return [session["cwd"], os.path.normpath(project)]
