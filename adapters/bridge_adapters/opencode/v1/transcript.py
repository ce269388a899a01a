"""Following the messages of one session and its subagents, and reporting them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from bridge.model.events import Compacted, HostEvent, Message, Notice, Reasoning, ReasoningDelta, TextDelta, ToolStarted
from bridge_adapters.common.schema import SchemaError, as_object, as_text
from bridge_adapters.opencode import output
from bridge_adapters.opencode.model_ids import model_id
from bridge_adapters.opencode.models import Model
from bridge_adapters.opencode.v1.gate import OpenCodeGate


@dataclass
class _Answer:
    """An assistant message whose parts may still come."""

    session: str
    model: str
    summary: bool
    completed: bool = False
    streaming: dict[str, str] = field(default_factory=dict)
    """The type of each part that is open."""
    reported: set[str] = field(default_factory=set)


class PartTranslator:
    """`adopt` is told of each subagent's session, and of the call that started it. `saved` is told of files."""

    def __init__(
        self,
        emit: Callable[[HostEvent], None],
        gate: OpenCodeGate,
        models: Mapping[str, Model],
        adopt: Callable[[str, str], None],
        saved: Callable[[str], None],
    ) -> None:
        self._emit = emit
        self._gate = gate
        self._models = models
        self._adopt = adopt
        self._saved = saved
        self._answers: dict[str, _Answer] = {}
        self._warned_of_usage = False

    def read(self, kind: str, event: dict[str, Any], agent: str | None) -> None:
        match kind:
            case "message.part.delta":
                self._delta(event, agent)
            case "message.part.updated":
                self._part(as_object(event.get("part")), agent)
            case "message.updated":
                self._message(as_object(event.get("info")))
            case "todo.updated":
                self._emit(output.todos(event.get("todos"), agent))
            case "session.compacted" if agent is None:
                self._emit(Compacted())

    def _message(self, info: dict[str, Any]) -> None:
        """An event shows a message as it is when the event is sent.

        So on a stream that lags, a message reads as completed before its parts come. It is kept until the next one.
        """
        if info.get("role") != "assistant":
            return
        message, session = as_text(info.get("id")), as_text(info.get("sessionID"))
        if message not in self._answers:
            self._answers = {
                key: old for key, old in self._answers.items() if old.session != session or not old.completed
            }
            self._answers[message] = _Answer(session, model_id(info), summary=info.get("summary") is True)
        self._answers[message].completed = bool(as_object(info.get("time")).get("completed"))

    def _delta(self, event: dict[str, Any], agent: str | None) -> None:
        answer, part = self._answers.get(as_text(event.get("messageID"))), as_text(event.get("partID"))
        if (
            answer
            and part in answer.streaming
            and event.get("field") == "text"
            and (piece := as_text(event.get("delta")))
        ):
            kind = TextDelta if answer.streaming[part] == "text" else ReasoningDelta
            self._emit(kind(message=part, text=piece, agent=agent))

    def _part(self, part: dict[str, Any], agent: str | None) -> None:
        # This leaves out the user's own parts, and old ones that OpenCode rewrites when it prunes.
        answer, part_id = self._answers.get(as_text(part.get("messageID"))), as_text(part.get("id"))
        if answer is None or not part_id or part_id in answer.reported:
            return
        match part.get("type"):
            case "text" | "reasoning" if not answer.summary:
                self._words(answer, part, agent)
            case "tool":
                self._tool(answer, part, agent)
            case "step-finish":
                answer.reported.add(part_id)
                self._usage(answer, part, main=agent is None and not answer.summary)

    def _usage(self, answer: _Answer, part: dict[str, Any], main: bool) -> None:
        try:
            self._emit(output.usage(part, answer.model, self._models.get(answer.model), main))
        except SchemaError as error:
            if not self._warned_of_usage:
                self._warned_of_usage = True
                words = f"{error}, so this session's tokens and cost are too low."
                self._emit(Notice(level="warning", text=words, problem=error.problem))

    def _words(self, answer: _Answer, part: dict[str, Any], agent: str | None) -> None:
        if not as_object(part.get("time")).get("end"):
            answer.streaming[part["id"]] = part["type"]
            return
        answer.reported.add(part["id"])
        answer.streaming.pop(part["id"], None)
        # OpenCode also closes a part that a stop cut short. The hub reports that one as partial.
        if (words := as_text(part.get("text"))) and not self._gate.stopped:
            if part["type"] == "text":
                self._emit(Message(id=part["id"], role="assistant", text=words, agent=agent))
            else:
                self._emit(Reasoning(id=part["id"], text=words, agent=agent))

    def _tool(self, answer: _Answer, part: dict[str, Any], agent: str | None) -> None:
        session, call_id, state = (
            as_text(part.get("sessionID")),
            as_text(part.get("callID")),
            as_object(part.get("state")),
        )
        call, tool = self._gate.call_seen(session, call_id, part["id"], agent), as_text(part.get("tool"))
        if state.get("status") == "running":
            call.recorded.set()
        if tool == "task" and (subagent := as_text(as_object(state.get("metadata")).get("sessionId"))):
            self._adopt(subagent, call.id)
        if whole_output := as_text(as_object(state.get("metadata")).get("outputPath")):
            self._saved(whole_output)
        if state.get("status") in ("completed", "error"):
            answer.reported.add(call.id)
            refused = self._gate.report_late_refusal(call, as_text(state.get("error")))
            self._gate.call_ended(session, call_id)
            if not call.gated:
                self._emit(ToolStarted(call=call.id, tool=tool, input=as_object(state.get("input")), agent=agent))
            if not refused:
                self._emit(output.tool_finished(part, agent))
