"""Expanding a message when the agent is about to get it, so that it brings in the files as they are by then."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from bridge.hub.gate.own_calls import CallRefused, OwnCalls
from bridge.hub.journal import attachments
from bridge.hub.journal.journal import Journal
from bridge.hub.library.catalogue import library_of
from bridge.hub.mcp_servers.client import ServerFailed
from bridge.hub.prompts.syntax import command_in, is_path
from bridge.hub.session.expansion import Expansion
from bridge.hub.session.server_prompts import find_prompt
from bridge.hub.session.wishes import Wishes
from bridge.model import events
from bridge.model.errors import InvalidInput
from bridge.model.library import Entry
from bridge.model.slash import BUILTIN_NAMES
from bridge.model.tasks import Job, TaskScope, cancel_once

T = TypeVar("T")


class MessageExpander:
    def __init__(self, journal: Journal, calls: OwnCalls, tasks: TaskScope, wishes: Wishes) -> None:
        self._wishes = wishes
        self._journal = journal
        self._calls = calls
        self._tasks = tasks
        self._jobs: dict[Job, str | None] = {}
        self._ready: dict[str, events.Message] = {}
        """A message that came too late to steer is kept here, so that its commands do not run twice."""

    @staticmethod
    def has_work(message: events.Message) -> bool:
        if message.compact is not None:
            return False
        return bool(message.files) or (message.expand and ("@" in message.text or command_in(message.text) is not None))

    async def expanded(self, message: events.Message, begins_turn: bool = False) -> events.Message | None:
        """The message with its `prompt`, or None if that was cancelled."""
        if not self.has_work(message):
            return message
        queued = {each.id for each in self._journal.state.queue}
        ready = self._ready.pop(message.id, None) or await self._unless_cancelled(
            self._expand(message, begins_turn), message.id
        )
        self._ready = {id: each for id, each in self._ready.items() if id in queued}
        if ready and message.id in queued:
            self._ready[message.id] = ready
        return ready

    async def skill(self, entry: Entry, arguments: str, agent: str | None = None) -> str:
        """For a skill that the model loads. A path in its arguments brings nothing in."""

        async def load() -> str:
            expansion = Expansion(self._calls, self._journal.state, agent, image_room=0)
            return "\n\n".join([await expansion.entry(entry, arguments), *expansion.blocks])

        return await self._unless_cancelled(load(), None) or "Loading the skill was stopped."

    def cancel(self, message: str | None = None) -> None:
        """Ends the expansion of one message, or all. A later turn would lift the stop that refuses their calls."""
        for job, owner in self._jobs.items():
            if message in (None, owner):
                job.cancel()

    async def settled(self) -> None:
        for job in list(self._jobs):
            await job.wait()

    async def _unless_cancelled(self, work: Coroutine[Any, Any, T], message: str | None) -> T | None:
        results: list[T] = []

        async def keep() -> None:
            results.append(await work)

        job = self._tasks.spawn(cancel_once(keep()))
        self._jobs[job] = message
        try:
            await job.join()
        finally:
            job.cancel()
            del self._jobs[job]
        return results[0] if results else None

    async def _expand(self, message: events.Message, begins_turn: bool) -> events.Message:
        room = attachments.MAX_IMAGES - len(message.images)
        expansion = Expansion(self._calls, self._journal.state, image_room=room)
        name, text = None, message.prompt or message.text
        if message.expand and message.prompt is None and (command := command_in(message.text)):
            name, text = await self._command(*command, expansion, begins_turn) or (name, text)
        if message.expand:
            await expansion.mentions(message.text)
        await expansion.files(message.files)
        if not (name or expansion.blocks or expansion.notes):
            return message
        text, images = "\n\n".join(filter(None, (text, *expansion.blocks))) or message.text, tuple(expansion.images)
        notes = tuple(expansion.notes)
        self._journal.record(
            events.MessageExpanded(message=message.id, text=text, command=name, images=images, notes=notes)
        )
        return message.model_copy(update={"prompt": text, "command": name, "images": (*message.images, *images)})

    async def _command(
        self, name: str, arguments: str, expansion: Expansion, begins_turn: bool
    ) -> tuple[str, str] | None:
        """Its full name and its text. None if the message goes as it was typed."""
        context, state = self._calls.context, self._journal.state
        library = await asyncio.to_thread(library_of, context, state, tuple(BUILTIN_NAMES))
        if (entry := library.find(name)) and entry.for_user:
            expansion.notes += await self._wishes.grant(entry, begins_turn)
            return entry.name, await expansion.entry(entry, arguments) + _handing_on(entry)
        try:
            if found := await find_prompt(context, state, name):
                return found[0].command(found[1]), await expansion.prompt(*found, arguments)
        except (CallRefused, ServerFailed, InvalidInput) as why:
            expansion.notes.append(f"The server did not fill in /{name}, so the message went as it was typed. {why}")
            return None
        if not is_path(name, state.cwd):
            expansion.notes.append(f"There is no command /{name}, so the message went as it was typed.")
        return None


def _handing_on(entry: Entry) -> str:
    if not entry.in_subagent:
        return ""
    which = f"the subagent {entry.agent} if you have it, or else another" if entry.agent else "a subagent"
    return f"\n\nHand this task, with all that it says, to {which}, and report the result."
