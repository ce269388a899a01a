"""Carries out the built-in commands. All that a person sends passes here, on its way to the `Messenger`."""

import asyncio
import secrets
from collections import defaultdict
from dataclasses import replace

from bridge.hub.lifecycle import forking
from bridge.hub.lifecycle.rewinding.rewinder import Rewinder
from bridge.hub.lifecycle.rewinding.slash import outcome_of, rewind_in
from bridge.hub.lifecycle.sending import Messenger
from bridge.hub.lifecycle.slash import choosing, listing
from bridge.hub.lifecycle.slash.context_use import context_use
from bridge.hub.lifecycle.slash.tasks import as_task
from bridge.hub.prompts.syntax import command_in
from bridge.hub.session.messages import Outgoing
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.session.slash import task_in
from bridge.hub.workers.crew import Crew
from bridge.model.errors import Conflict, InvalidInput
from bridge.model.forks import Fork
from bridge.model.requests import Accepted
from bridge.model.slash import BUILTIN_NAMES, MODE_COMMANDS, REWIND_COMMANDS, TASK_COMMANDS
from bridge.model.validation import check_length

_CHOOSERS = {"model": choosing.choose_model, "effort": choosing.choose_effort, "agent": choosing.choose_agent}


class SlashRunner:
    def __init__(self, registry: SessionRegistry, crew: Crew, messenger: Messenger, rewinder: Rewinder) -> None:
        self._registry = registry
        self._crew = crew
        self._messenger = messenger
        self._rewinder = rewinder
        self._answers: dict[tuple[str, str], Accepted] = {}
        """By session and key. A command stores no message, and `/undo` or `/new` must not run twice."""
        self._in_order = defaultdict[str, asyncio.Lock](asyncio.Lock)

    async def send(self, session: str, message: Outgoing) -> Accepted:
        state = self._registry.session(session)
        check_length("text", message.text)
        typed, arguments = command_in(message.text) or ("", "")
        name = typed.lower()
        if name in REWIND_COMMANDS or (
            message.expands and name in BUILTIN_NAMES.difference(MODE_COMMANDS, TASK_COMMANDS)
        ):
            return await self._registry.run_to_end(self._once(session, message, name, arguments))
        # Looking a command up takes a moment, in which a later message must not pass it.
        async with self._in_order[session]:
            if not (message.key and self._messenger.was_sent(session, message.key)):
                task = task_in(name, arguments) if name in MODE_COMMANDS else None
                message = await as_task(self._registry.context, state, message, task)
        return await self._messenger.send(session, message)

    async def _once(self, session: str, message: Outgoing, name: str, arguments: str) -> Accepted:
        if message.has_attachments and not (name == "new" and arguments):
            raise InvalidInput(f"`text`: /{name} takes no {'images' if message.images else 'files'}.")
        key = session, message.key or secrets.token_hex(8)
        if key in self._answers:
            return self._answers[key]
        self._answers[key] = Accepted(message=None, note=f"/{name} is under way.")
        try:
            answer = await self._run(session, message, name, arguments)
        finally:
            del self._answers[key]
        if message.key:
            self._answers[key] = answer
        return answer

    async def _run(self, session: str, message: Outgoing, name: str, arguments: str) -> Accepted:
        registry = self._registry
        state = registry.session(session)
        if arguments and name in ("context", "fork"):
            raise InvalidInput(f"`text`: /{name} takes nothing after it.")
        match name:
            case "help":
                return _note(await listing.help_text(registry.context, state, arguments.removeprefix("/")))
            case "context":
                return await context_use(registry, state)
            case "compact":
                return await self._compact(session, message, arguments)
            case "undo" | "redo":
                if not message.may_raise_mode:
                    raise InvalidInput(f"`text`: /{name} must be the person's own word, which this message is not.")
                return _note(outcome_of(await self._rewinder.rewind(session, rewind_in(name, arguments))))
            case "fork":
                forked = await forking.fork_session(registry, self._crew, self._messenger, session, Fork())
                return Accepted(message=None, session=forked.id, note=f"Forked into session {forked.id}.")
            case "new":
                first = replace(message, text=arguments, key=None) if arguments else None
                new = await forking.start_afresh(registry, self._crew, self._messenger, session, first)
                stays = "goes on with its work" if registry.session(session).is_busy else "stays as it is"
                return Accepted(message=None, session=new.id, note=f"New session {new.id}. {session} {stays}.")
        async with self._in_order[session]:  # A message that follows must get the new choice.
            return _note(await _CHOOSERS[name](registry, registry.drive(session), arguments))

    async def _compact(self, session: str, message: Outgoing, focus: str) -> Accepted:
        state = self._registry.session(session)
        if state.worker:
            raise Conflict("A worker's turns are runs of its task, so only its host compacts it, when it needs room.")
        if not (state.conversation or state.pending_fork or state.is_busy):
            return _note("There is nothing to compact yet.")
        return await self._messenger.send(session, replace(message, compact=focus, steer=False))


def _note(text: str) -> Accepted:
    return Accepted(message=None, note=text)
