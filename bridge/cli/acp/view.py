"""What an editor is shown of one session: its past, and then all that happens, through whichever door."""

import asyncio
import base64
import contextlib
from collections.abc import Callable, Iterator

from acp import schema
from acp.interfaces import Client as Editor
from pydantic import TypeAdapter

from bridge.cli.acp import settings
from bridge.cli.acp.asking import EditorAsker
from bridge.cli.acp.keeper import HubKeeper
from bridge.cli.acp.updates import Update, UpdateTranslator
from bridge.cli.client import Client, HubGone, Json
from bridge.cli.following import with_workers
from bridge.model.errors import BridgeError, NotFound
from bridge.model.tasks import TaskScope, cancel_once

_MODELS_SECONDS, _RETRY_SECONDS = 10, 2
_CHANGE_THE_STATE = ("mode.changed", "session.updated", "usage", "compacted", "turn.started", "turn.ended")
_KEEP_IT_BUSY = ("background", "processes", "dispatched", "paused", "resumed")


class SessionView:
    def __init__(
        self,
        editor: Editor,
        abilities: schema.ClientCapabilities,
        keeper: HubKeeper,
        thread: str,
        session: Json,
        is_awaited: Callable[[], bool],
    ) -> None:
        self.state = session
        """After a move it is another session's, while the editor keeps its id for the thread."""
        self.models: list[Json] = []
        self.failure: Exception | None = None
        self._editor = editor
        self._keeper = keeper
        self._thread = thread
        self.translator = UpdateTranslator(session["cwd"], bool(abilities.session and abilities.session.notices))
        has_forms = bool(abilities.elicitation and abilities.elicitation.form)
        self.asker = EditorAsker(editor, thread, keeper, has_forms, is_awaited, self.notify)
        self._after = 0
        self._is_copying = False
        """A moved session starts with copies of messages that the editor has."""
        self._told: dict[str, Update] | None = None
        self._refreshing = asyncio.Lock()
        self._listeners: list[asyncio.Queue[Json | Exception]] = []
        self._tasks = TaskScope()

    @property
    def session(self) -> str:
        return str(self.state["id"])

    async def send(self, update: Update) -> None:
        with contextlib.suppress(ConnectionError):  # The editor has gone, and the program is about to end.
            await self._editor.session_update(self._thread, update)

    async def notify(self, text: str, level: str = "info") -> None:
        await self.send(self.translator.notice(text, level))

    async def prepare(self, client: Client, replay: bool) -> None:
        """A host can be slow to list its models, so the rest does not wait long for it."""
        listing = self._tasks.spawn(cancel_once(self._list_models()))
        past = await client.history(self.session)
        self._after = past[-1]["seq"]
        for event in _still_counting(past) if replay else ():
            await self._show(client, event)
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(listing.wait(), _MODELS_SECONDS)

    def follow(self) -> None:
        """Call it as the thread is handed to the editor, which drops updates for a thread that it does not know."""
        in_reply = settings.state_updates(self.state, self.models)[:2]
        self._told = {each.session_update: each for each in in_reply}
        self._tasks.spawn(cancel_once(self._follow()))
        self._tasks.spawn(cancel_once(self._list_commands()))

    async def close(self) -> None:
        await self._tasks.close()
        await self.asker.close()

    @contextlib.contextmanager
    def listening(self) -> Iterator[asyncio.Queue[Json | Exception]]:
        """The queue gets each event once the editor has it."""
        self._listeners.append(queue := asyncio.Queue[Json | Exception]())
        try:
            yield queue
        finally:
            self._listeners.remove(queue)

    async def catch_up(self, client: Client) -> None:
        """Returns when the editor has all that the hub has stored so far."""
        with self.listening() as queue:
            unseen = await client.history(self.session, self._after)
            while unseen and self._after < unseen[-1]["seq"] and not self.failure:
                if isinstance(await queue.get(), Exception):
                    break
        await self.refresh(client)

    async def refresh(self, client: Client) -> None:
        async with self._refreshing:
            self.state = await client.call("GET", f"sessions/{self.session}")
            for update in settings.state_updates(self.state, self.models):
                if self._told is not None and self._told.get(update.session_update) != update:
                    self._told[update.session_update] = update
                    await self.send(update)

    async def _list_models(self) -> None:
        async def list_models(client: Client) -> None:
            self.models = (await client.call("GET", f"hosts/{self.state['host']}/models"))["models"]
            await self.refresh(client)

        with contextlib.suppress(BridgeError):  # The first prompt says what is wrong with the host.
            await self._keeper.run_if_connected(list_models)

    async def _list_commands(self) -> None:
        with contextlib.suppress(BridgeError):
            path = f"sessions/{self.session}/commands"
            listed = await self._keeper.run_if_connected(lambda client: client.call("GET", path))
            await self.send(settings.commands_update(listed["commands"]))

    async def _follow(self) -> None:
        while True:
            await self._keeper.connected()
            try:
                await self._keeper.run_if_connected(self._follow_until_moved)
            except HubGone:
                self.asker.withdraw_all()
            except Exception as error:
                self.asker.withdraw_all()
                self._tell_listeners(error)
                if isinstance(error, BridgeError) and not isinstance(error, NotFound):
                    await asyncio.sleep(_RETRY_SECONDS)  # The hub is in trouble, as on a full disk.
                    continue
                self.failure = error
                if not isinstance(error, NotFound | ConnectionError):
                    raise
                await self.notify(str(error), "warning")
                return

    async def _follow_until_moved(self, client: Client) -> None:
        await self.refresh(client)
        cards = (await client.call("GET", "cards"))["cards"]
        ahead = {event.get("card") for event in await client.history(self.session, self._after)}
        for card in (each for each in cards if each["session"] == self.session and each["id"] not in ahead):
            await self.asker.ask(client, card, self.session, self.translator.calls)
        async for event in with_workers(client, self.session, self._after):
            is_own = event["session"] == self.session
            self._is_copying &= event["type"] not in ("handover", "turn.started")
            if (is_own and not self._is_copying) or event["type"] == "paused":
                await self._show(client, event)
            if is_own:
                self._after = event.get("seq") or self._after
            if event["type"] in ("card.opened", "card.changed"):
                await self.asker.ask(client, event["details"], self.session, self.translator.calls)
            elif event["type"] == "card.closed":
                await self.asker.closed(event["card"], event["outcome"] == "allow")
            elif event["type"] == "turn.ended" and event["error"] and not self._listeners:
                await self.notify(event["error"], "error")
            if event["type"] in (*_CHANGE_THE_STATE, *_KEEP_IT_BUSY):
                await self.refresh(client)
            self._tell_listeners(event)
            if event["type"] == "session.updated" and event["moved_to"]:
                async with self._refreshing:
                    self.state = await client.call("GET", f"sessions/{event['moved_to']}")
                self._after, self._is_copying, self.models = 0, True, []
                self._tasks.spawn(cancel_once(self._list_models()))
                self._tasks.spawn(cancel_once(self._list_commands()))
                return

    def _tell_listeners(self, event: Json | Exception) -> None:
        for queue in self._listeners:
            queue.put_nowait(event)

    async def _show(self, client: Client, event: Json) -> None:
        if event["type"] == "picture":
            await self._fetch(client, event["image"])
        elif event["type"] == "message" and event["id"] not in self.translator.typed_here:
            for image in event["images"]:
                await self._fetch(client, image)
        for update in self.translator.updates(event):
            await self.send(update)

    async def _fetch(self, client: Client, image: Json) -> None:
        with contextlib.suppress(NotFound):  # It was pruned.
            data = await client.download(f"sessions/{self.session}/images/{image['id']}")
            image["data"] = base64.b64encode(data).decode()


def _still_counting(past: list[Json]) -> list[Json]:
    if all(event["type"] != "rewound" for event in past):
        return past
    from bridge.model.counting import still_counting  # The events' models are slow to load.
    from bridge.model.events import TaggedEvent

    kept = {event.seq for event in still_counting(TypeAdapter(list[TaggedEvent]).validate_python(past))}
    return [event for event in past if event["seq"] in kept]
