"""A session's calls as the protocol's tool calls. Nothing here does I/O."""

from dataclasses import dataclass, field
from typing import Literal

from acp import schema

from bridge.cli.acp.content import ToolContent, diff_content, fenced, markdown, visible
from bridge.cli.client import Json

Kind = Literal["read", "edit", "search", "execute", "think", "fetch", "switch_mode", "other"]
CallUpdate = schema.ToolCallStart | schema.ToolCallProgress

_TOOLS_BY_KIND: dict[Kind, str] = {
    "read": "read view_image",
    "edit": "edit write multiedit notebookedit apply_patch patch",
    "search": "grep glob list",
    "execute": "bash shell exec_command",
    "think": "task agent subagent todowrite update_plan",
    "fetch": "webfetch websearch web_search",
    "switch_mode": "enterplanmode exitplanmode",
}
_KINDS = {tool: kind for kind, tools in _TOOLS_BY_KIND.items() for tool in tools.split()}
"""An editor picks its icon when a call starts, which is before the gate has said what it does."""
KINDS_BY_EFFECT: dict[str, Kind] = {"read": "read", "write": "edit", "execute": "execute", "network": "fetch"}
_LIVE_CHARACTERS, _MAX_CHARACTERS = 4000, 60_000


@dataclass(slots=True)
class _Shown:
    id: str
    kind: Kind
    paths: list[str] = field(default_factory=list)
    output: str = ""
    heard: int = 0
    pictures: list[ToolContent] = field(default_factory=list)


def title_of(tool: str, title: str) -> str:
    """An editor draws a command as one, so it needs no name before it."""
    return visible(title if title and _KINDS.get(tool.lower()) == "execute" else f"{tool} {title}".strip() or "Tool")


class EditorCalls:
    def __init__(self, cwd: str) -> None:
        self.cwd = cwd
        self._open: dict[str, _Shown] = {}
        self._used: set[str] = set()

    def id_of(self, call: str) -> str | None:
        """While it is under way."""
        return self._open[call].id if call in self._open else None

    def update(self, event: Json) -> CallUpdate | None:
        if event["type"] == "tool.started":
            return self._started(event)
        if (shown := self._open.get(event.get("call", ""))) is None:
            return None
        match event:
            case {"type": "decision"}:
                if event["command"] is not None:
                    shown.kind = "execute"
                elif shown.kind == "other":
                    shown.kind = KINDS_BY_EFFECT.get(event["effect"], "other")
                # An editor that follows the agent would open each word of a command.
                shown.paths = event["paths"] if event["command"] is None else []
                return schema.ToolCallProgress(
                    tool_call_id=shown.id,
                    kind=shown.kind,
                    status="in_progress" if event["decision"] == "allow" else "pending",
                    locations=[schema.ToolCallLocation(path=path) for path in shown.paths],
                )
            case {"type": "card.closed", "outcome": "allow"}:
                return schema.ToolCallProgress(tool_call_id=shown.id, status="in_progress")
            case {"type": "tool.output", "offset": offset, "text": text} if offset + len(text) > shown.heard:
                news = f"\n…\n{text}" if offset > shown.heard else text[shown.heard - offset :]
                shown.output, shown.heard = (shown.output + news)[-_LIVE_CHARACTERS:], offset + len(text)
                return schema.ToolCallProgress(tool_call_id=shown.id, content=[markdown(fenced(shown.output))])
            case {"type": "picture", "image": {"data": data, "media_type": media_type}}:
                image = schema.ImageContentBlock(data=data, mime_type=media_type)
                shown.pictures.append(schema.ContentToolCallContent(content=image))
            case {"type": "tool.finished"}:
                return self._finished(self._open.pop(event["call"]), event)
        return None

    def _started(self, event: Json) -> CallUpdate:
        # Some model providers number their calls anew each time, and an editor would overwrite the earlier one.
        id = f"{event['call']}-{event['seq']}" if event["call"] in self._used else event["call"]
        self._used.add(id)
        shown = self._open[event["call"]] = _Shown(id, _KINDS.get(event["tool"].lower(), "other"))
        title = title_of(event["tool"], event["title"])
        return schema.ToolCallStart(
            tool_call_id=id, title=title, kind=shown.kind, status="pending", raw_input=event["input"]
        )

    def _finished(self, shown: _Shown, event: Json) -> CallUpdate:
        status: Literal["completed", "failed"] = "completed" if event["ok"] else "failed"
        if event["diff"]:
            content, locations = diff_content(event["diff"], self.cwd, shown.paths)
            return schema.ToolCallProgress(tool_call_id=shown.id, status=status, content=content, locations=locations)
        if len(output := event["output"]) > _MAX_CHARACTERS:
            half, missing = _MAX_CHARACTERS // 2, len(output) - _MAX_CHARACTERS
            output = f"{output[:half]}\n[bridge left out {missing} characters here]\n{output[-half:]}"
        content = [markdown(fenced(output))] if output.strip() else []
        return schema.ToolCallProgress(tool_call_id=shown.id, status=status, content=[*content, *shown.pictures])
