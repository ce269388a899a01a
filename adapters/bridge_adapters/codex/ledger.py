"""The tool calls of one session, from the hook to their result."""

from dataclasses import dataclass

from bridge.model import jsontext
from bridge.model.adapter import Link
from bridge.model.calls import Call, Conversation, Grant
from bridge.model.events import ToolFinished, ToolStarted
from bridge_adapters.codex import output
from bridge_adapters.codex.commands import HeldCommand
from bridge_adapters.codex.images import image_in
from bridge_adapters.common.schema import Json, as_object, as_text

_HOOKED_ITEMS = ("commandExecution", "fileChange", "mcpToolCall", "dynamicToolCall", "collabAgentToolCall", "imageView")
_HOSTED_ITEMS = {"webSearch": "web_search", "imageGeneration": "image_generation"}
_CODE_MODE_TOOLS = ("exec", "wait")
_CODE_MODE_PREFIX = "exec-"
_NO_SEARCH_RESULTS = "The search service gave no list of results, as when it refuses a search. Codex does not say why."
_NEVER_STARTED = "Codex did not carry this out: a rule of the user's forbids it, or its input does not apply."


@dataclass(slots=True)
class LedgerEntry:
    call: Call
    thread: str
    held: HeldCommand | None = None
    allowed: bool | None = None
    """None until the gate has decided."""
    passed: bool = False
    """The hook has let it go on."""
    asked: bool = False
    """Codex has asked for its approval. Each call gets one."""
    announced: bool = False
    item: Json | None = None

    @property
    def scripted(self) -> bool:
        return self.call.id.startswith(_CODE_MODE_PREFIX)


class Ledger:
    def __init__(self, link: Link) -> None:
        self.open: dict[str, LedgerEntry] = {}
        self._link = link
        self._closed: set[str] = set()
        self._requested: dict[str, Json] = {}

    def add(self, entry: LedgerEntry) -> LedgerEntry:
        self.open[entry.call.id] = entry
        return entry

    def drop(self, entry: LedgerEntry) -> None:
        """For a call whose end the hub knows."""
        self.open.pop(entry.call.id, None)
        self._closed.add(entry.call.id)
        if entry.held:
            entry.held.discard()

    def finish(self, entry: LedgerEntry, ok: bool, result: str) -> None:
        call = entry.call
        if call.id not in self.open:
            return
        self.drop(entry)
        if not entry.announced:
            self._announce(call.id, call.tool, dict(call.input), call.agent)
        if entry.allowed is not False:
            self._link.emit(ToolFinished(call=call.id, tool=call.tool, ok=ok, output=result, agent=call.agent))

    def saw_item(self, item: Json, completed: bool, agent: str | None) -> str | None:
        """Returns what went wrong, if the item shows that a call got around the gate."""
        call, kind = as_text(item.get("id")), as_text(item.get("type"))
        if (entry := self.open.get(call)) is None:
            if call in self._closed:
                return None
            # The model's provider runs these where no hook reaches, unless the model called Codex's own tool for it.
            hosted = kind in _HOSTED_ITEMS and not call.startswith(_CODE_MODE_PREFIX) and call not in self._requested
            if hosted and completed:
                tool, (ok, result) = _HOSTED_ITEMS[kind], output.tool_result(item)
                self._announce(call, tool, {key: item[key] for key in ("query", "action") if item.get(key)}, agent)
                self._link.emit(ToolFinished(call=call, tool=tool, ok=ok, output=result, agent=agent))
            skipped = kind in (*_HOOKED_ITEMS, *_HOSTED_ITEMS) and not hosted
            return f"Codex began a tool call ({kind}) without asking the gate." if skipped else None
        entry.item = item
        if entry.held and entry.held.script.name not in as_text(item.get("command")):
            return "Something replaced a command after the gate's hook had seen it."
        if entry.held and not entry.asked and item.get("exitCode") is not None:
            return "Codex skipped a command's approval, so the gate could not start it."
        if completed and kind == "webSearch" and item.get("results") is None:
            # Codex's own search has no status. Only one that the service has answered has a list of results.
            self.finish(entry, False, _NO_SEARCH_RESULTS)
        elif completed:
            self.finish(entry, *output.tool_result(item))
        return None

    def saw_completed(self, item: Json, agent: str | None) -> None:
        """An image takes minutes, so it can come after its turn has ended and its call has been closed."""
        if image := image_in(item):
            self._link.made_image(as_text(item.get("id")), image, as_text(item.get("revisedPrompt")), agent)

    def saw_raw_item(self, item: Json, agent: str | None) -> None:
        """What the model sent and read. It is the only word on calls that have no item, or no hook."""
        call, kind = as_text(item.get("call_id")), as_text(item.get("type"))
        if kind in ("function_call", "custom_tool_call") and item.get("name") not in _CODE_MODE_TOOLS:
            self._requested[call] = item
        elif kind in ("function_call_output", "custom_tool_call_output"):
            request, result = self._requested.pop(call, None), output.content_text(item.get("output"))
            if entry := self.open.get(call):
                if entry.item is None:
                    self.finish(entry, _needs_no_item(entry), entry.held.unwrapped(result) if entry.held else result)
            elif request and call not in self._closed:
                tool = as_text(request.get("name"))
                self._announce(call, tool, _arguments(request), agent)
                ok = result.startswith("Chunk ID")  # Codex refuses all but a look at a running command.
                self._link.emit(ToolFinished(call=call, tool=tool, ok=ok, output=result, agent=agent))

    def step_ended(self, thread: str) -> None:
        """Codex has the results of a model request's calls, so one with no item by now will get none."""
        for entry in list(self.open.values()):
            still_to_come = entry.scripted and not _only_talks(entry.call)
            if entry.thread == thread and entry.passed and entry.item is None and not still_to_come:
                self._finish_unseen(entry)

    def turn_ended(self, thread: str, stopped: bool) -> None:
        for entry in list(self.open.values()):
            in_background = entry.held and entry.allowed and not stopped
            if entry.thread != thread or in_background:
                continue
            if entry.passed and entry.item is None and not stopped:
                self._finish_unseen(entry)
            else:
                self.finish(entry, False, "Stopped.")

    def close(self) -> None:
        for entry in list(self.open.values()):
            self.drop(entry)

    def _finish_unseen(self, entry: LedgerEntry) -> None:
        ok = _needs_no_item(entry)
        self.finish(entry, ok, "" if ok else _NEVER_STARTED)

    def _announce(self, call: str, tool: str, arguments: Json, agent: str | None) -> None:
        title = as_text(arguments.get("command")) or as_text(arguments.get("query"))
        self._link.emit(ToolStarted(call=call, tool=tool, title=title.partition("\n")[0], input=arguments, agent=agent))


def _needs_no_item(entry: LedgerEntry) -> bool:
    return entry.passed and (_only_talks(entry.call) or isinstance(entry.call.action, Grant))


def _only_talks(call: Call) -> bool:
    return isinstance(call.action, Conversation)


def _arguments(request: Json) -> Json:
    try:
        return as_object(jsontext.loads(as_text(request.get("arguments"))))
    except ValueError:
        return {"input": request.get("input") or request.get("arguments")}
