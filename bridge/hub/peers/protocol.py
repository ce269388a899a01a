"""A2A, through its official SDK. Only this module imports that, and only a call to a peer loads this module."""

import asyncio
import contextlib
import json
import ssl
import uuid
from collections.abc import AsyncGenerator, Callable, Iterable, Iterator, Mapping
from typing import cast

import anyio
import httpx
from a2a import types
from a2a.client import A2ACardResolver, AgentCardResolutionError, Client, ClientConfig, ClientFactory
from a2a.helpers import get_data_parts
from a2a.utils.errors import A2AError, TaskNotFoundError

from bridge.hub.peers.answers import PeerAnswer, PeerFailure, PeerFile, Piece, TaskGone
from bridge.hub.peers.transport import http_client, origin_of
from bridge.model.peers import PeerProfile, PeerSettings, PeerSkill
from bridge.policy.network.addresses import is_localhost
from bridge.proxy.upstream import cause_of

_BINDINGS = ["JSONRPC", "HTTP+JSON"]
_THIS_MACHINE = ("127.0.0.1", "::1", "0.0.0.0", "::")
_CANCEL_SECONDS = 3
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 2.0
_MAX_MISSED_POLLS = 5
_MAX_ID = 1000


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


@contextlib.contextmanager
def _as_failures() -> Iterator[None]:
    """The SDK raises errors of many kinds for an answer that it cannot read."""
    try:
        yield
    except PeerFailure:
        raise
    except Exception as error:
        raise _failure(error) from None


def _failure(error: Exception) -> PeerFailure:
    causes = list(_causes(error))
    if any(isinstance(each, ssl.SSLCertVerificationError) for each in causes):
        return PeerFailure("Its certificate is not one that this machine trusts for its name.")
    if broken := next((each for each in causes if isinstance(each, httpx.TransportError)), None):
        cause = next((each for each in reversed(causes) if isinstance(each, OSError) and each.errno), broken)
        what = "It cannot be reached" if isinstance(broken, httpx.ConnectError) else "The connection to it failed"
        return PeerFailure(f"{what}.", cause_of(cause) if str(cause) else type(cause).__name__)
    if isinstance(error, AgentCardResolutionError):
        why = f"HTTP {error.status_code}" if error.status_code else "what is there is something else"
        return PeerFailure(f"It has no agent card at its `url` in config.toml ({why}).")
    if isinstance(error, TaskNotFoundError):
        return TaskGone("It no longer knows the task. Ask again, with all that it needs.")
    what = "It answered with an error." if isinstance(error, A2AError) else "Its answer cannot be read as A2A."
    return PeerFailure(what, str(error))


def _at_home(address: str, settings: PeerSettings) -> str | None:
    """A server often names itself as it sees itself: by the address that it binds, or without its proxy's TLS."""
    home, url = httpx.URL(settings.url), httpx.URL(settings.url).join(address)
    (scheme, host, port), wanted = origin_of(url), origin_of(home)
    is_alias = settings.is_local and (is_localhost(host) or host in _THIS_MACHINE) and (scheme, port) == wanted[::2]
    lacks_tls = (scheme, port) == ("http", 80) and wanted == ("https", host, 443)
    return str(home.copy_with(raw_path=url.raw_path)) if origin_of(url) == wanted or is_alias or lacks_tls else None


async def _connect(http: httpx.AsyncClient, settings: PeerSettings, polling: bool) -> tuple[types.AgentCard, Client]:
    names_card = httpx.URL(settings.url).path.endswith(".json")
    resolver = A2ACardResolver(http, settings.url, "") if names_card else A2ACardResolver(http, settings.url)
    card = await resolver.get_agent_card()
    spoken = [each for each in card.supported_interfaces if each.protocol_binding in _BINDINGS]
    usable = [(each, url) for each in spoken if (url := _at_home(each.url, settings))]
    if spoken and not usable:
        raise PeerFailure("Its agent card leads to another origin than its `url` in config.toml.", spoken[0].url)
    del card.supported_interfaces[:]
    for interface, url in usable:
        interface.url = url
        card.supported_interfaces.append(interface)
    config = ClientConfig(
        httpx_client=http, supported_protocol_bindings=_BINDINGS, polling=polling and not card.capabilities.streaming
    )
    try:
        return card, ClientFactory(config).create(card)
    except ValueError:
        raise PeerFailure("It offers neither JSON-RPC nor HTTP+JSON, in A2A 0.3 or later.") from None


async def profile_of(settings: PeerSettings, env: Mapping[str, str], shown: Callable[[str], str]) -> PeerProfile:
    with _as_failures():
        async with await http_client(settings, env) as http:
            card, _ = await _connect(http, settings, polling=False)
    return PeerProfile(
        name=shown(card.name),
        description=shown(card.description),
        version=shown(card.version),
        streams=card.capabilities.streaming,
        skills=tuple(PeerSkill(name=shown(s.name), description=shown(s.description)) for s in card.skills[:50]),
    )


def _pieces(parts: Iterable[types.Part], between: str) -> Iterator[Piece]:
    for part in parts:
        match part.WhichOneof("content"):
            case "text":
                yield part.text + between
            case "data":
                yield f"\n{json.dumps(get_data_parts([part])[0], ensure_ascii=False)}\n"
            case "url":
                yield f"\nA link to a file, not fetched: {part.url}\n"
            case "raw":
                yield PeerFile(part.filename, part.raw)


class PeerExchange:
    """One message to a peer, and all that follows until the peer has finished or needs something."""

    def __init__(self, answer: PeerAnswer, show: Callable[[str], None]) -> None:
        """`answer` comes with the context and the task that the message goes to, if any."""
        self._answer = answer
        self._show = show
        self._has_task = False

    async def run(self, settings: PeerSettings, env: Mapping[str, str], text: str) -> None:
        """A task that is left running, for whatever reason, is cancelled."""
        answer = self._answer
        with _as_failures():
            async with await http_client(settings, env) as http:
                # Only a task whose id is known can be cancelled, so a new one is not waited for in one request.
                _, client = await _connect(http, settings, polling=not answer.task)
                try:
                    await self._send(client, text)
                    await self._poll(client)
                except BaseException as error:
                    is_running = answer.state or not isinstance(error, Exception)
                    if answer.task and is_running and not answer.is_settled:
                        await self._cancel(client)
                    raise

    async def _send(self, client: Client, text: str) -> None:
        answer, is_follow_up = self._answer, bool(self._answer.task)
        message = types.Message(
            message_id=str(uuid.uuid4()),
            role=types.Role.ROLE_USER,
            parts=[types.Part(text=text)],
            context_id=answer.context,
            task_id=answer.task,
        )
        stream = client.send_message(types.SendMessageRequest(message=message))
        try:
            async with contextlib.aclosing(cast(AsyncGenerator[types.StreamResponse], stream)) as events:
                async for event in events:
                    # The stream of a follow-up can begin with the task as it was, still asking.
                    may_be_old = is_follow_up and not answer.state and event.HasField("task")
                    self._take(event)
                    if answer.is_over or (answer.is_settled and not may_be_old):
                        return
        except A2AError as error:
            # A gateway may cut a long stream, while the task goes on.
            if not (self._has_task and any(isinstance(each, httpx.TransportError) for each in _causes(error))):
                raise
        if not answer.state:
            raise PeerFailure("It closed the connection without an answer.")

    async def _poll(self, client: Client) -> None:
        pause, missed = _FIRST_PAUSE, 0
        while not self._answer.is_settled:
            await asyncio.sleep(pause)
            pause = min(pause * 2, _LONGEST_PAUSE)
            try:
                self._take(types.StreamResponse(task=await client.get_task(types.GetTaskRequest(id=self._answer.task))))
                missed = 0
            except A2AError as error:
                if isinstance(error, TaskNotFoundError) or (missed := missed + 1) > _MAX_MISSED_POLLS:
                    raise

    async def _cancel(self, client: Client) -> None:
        self._answer.cancelled = False
        with anyio.move_on_after(_CANCEL_SECONDS, shield=True), contextlib.suppress(Exception):
            task = await client.cancel_task(types.CancelTaskRequest(id=self._answer.task))
            self._answer.cancelled = task.status.state == types.TaskState.TASK_STATE_CANCELED

    def _take(self, event: types.StreamResponse) -> None:
        answer = self._answer
        match event.WhichOneof("payload"):
            case "message":
                self._note(event.message.context_id)
                self._said(event.message)
                answer.state = answer.state if self._has_task else "completed"
            case "task":
                self._note(event.task.context_id, event.task.id)
                self._take_status(event.task.status)
                answer.artifacts |= {each.artifact_id: [*_pieces(each.parts, "")] for each in event.task.artifacts}
                answer.progress = self._said_since(event.task.history) or answer.progress
            case "status_update":
                self._note(event.status_update.context_id, event.status_update.task_id)
                self._take_status(event.status_update.status)
            case "artifact_update":
                update = event.artifact_update
                self._note(update.context_id, update.task_id)
                pieces = self._shown(_pieces(update.artifact.parts, ""))
                if update.append:
                    answer.artifacts.setdefault(update.artifact.artifact_id, []).extend(pieces)
                else:
                    answer.artifacts[update.artifact.artifact_id] = pieces
                answer.state = answer.state if answer.is_over else "working"

    def _note(self, context: str, task: str | None = None) -> None:
        if task == "" or max(len(context), len(task or "")) > _MAX_ID:
            raise PeerFailure("It gave its task no usable id.")
        self._answer.context = context or self._answer.context
        if task:
            self._answer.task, self._has_task = task, True

    def _take_status(self, status: types.TaskStatus) -> None:
        self._answer.state = types.TaskState.Name(status.state).removeprefix("TASK_STATE_").lower()
        self._said(status.message)

    def _said(self, message: types.Message) -> None:
        pieces = list(_pieces(message.parts, "\n")) if message.role != types.Role.ROLE_USER else []
        if pieces != self._answer.status:
            self._answer.status = self._shown(pieces)
            self._answer.progress += pieces

    def _said_since(self, history: Iterable[types.Message]) -> list[Piece]:
        pieces: list[Piece] = []
        for message in history:
            if message.role == types.Role.ROLE_USER:
                pieces.clear()
            else:
                pieces += _pieces(message.parts, "\n")
        return pieces

    def _shown(self, pieces: Iterable[Piece]) -> list[Piece]:
        listed = list(pieces)
        self._show("".join(each for each in listed if isinstance(each, str)))
        return listed
