"""One of an editor's conversations: what the person asks of it. The protocol calls it a session too."""

import asyncio
import contextlib
import os
import secrets
import shlex
from typing import Literal

from acp import schema
from acp.interfaces import Client as Editor

from bridge.cli.acp.content import fenced, literal
from bridge.cli.acp.keeper import HubKeeper
from bridge.cli.acp.prompts import Block, embedded_files, message_of
from bridge.cli.acp.updates import said_by_bridge
from bridge.cli.acp.view import SessionView
from bridge.cli.client import Client, Json
from bridge.cli.racing import first_of
from bridge.cli.task_follower import TaskFollower
from bridge.hub.prompts.syntax import command_in
from bridge.model.errors import BridgeError, Conflict, InvalidInput, NotFound
from bridge.model.modes import Mode
from bridge.model.tasks import TaskScope, cancel_once
from bridge.policy.keys import MAX_KEY_BYTES, is_key_file

StopReason = Literal["end_turn", "cancelled"]
_STOP_SECONDS = 30


class EditorThread:
    def __init__(
        self,
        editor: Editor,
        abilities: schema.ClientCapabilities,
        keeper: HubKeeper,
        id: str,
        session: Json,
        servers: list[Json],
    ) -> None:
        self.view = SessionView(editor, abilities, keeper, id, session, self._is_awaited)
        self.is_new = False
        self._keeper = keeper
        self._servers = servers
        self._cancels: list[asyncio.Event] = []
        """One for each prompt that waits."""
        self._by_the_person: set[asyncio.Event] = set()
        self._prompts = TaskScope()
        self._in_order = asyncio.Lock()
        """A stop must not overtake the message before it, nor hit the one after it."""
        self._caveats: set[str] = set()

    @property
    def is_quiet(self) -> bool:
        state = self.view.state
        return state["status"] in ("idle", "failed") and not (state["awaited"] or state["processes"])

    @property
    def _path(self) -> str:
        return f"sessions/{self.view.session}"

    def _is_awaited(self) -> bool:
        return any(not each.is_set() for each in self._cancels)

    async def change(self, client: Client, change: Json) -> None:
        """After an error an editor's picker goes back, so an error must leave the mode as it was."""
        if asked := next((mode for mode in Mode if mode == change.get("mode")), None):
            highest = Mode((await client.call("GET", "hub"))["max_mode"])
            if asked.rank > highest.rank:
                raise Conflict(f"The mode is unchanged. `max_mode` in config.toml allows no more than {highest}.")
        await client.call("PATCH", self._path, change)
        await self.view.refresh(client)
        if "mode" in change and self.view.state["capped"]:
            await self.view.notify(_why_capped(self.view.state), "warning")

    async def prompt(self, blocks: list[Block]) -> StopReason:
        if self.view.failure:
            raise self.view.failure
        if (command_in(message_of(blocks)["text"]) or ("", ""))[0].lower() == "new":
            raise InvalidInput("In an editor, start a new thread in place of /new.")
        cancel, outcome = asyncio.Event(), list[StopReason | Exception]()

        async def work() -> None:
            try:
                outcome.append(await self._keeper.run(lambda client: self._prompt(client, blocks, cancel)))
            except Exception as error:
                if cancel.is_set():  # The protocol allows no other reply to a prompt that was cancelled.
                    await self.view.notify(str(error), "error")
                else:
                    outcome.append(error)
            finally:
                self._cancels.remove(cancel)
                self._by_the_person.discard(cancel)

        self._cancels.append(cancel)
        try:
            await self._prompts.spawn(cancel_once(work())).wait()
        finally:
            # If the editor has gone or has taken its request back, nobody watches the turn, so it is stopped.
            cancel.set()
        if not outcome:
            return "cancelled"
        if isinstance(outcome[0], Exception):
            raise outcome[0]
        return outcome[0]

    async def cancel(self) -> None:
        """With no prompt of its own, the editor means a turn that another door began."""
        self._by_the_person.update(self._cancels)
        for each in self._cancels:
            each.set()
        if not self._cancels:
            async with self._in_order:
                await self._keeper.run_if_connected(lambda client: client.call("POST", f"{self._path}/stop", {}))

    async def close(self) -> None:
        """Stops the turns that the editor began. Those of other doors go on."""
        for each in self._cancels:
            each.set()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._prompts.wait(), _STOP_SECONDS)
        await self.view.close()
        await self._prompts.close()
        with contextlib.suppress(BridgeError):
            await self._keeper.run_if_connected(self._leave)

    async def _leave(self, client: Client) -> None:
        if self._servers:
            await client.call("PUT", f"{self._path}/mcp-servers", {"servers": []})
        # An editor makes a session each time that its panel opens.
        if self.is_new and not any(each["type"] == "message" for each in await client.history(self.view.session)):
            await client.call("PATCH", self._path, {"archived": True})

    async def _prompt(self, client: Client, blocks: list[Block], cancel: asyncio.Event) -> StopReason:
        key, ended = secrets.token_hex(8), list[Json]()
        self.view.translator.typed_here.add(key)
        # A private hub ends with the editor, so a turn cannot wait in it for a limit to reset.
        options = {"key": key, "fail_at_limit": client.private}
        with self.view.listening() as events:
            async with self._in_order:
                await self._before_message(client)
                body = message_of(blocks, await self._withheld(client, embedded_files(blocks))) | options
                if cancel.is_set():
                    return "cancelled"
                accepted = await client.call("POST", f"{self._path}/messages", body)
            if note := accepted["note"]:
                await self.view.send(said_by_bridge(fenced(note) if "\n" in note else literal(note)))
            if accepted["message"] is None:
                await self.view.catch_up(client)
                return "cancelled" if cancel.is_set() else "end_turn"
            self.is_new = False
            self.view.asker.ask_again()
            follower = TaskFollower(self.view.state, set(), accepted["message"])
            await first_of(_until_over(follower, events, ended), cancel.wait())
        if not ended:
            await self._stop(client, accepted["message"], whatever_runs=cancel in self._by_the_person)
            await self.view.catch_up(client)
        if cancel.is_set() or ended[0]["status"] == "stopped":
            return "cancelled"
        if ended[0]["status"] == "failed":
            raise BridgeError(ended[0]["error"])
        return "end_turn"

    async def _withheld(self, client: Client, files: list[tuple[str, str]]) -> set[str]:
        """An editor reads a file by itself, which must not get a secret, a denied file or a key past the gate."""
        paths = {path for path, _ in files}
        key_files = (await client.call("GET", f"{self._path}/keys"))["files"] if paths else ()
        keyed = {os.path.realpath(os.path.join(self.view.state["cwd"], each["path"])) for each in key_files}
        withheld = {path for path in paths if os.path.realpath(path) in keyed}
        # The hub knows only the values that are saved.
        withheld |= {path for path, text in files if is_key_file(path, text.encode(errors="replace")[:MAX_KEY_BYTES])}
        for path in paths - withheld:
            read = {"session": self.view.session, "shell": shlex.join(["cat", path])}
            if (await client.call("POST", "check", read))["decision"] != "allow":
                withheld.add(path)
        for path in sorted(withheld):
            await self.view.notify(f"The editor's text of {path} is left out. What is saved is read through the gate.")
        return withheld

    async def _stop(self, client: Client, message: str, whatever_runs: bool) -> None:
        async with self._in_order:
            with contextlib.suppress(NotFound, Conflict):  # It is not in the queue, so its turn has begun.
                await client.call("DELETE", f"{self._path}/messages/{message}")
                if not whatever_runs:
                    return
            await client.call("POST", f"{self._path}/stop", {})

    async def _before_message(self, client: Client) -> None:
        """Says, once each, what a person should know before trusting the session."""
        hub, state, caveats = await client.call("GET", "hub"), self.view.state, []
        if self._servers:  # The hub keeps them only in memory, and may have restarted.
            caveats += (await client.call("PUT", f"{self._path}/mcp-servers", {"servers": self._servers}))["refusals"]
        if hub["demo"]:
            caveats.append("Demo: the model is scripted. The host and the gate are real.")
        if state["capped"]:
            caveats.append(_why_capped(state))
        if not hub["sandbox"]["available"] and state["mode"] != "full":
            caveats.append(f"Running {hub['sandbox']['summary']}. `bridge doctor` has the remedy.")
        if state["pause"]:
            caveats.append(f"Paused. {state['pause']['text']}")
        for text in (each for each in caveats if each not in self._caveats):
            self._caveats.add(text)
            await self.view.notify(text, "warning")


def _why_capped(state: Json) -> str:
    return f"The mode is {state['mode']}, not {state['requested_mode']}. {state['capped']}"


async def _until_over(follower: TaskFollower, events: asyncio.Queue[Json | Exception], ended: list[Json]) -> None:
    while not follower.is_over:
        if isinstance(event := await events.get(), Exception):
            raise event
        follower.note(event)
    ended.append(follower.ended or {})
