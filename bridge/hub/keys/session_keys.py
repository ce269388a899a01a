"""One session's keys: what the gate, the adapters and the journal ask about them."""

import asyncio
import os
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import unquote, unquote_plus

from bridge.hub.journal.journal import Journal
from bridge.hub.journal.kept_output import KeptOutput
from bridge.hub.journal.live_output import LiveOutput
from bridge.hub.keys import edits
from bridge.hub.keys.known import KnownKeys
from bridge.hub.keys.mask import Mask
from bridge.hub.keys.output import OutputPipes
from bridge.hub.keys.pieces import PieceMask
from bridge.hub.keys.records import LogMask, masked_json
from bridge.hub.keys.spellings import as_bytes
from bridge.model.adapter import Launch
from bridge.model.calls import Call, Edit, Fetch, HubTool, Mcp, Read, Remote
from bridge.model.decisions import Decision, Effect
from bridge.model.places import Places
from bridge.model.tasks import Job, TaskScope
from bridge.policy.facts import Facts
from bridge.policy.keys import is_git_settings
from bridge.policy.touches import command_in
from bridge.policy.web.visits import visit_of

_SHOWS_HISTORY = re.compile(
    r"(?s)(?<![a-z])git(?![a-z]).*(?:show|log|diff|grep|cat-file|blame|annotate|stash|patch|archive|whatchanged)"
)
_MAX_UNSTARTED = 24
_LEAVES = "Refused: it holds the value of one of the project's keys, which must not leave this machine. Leave that out."


class SessionKeys:
    def __init__(
        self,
        journal: Journal,
        env: Mapping[str, str],
        places: Callable[[], Places],
        more_roots: Callable[[Places], Iterable[str]],
        folder: Path,
    ) -> None:
        """`more_roots` says where else the project's files can be, such as a plan's overlay."""
        self.known = KnownKeys(env)
        self._more_roots = more_roots
        self._journal = journal
        self._places = places
        self._folder = folder
        self._tasks = TaskScope()
        self._unstarted: list[tuple[OutputPipes, Job]] = []
        journal.mask = LogMask(self.known)

    async def refresh(self, **more: Any) -> None:
        """Takes the further arguments of `KnownKeys.update`."""
        state, places = self._journal.state, self._places()
        roots = (state.project, *self._more_roots(places))
        await asyncio.to_thread(self.known.update, places, state.released, roots, **more)

    async def are_current(self, places: Places) -> bool:
        """Whether `refresh` would learn nothing in the project's folders as `places` has them."""
        state = self._journal.state
        roots = (state.project, *self._more_roots(places))
        return await asyncio.to_thread(self.known.is_current, places, state.released, roots)

    async def ready(self) -> None:
        """Makes the first search, so that even a session's first message is masked."""
        if not self.known.searched:
            await self.refresh()

    def holds_key(self, text: str) -> bool:
        """Whether a request has a value in it, in any usual encoding or case. A release does not change that."""
        return self.known.masks.for_requests.finds(text.lower())

    async def result(self, value: Any) -> Any:
        """A tool's result, as the model may see it. It is the same object if there is nothing to hide."""
        mask = await self._mask_for(b"\n".join(as_bytes(text) for text in edits.strings_in(value) if "PRIVATE" in text))
        return await asyncio.to_thread(masked_json, value, mask) if mask else value

    async def _mask_for(self, output: bytes) -> Mask:
        await self.refresh(output=output)
        return self.known.masks.for_model

    async def _mask_for_read(self, output: bytes) -> Mask:
        """Spares a project with no keys a search for each piece of output."""
        if self.known.masks.for_model or b"PRIVATE KEY" in output:
            return await self._mask_for(output)
        return self.known.masks.for_model

    async def _closer_mask_for(self, output: bytes) -> Mask | PieceMask:
        mask = await self._mask_for(output)
        return await asyncio.to_thread(self.known.masks.for_key_files) if mask else mask

    def _names_key_file(self, call: Call, decision: Decision) -> bool:
        """By name too, for `git show HEAD:.env` and for code on the line."""
        command, files = command_in(call.action), self.known.paths()
        words = set(re.findall(r"[\w.-]+", command.command if command else ""))
        return not files.isdisjoint(decision.paths) or any(
            os.path.basename(path) in words for path in files if not is_git_settings(path)
        )

    async def admit(self, call: Call) -> tuple[Call, Mapping[str, Any] | None]:
        """Learns what the call could show, before anything about it is logged.

        Returns the call, with a refusal if it needs one, and the input to run it with if that has to differ.
        """
        action, workspace = call.action, self._places().workspace
        command = command_in(action)
        leaves = isinstance(action, Fetch | Remote) or action == HubTool("peer_ask")
        if isinstance(action, Edit):
            drafts = [(os.path.join(workspace, each.path), edits.new_text(each)) for each in action.changes]
            await self.refresh(named=[path for path, _ in drafts], drafts=drafts)
            if edits.first_marker(call.input):
                return await self._restore(call, action)
        elif command or leaves or isinstance(action, Read | Mcp):
            said = command.command if command else call.tool if isinstance(action, Mcp) else ""
            await self.refresh(history=_SHOWS_HISTORY.search(said) is not None)
        if leaves and any(map(self.holds_key, edits.strings_in(call.input))):
            return replace(call, refusal=_LEAVES), None
        return call, None

    async def _restore(self, call: Call, edit: Edit) -> tuple[Call, Mapping[str, Any] | None]:
        try:
            values = await asyncio.to_thread(edits.values_for, edit, self._places().workspace, self.known.markers)
        except edits.MarkerInCall as error:
            return replace(call, refusal=str(error)), None
        if not values:
            return call, None
        return replace(call, action=edits.with_values(edit, values)), edits.restored(call.input, values)

    def objection(self, call: Call, decision: Decision) -> str | None:
        """A command or an MCP tool can write anywhere, so no marker in one can be put right."""
        if decision.effect is Effect.READ or not (command_in(call.action) or isinstance(call.action, Mcp)):
            return None
        return (marker := edits.first_marker(call.input)) and str(edits.MarkerInCall(marker))

    def on_the_web(self, call: Call, facts: Facts) -> str | None:
        """Refuses an address or a search with a value in it, whichever tool has it. Slashes do not hide one."""
        if (visit := visit_of(call.action, facts)) is None:
            return None
        texts = [*visit.urls, *(edits.strings_in(call.input) if visit.searches else ())]
        spelled = (each for text in texts for each in (text, unquote_plus(text), unquote(text).replace("/", "")))
        return _LEAVES if any(map(self.holds_key, spelled)) else None

    async def look_at(self, paths: Iterable[str]) -> bool:
        """For the files that a call names, since a private key can have any name. Whether there were any."""
        if named := [path for path in paths if os.path.isfile(path)]:
            await asyncio.to_thread(self.known.look_at, named, self._places(), self._journal.state.released)
        return bool(named)

    def filtered(self, launch: Launch, call: Call, decision: Decision, live: LiveOutput, kept: KeptOutput) -> Launch:
        """Leads the command's output through the hub, which masks it for the host, `live` and `kept`."""
        pipes = OutputPipes(self._folder)
        self._unstarted = [(each, job) for each, job in self._unstarted if not each.started]
        if len(self._unstarted) >= _MAX_UNSTARTED:  # The host has dropped that command, and its pipes would stay open.
            self._unstarted.pop(0)[1].cancel()
        mask_for = self._closer_mask_for if self._names_key_file(call, decision) else self._mask_for
        # Any command but a read may itself make the project's first key.
        if decision.effect is Effect.READ and not self.known.masks.for_model:
            mask_for = self._mask_for_read
        self._unstarted.append((pipes, self._tasks.spawn(pipes.carry(mask_for, live, kept))))
        return replace(launch, filter=pipes.prefix)

    async def close(self) -> None:
        await self._tasks.close()
