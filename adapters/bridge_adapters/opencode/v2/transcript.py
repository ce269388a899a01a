"""Following the steps of one agent, the main one or a subagent, and reporting them."""

from collections.abc import Callable, Mapping

from bridge.model.adapter import Link
from bridge.model.events import Compacted, Message, Notice, Reasoning, ReasoningDelta, TextDelta, ToolStarted
from bridge_adapters.common.schema import Json, SchemaError, as_object, as_text
from bridge_adapters.opencode.model_ids import model_id
from bridge_adapters.opencode.models import Model
from bridge_adapters.opencode.output import todos, usage
from bridge_adapters.opencode.search import missing_ripgrep
from bridge_adapters.opencode.v2.gate import OpenCode2Gate
from bridge_adapters.opencode.v2.output import tool_finished
from bridge_adapters.opencode.v2.saved import saved_by
from bridge_adapters.opencode.v2.schemas import call_key


class StepTranslator:
    def __init__(
        self,
        link: Link,
        gate: OpenCode2Gate,
        models: Mapping[str, Model],
        env: Mapping[str, str],
        tell_once: Callable[[object, Notice], None],
        session: str,
        agent: str | None,
    ) -> None:
        self.agent = agent
        """For a subagent, the call that last gave it work."""
        self._link = link
        self._gate = gate
        self._models = models
        self._env = env
        self._tell_once = tell_once
        self._session = session
        self._model = ""
        self._calls: dict[str, tuple[str, Json]] = {}
        """The tool and the input of each call that is open."""
        self._held: Message | None = None
        """Text that has ended. It is not known to be whole until its step goes on, since a stream can break off."""
        self._broke_off = False

    def read(self, kind: str, event: Json) -> None:
        match kind.removeprefix("session."):
            case "text.delta" if piece := as_text(event.get("delta")):
                self._link.emit(TextDelta(message=self._text_id(event), text=piece, agent=self.agent))
            case "text.ended":
                self._text_ended(event)
            case "reasoning.delta" if piece := as_text(event.get("delta")):
                self._link.emit(ReasoningDelta(message=_part_id(event, "r"), text=piece, agent=self.agent))
            case "reasoning.ended" if (words := as_text(event.get("text"))) and not self._gate.stopped:
                self._link.emit(Reasoning(id=_part_id(event, "r"), text=words, agent=self.agent))
            case "tool.input.started":
                self._report_text()
                self._calls[_call_id(event)] = as_text(event.get("name")), {}
            case "tool.called":
                self._report_text()
                call = _call_id(event)
                self._calls[call] = self._calls.get(call, ("", {}))[0], as_object(event.get("input"))
                self._gate.call_seen(self._session, call, call, self.agent)
            # A resumed conversation also ends the calls that a crash left open, which the hub has done already.
            case "tool.success" | "tool.failed" as ending if _call_id(event) in self._calls:
                self._call_ended(event, succeeded=ending == "tool.success")
            case "step.started":
                self._model = model_id(event.get("model"))
            case "step.ended":
                self._report_text()
                self._count(event, main=self.agent is None)
            case "step.failed" | "compaction.ended" | "compaction.failed" as ending:
                self._broke_off |= ending == "step.failed"
                if "tokens" in event:
                    self._count({"cost": 0, **event}, main=False)
                if ending == "compaction.ended" and self.agent is None:
                    self._link.emit(Compacted(automatic=event.get("reason") != "manual"))
            case "execution.started":
                self._held, self._broke_off = None, False  # The hub has kept it as a partial message.

    def _text_id(self, event: Json) -> str:
        """After a break, OpenCode keeps the fragment and has the model go on from it. The two are one message."""
        if self._held and self._broke_off:
            return self._held.id
        self._report_text()
        return _part_id(event, "t")

    def _text_ended(self, event: Json) -> None:
        message = self._text_id(event)
        words = (self._held.text if self._held else "") + as_text(event.get("text"))
        self._held, self._broke_off = Message(id=message, role="assistant", text=words, agent=self.agent), False
        if self._calls:
            self._report_text()

    def _report_text(self) -> None:
        # OpenCode also ends a text that a stop cut short. The hub reports that one as partial.
        if self._held and self._held.text and not self._gate.stopped:
            self._link.emit(self._held)
        self._held, self._broke_off = None, False

    def _call_ended(self, event: Json, succeeded: bool) -> None:
        key = _call_id(event)
        call = self._gate.call_seen(self._session, key, key, self.agent)
        tool, given = self._calls.pop(key)
        tool = call.allowed.tool if call.allowed else tool  # OpenCode repairs a name such as `bash`.
        details = as_object(event.get("metadata"))
        for whole_output in saved_by(event):
            self._link.saved(whole_output)
        refused = self._gate.report_late_refusal(call, as_text(as_object(event.get("error")).get("message")))
        self._gate.call_ended(self._session, key)
        if not call.gated:
            self._link.emit(ToolStarted(call=key, tool=tool, input=given, agent=self.agent))
        if succeeded and tool == "todowrite" and "todos" in details:
            self._link.emit(todos(details["todos"], self.agent))
        if not refused:
            self._link.emit(finished := tool_finished(event, key, tool, succeeded, self.agent))
            if notice := missing_ripgrep(finished, self._env):
                self._tell_once("ripgrep", notice)

    def _count(self, event: Json, main: bool) -> None:
        try:
            self._link.emit(usage(event, self._model, self._models.get(self._model), main))
        except SchemaError as error:
            words = f"{error}, so this session's tokens and cost are too low."
            self._tell_once("usage", Notice(level="warning", text=words, problem=error.problem))


def _part_id(event: Json, kind: str) -> str:
    return f"{as_text(event.get('assistantMessageID'))}_{kind}{event.get('ordinal')}"


def _call_id(event: Json) -> str:
    return call_key(as_text(event.get("assistantMessageID")), as_text(event.get("id")))
