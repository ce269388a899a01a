"""Recording what the agent says and does, so that each call starts and ends once and no streamed text is lost."""

import asyncio
import io
import itertools
import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from bridge.hub.journal.draft_file import DraftFile
from bridge.hub.journal.journal import Journal
from bridge.hub.journal.live_output import LiveOutputs
from bridge.model import events

MAX_OUTPUT = 1 << 20
_MARK = re.compile(r"\n\[\w+ left out (\d{1,15}) (?:characters|bytes) here\]\n")
_REMEMBERED_CALLS = 2000
_SAVE_SECONDS = 0.25


@dataclass(slots=True)
class _Draft:
    first: events.Delta
    text: io.StringIO
    saved: int = 0
    """How much of the text is in the draft file."""
    held: str = ""
    """Its end, while that may be the start of a key's value."""


@dataclass(slots=True)
class _OpenCall:
    tool: str
    agent: str | None
    diff: str | None = None


def shortened(text: str, most: int = MAX_OUTPUT) -> str:
    if len(text) <= most:
        return text
    # A cut through the middle also takes the mark of an earlier one.
    missing = len(text) - most + sum(map(int, _MARK.findall(text, most // 2, len(text) - most // 2)))
    return f"{text[: most // 2]}\n[bridge left out {missing} characters here]\n{text[-(most // 2) :]}"


def cut_message(draft: events.Delta) -> events.Message | events.Reasoning:
    if isinstance(draft, events.ReasoningDelta):
        return events.Reasoning(id=draft.message, text=draft.text, agent=draft.agent)
    return events.Message(id=draft.message, role="assistant", text=draft.text, agent=draft.agent, partial=True)


class Transcript:
    def __init__(self, journal: Journal, file: DraftFile) -> None:
        self._journal = journal
        self._file = file
        self._file_used = False
        self._saving: asyncio.TimerHandle | None = None
        self._drafts: dict[str, _Draft] = {}
        self._open: dict[str, _OpenCall] = {}
        self._finished: dict[str, None] = {}
        self.outputs = LiveOutputs(journal)
        self.on_finish: Callable[[events.ToolFinished], None] = lambda finished: None
        self.before_call: Callable[[], None] = lambda: None
        """Hears of every call, also of one that its host does not put to the gate."""

    def add_delta(self, delta: events.Delta) -> None:
        if not delta.text:
            return
        if (draft := self._drafts.get(delta.message)) is None:
            # A host can have several pieces of reasoning open at once, but only one text.
            if isinstance(delta, events.TextDelta):
                self._retract_abandoned(events.TextDelta, delta.message, delta.agent)
            draft = self._drafts[delta.message] = _Draft(delta, io.StringIO(newline=""))
        text = delta.text
        if mask := self._journal.mask:
            text, draft.held = mask.piece(draft.held + text)
        self._extend(draft, text)
        self._saving = self._saving or asyncio.get_running_loop().call_later(_SAVE_SECONDS, self._save_drafts)

    def _extend(self, draft: _Draft, text: str) -> None:
        if text:
            offset = draft.text.tell()
            draft.text.write(text)
            self._journal.feed.publish_live(self._stamped(draft.first, text, offset))

    def _save_drafts(self) -> None:
        self._saving = None
        for draft in self._drafts.values():
            draft.text.seek(draft.saved)
            if news := draft.text.read():
                self._file_used = True
                if self._file.add(self._stamped(draft.first, news, draft.saved)):
                    draft.saved += len(news)

    def drafts(self) -> Iterator[events.Delta]:
        return (self._stamped(draft.first, draft.text.getvalue(), 0) for draft in self._drafts.values())

    def _stamped(self, delta: events.Delta, text: str, offset: int) -> events.Delta:
        stamps = {"session": self._journal.state.id, "time": time.time(), "offset": offset, "text": text}
        return delta.model_copy(update=stamps)

    def add_whole(self, whole: events.Message | events.Reasoning) -> None:
        if whole.text:
            kind = events.TextDelta if isinstance(whole, events.Message) else events.ReasoningDelta
            self._retract_abandoned(kind, whole.id, whole.agent)
        self._keep(whole)

    def _retract_abandoned(self, kind: type[events.Delta], successor: str, agent: str | None) -> None:
        """An agent goes on from an unfinished message only when its stream broke off and the host asked again."""
        for message in list(itertools.takewhile(successor.__ne__, self._drafts)):
            if isinstance(first := self._drafts[message].first, kind) and first.agent == agent:
                del self._drafts[message]
                self._file.add(self._stamped(first, "", 0))  # or a crash would bring it back
                self._file_used = True
                self._journal.record(events.MessageRetracted(message=message))

    def _keep(self, whole: events.Message | events.Reasoning) -> None:
        if (draft := self._drafts.pop(whole.id, None)) and draft.held:
            self._extend(draft, self._journal.masked(self._stamped(draft.first, draft.held, 0)).text)
        if draft or whole.text:
            self._journal.record(whole)
        if self._file_used and not self._drafts and not self._journal.behind:
            self._file_used = False
            self._file.remove()

    def start_call(self, started: events.ToolStarted, gated: bool = False) -> None:
        """A call at the gate is new even if its id is not: some model providers number their calls anew each time."""
        from bridge.hub.journal.titles import title_of_input

        is_known = started.call in self._open or (started.call in self._finished and not gated)
        if gated or not is_known:
            self.before_call()
        if is_known:
            return
        self._journal.record(started.model_copy(update={"title": started.title or title_of_input(started.input)}))
        self._open[started.call] = _OpenCall(started.tool, started.agent)

    def attach_diff(self, call: str, diff: str) -> None:
        if call in self._open:
            self._open[call].diff = diff

    def finish_call(self, finished: events.ToolFinished, cut_short: bool = False) -> None:
        shown = self.outputs.finish(finished.call).strip()
        self.start_call(events.ToolStarted(call=finished.call, tool=finished.tool, agent=finished.agent))
        if (call := self._open.pop(finished.call, None)) is None:
            return
        self._finished[finished.call] = None
        self.on_finish(finished)
        if len(self._finished) > _REMEMBERED_CALLS:
            del self._finished[next(iter(self._finished))]
        if cut_short and shown not in finished.output:  # A host drops the output, which may show why it was stopped.
            finished = finished.model_copy(update={"output": f"{finished.output}\n{shown}"})
        diff = (finished.diff or call.diff) if finished.ok else None
        # This comes before the cut, which could go through a value.
        finished = self._journal.masked(finished.model_copy(update={"diff": diff}))
        diff = finished.diff
        details = {"tool": call.tool, "agent": call.agent, "output": shortened(finished.output)}
        self._journal.record(finished.model_copy(update=details | {"diff": diff and shortened(diff)}))

    def count_background(self, background: events.Background) -> None:
        if background.agents != self._journal.state.background_agents:
            self._journal.record(background)

    def end_turn(self, cut_short: bool) -> None:
        """After a completed turn, subagents and background commands may still be at work."""
        for draft in list(self.drafts()):
            if draft.agent is None or cut_short:
                whole = draft.text + self._drafts[draft.message].held
                self._keep(cut_message(draft.model_copy(update={"text": whole})))
        if cut_short:
            self.count_background(events.Background(agents=0))
        for call in list(self._open) if cut_short else ():
            self.finish_call(events.ToolFinished(call=call, ok=False, output="Cut short."), cut_short=True)
