"""A session's events as lines for a person."""

from bridge.cli.client import Json
from bridge.cli.hints import runnable
from bridge.cli.live_output import OutputPrinter, as_drawn
from bridge.cli.overrule import verdict_line
from bridge.cli.routing import place_of
from bridge.cli.terminal import Terminal, one_line

_OUTPUT_LINES = 4
_DIFF_LINES = 20
_FILES = 10
_BROKE_OFF = "(That broke off, and the model was asked again.)"
_TODO_MARKS = {"completed": "x", "in_progress": ">", "cancelled": "-"}
_CARD_ENDS = {
    "timeout": "nobody answered in time",
    "unattended": "nobody is there to ask",
    "stop": "the turn was stopped",
    "mode": "the mode changed",
    "rule": "a new rule decided it",
    "host": "the agent no longer waits for it",
    "restart": "the hub restarted",
}


def _compaction(event: Json) -> str:
    sizes = (("from", event["tokens_before"]), ("to", event["tokens_after"]))
    said = "".join(f" {word} {tokens:,}" for word, tokens in sizes if tokens)
    how = " automatically" if event["automatic"] else ""
    return f"The conversation was compacted{how}{said}{said and ' tokens'}."


class Renderer:
    """The agent's own words go to `answers`, and all else to `activity`, so that a script can keep just the former."""

    def __init__(self, answers: Terminal, activity: Terminal, show_prompts: bool, has_pane: bool = False) -> None:
        """With `has_pane`, the output of running commands is shown elsewhere."""
        self._answers = answers
        self._activity = activity
        self._show_prompts = show_prompts
        self._shown: dict[str, str] = {}
        self._depths: dict[str | None, int] = {None: 0}
        self._last_call: str | None = None
        self._titles: dict[str, str] = {}
        self._on_cards: set[str] = set()
        self._printer = None if has_pane else OutputPrinter(activity)
        self._streamed: dict[str, bool] = {}
        """The open calls that have had live output, each with whether that has ended."""

    def show(self, event: Json) -> None:
        indent = "  " * self._depths.get(event.get("agent"), 1)
        match event:
            # A pipe could not take back the text of a stream that breaks off, so it gets each message whole.
            case {"type": "text.delta", "agent": None} if self._answers.is_terminal:
                self._stream(self._answers, event["message"], event["offset"], event["text"])
            case {"type": "reasoning.delta", "agent": None}:
                self._stream(self._activity, event["message"], event["offset"], event["text"], dim=True)
            case {"type": "message", "imported": True} if not self._show_prompts:
                pass  # It is no part of the answer.
            case {"type": "message.retracted", "message": message} if message in self._shown:
                if message == next(reversed(self._shown)):  # Otherwise the remark would follow the retry.
                    self._line(_BROKE_OFF, dim=True)
                del self._shown[message]
            case {"type": "message", "resumes": True} | {"type": "turn.ended", "status": "stopped", "paused": True}:
                pass  # The line about the pause or the restart says as much.
            case {"type": "turn.ended", "paused": True}:
                self._line(event["error"], fg="yellow")
            case {"type": "cut", "cut": {"resumes": True, "text": text}}:
                self._line(text, fg="yellow")
            case {"type": "cut"} if self._show_prompts:
                self._line(runnable(f"It was cut off. `bridge continue {event['session']}` goes on."), fg="yellow")
            case {"type": "paused"} if self._show_prompts:  # A script words a pause itself.
                hint = f"`bridge resume {event['session']}` tries now."
                self._line(runnable(f"Paused. {event['pause']['text']} {hint}"), fg="yellow")
            case {"type": "resumed", "by": "reset" | "person" | "stop" as by} if self._show_prompts:
                self._line("The pause was called off." if by == "stop" else "The pause is over.", fg="yellow")
            case {"type": "message", "from_worker": str()}:
                self._line(event["text"].partition("\n")[0], fg="blue")
            case {"type": "message", "role": "user"} if self._show_prompts:
                names = ["image"] * len(event["images"]) + [each["name"] for each in event.get("files", ())]
                attached = "".join(f" [{name}]" for name in names)
                self._line(f"\n> {event['text']}{attached}", bold=True)
            case {"type": "message.expanded"}:
                for note in event["notes"]:
                    self._line(f"  {note}", fg="yellow")
            case {"type": "memory.recalled"}:
                for each in event["memories"]:
                    self._line(f"  Recalled {each['id']}: {one_line(each['text'], 80)}", dim=True)
            case {"type": "compacted"}:
                self._line(_compaction(event), fg="magenta")
            case {"type": "message", "role": "assistant", "agent": None}:
                self._whole(self._answers, event)
            case {"type": "message", "role": "assistant"}:
                self._line(f"{indent}{one_line(event['text'])}", dim=True)
            case {"type": "reasoning", "agent": None}:
                self._whole(self._activity, event, dim=True)
            case {"type": "tool.started", "call": call}:
                self._depths[call] = len(indent) // 2 + 1
                self._titles[call] = f"{event['tool']} {one_line(event['title'])}".strip()
                self._line(f"{indent}● {self._titles[call]}", fg="cyan")
                self._last_call = call
            case {"type": "tool.output"}:
                self._output(event, indent)
            case {"type": "tool.finished"}:
                self._finished(event, indent)
            case {"type": "picture", "generated": True}:
                hint = runnable(f"`bridge images {event['session']} --save .` saves it.")
                self._line(f"{indent}  Made an image. {hint}", dim=True)
            case {"type": "decision", "within": str(), "decision": "deny"}:
                self._line(f"{indent}  {event['title']}. {one_line(event['reason'])}", fg="yellow")
            case {"type": "reviewer.answered", "review": {"outcome": outcome}}:
                self._line(f"  {verdict_line(event)}", fg=None if outcome == "allow" else "yellow")
            case {"type": "route.chosen", "route": route}:
                by = {"pin": ", as pinned", "person": ", as you chose"}.get(route["by"], "")
                self._line(one_line(f"Routed {route['task_class']} to {place_of(route)}{by}."), fg="magenta")
            case {"type": "card.opened"}:
                self._on_cards.add(event["call"])
            case {"type": "card.closed", "started": str(started)}:
                hint = runnable(f"Follow it with `bridge attach {started}`.")
                self._line(f"The plan started a new session. {hint}", fg="yellow")
            case {"type": "card.closed", "by": by} if by not in ("user", "reviewer"):
                verb = "took its default" if event["answers"] else "closed"
                why = f". {event['message']}" if event["message"] else f": {_CARD_ENDS.get(by, by)}."
                self._line(f"  The card {verb}{why}", fg="yellow")
            case {"type": "session.updated", "moved_to": str(moved)}:
                self._line(runnable(f"The conversation goes on in `bridge attach {moved}`."), fg="yellow")
            case {"type": "mode.changed"}:
                self._line(
                    f"Mode: {event['mode']}. {event['capped']}" if event["capped"] else f"Mode: {event['mode']}",
                    fg="magenta",
                )
            case {"type": "todos", "agent": None}:
                for todo in event["todos"]:
                    priority = f" ({todo['priority']})" if todo.get("priority") else ""
                    self._line(f"  [{_TODO_MARKS.get(todo['status'], ' ')}] {todo['text']}{priority}", dim=True)
            case {"type": "notice"}:
                self._line(event["text"], fg="yellow" if event["level"] == "warning" else None)
            case {"type": "forked", "from_session": str(source)}:
                self._line(f"Forked here from session {source}.", fg="yellow")
            case {"type": "rewound"}:
                self._rewound(event)
            case {"type": "turn.changes"}:
                self._changes(event)
            case {"type": "turn.ended", "status": "failed"}:
                self._line(runnable(f"Failed: {event['error']}"), fg="red")
            case {"type": "turn.ended", "status": "stopped"}:
                self._line(event.get("cause") or "Stopped.", fg="yellow")

    def _line(self, text: str, **style: object) -> None:
        self._answers.end_line()
        self._activity.line(text, **style)

    def _stream(self, to: Terminal, message: str, offset: int, text: str, **style: object) -> None:
        self._activity.show_for_now("")
        if message not in self._shown:
            self._answers.end_line()
            self._activity.end_line()
        shown = self._shown.get(message, "")
        news = text[max(len(shown) - offset, 0) :]
        to.write(news, **style)
        self._shown[message] = shown + news

    def _whole(self, to: Terminal, event: Json, **style: object) -> None:
        if not event["text"].strip().startswith(self._shown.get(event["id"], "").strip()):
            del self._shown[event["id"]]
            self._line(_BROKE_OFF, dim=True)
        self._stream(to, event["id"], 0, event["text"], **style)
        del self._shown[event["id"]]
        to.end_line()

    def _changes(self, event: Json) -> None:
        files, count = event["files"][:_FILES], len(event["files"]) + event["more_files"]
        what = [f"{count} file{'s' * (count != 1)} (+{event['added']} -{event['removed']})"] if count else []
        self._line(f"Changed {' and '.join([*what, *(['the repository'] if event['git'] else [])])}", dim=True)
        for file in files:
            lines = "binary" if file["binary"] else f"+{file['added']} -{file['removed']}"
            self._line(f"  {file['status'][0].upper()} {one_line(file['path'])}  {lines}", dim=True)
        if count > len(files):
            self._line(f"  … {count - len(files)} more", dim=True)

    def _rewound(self, event: Json) -> None:
        what = " and ".join(f"the {each}" for each in ("files", "conversation") if event[each])
        self._line(f"\nRewound {what}." if event["undoes"] is None else f"\nUndid the rewind of {what}.", fg="magenta")
        paths = [one_line(path) for path in event["paths"]]
        more = [f"… {len(paths) - _FILES} more"] if len(paths) > _FILES else []
        for line in (*paths[:_FILES], *more, *event["git"]):
            self._line(f"  {line}", dim=True)
        for line in event["irreversible"]:
            self._line(f"  Not taken back: {one_line(line)}", fg="yellow")

    def _output(self, piece: Json, indent: str) -> None:
        call = piece["call"]
        if self._printer:
            # Output must not pile up behind a card, nor break into a message that is being written.
            if self._activity.is_held or (self._shown and call not in self._titles):
                self._printer.skip(piece)
                return
            self._name_call(call, self._titles.get(call, "In the background"), indent)
            self._answers.end_line()
            self._printer.show(piece, f"{indent}  ")
        if call in self._titles:
            self._streamed[call] = piece["ended"]

    def _name_call(self, call: str, title: str, indent: str) -> None:
        if call != self._last_call:  # Other lines came between, so say whose these are.
            self._line(f"{indent}○ {title}", dim=True)
        self._last_call = call

    def _finished(self, event: Json, indent: str) -> None:
        call = event["call"]
        self._name_call(call, self._titles.pop(call, event["tool"]), indent)
        self._last_call, watched = None, self._streamed.pop(call, False)
        if event["diff"] and call not in self._on_cards:
            self._activity.diff(event["diff"], f"{indent}  ", _DIFF_LINES)
            return
        lines = [as_drawn(line) for line in event["output"].strip().split("\n")] if event["output"].strip() else []
        left_out = len(lines) - _OUTPUT_LINES
        if watched and self._printer and event["ok"]:
            return
        if left_out > 1:  # A long run is judged by its last lines.
            first, last = lines[:_OUTPUT_LINES], lines[-_OUTPUT_LINES:]
            lines = [f"… {left_out} earlier lines", *last] if watched else [*first, f"… {left_out} more lines"]
        for line in lines:
            self._line(f"{indent}  {line[:400]}", dim=event["ok"], fg=None if event["ok"] else "red")
