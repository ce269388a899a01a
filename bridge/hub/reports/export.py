"""A session as a file: its conversation in Markdown, or all of its events in JSON.

An export is made to be passed on. So it is masked once more: the log has the values that 0.1.0 stored, and those that
were put in a key file only later.
"""

import asyncio
import re
import time
from collections.abc import Iterator, Sequence

from bridge.hub.context import Context
from bridge.hub.keys.mask import Mask
from bridge.hub.keys.records import masked_record
from bridge.model import events
from bridge.model.cards import Card
from bridge.model.counting import still_counting
from bridge.model.sessions import Session
from bridge.store.log import EventLog, Stored

_MAX_OUTPUT_LINES = 40
_MAX_OUTPUT_CHARACTERS = 8000
_FENCE = re.compile(r"^ {0,3}(`{3,}(?=[^`\n]*$)|~{3,})(.*)$", re.MULTILINE)
_MARKUP = re.compile(r"[\\`*_\[\]<>&~|]")
_OUTCOMES = {"allow": "Approved", "deny": "Declined", "withdrawn": "Withdrawn", "expired": "Not answered"}


async def stored_events(log: EventLog, session: str, types: Sequence[str] = ()) -> list[Stored]:
    found: list[Stored] = []
    while page := log.page(found[-1].seq if found else 0, session, types):
        found += page
        await asyncio.sleep(0)  # A long session must not hold up the others.
    return found


async def as_json(log: EventLog, session: Session, mask: Mask) -> str:
    """Has an event on each line, for those who search it."""
    stored = await stored_events(log, session.id)
    lines = await asyncio.to_thread(lambda: ",\n".join(_as_line(each, mask) for each in stored))
    return f'{{"session":{masked_record(session, mask).model_dump_json()},\n"events":[\n{lines}\n]}}\n'


def _as_line(stored: Stored, mask: Mask) -> str:
    masked = masked_record(event := stored.parse(), mask)
    return stored.json.decode() if masked == event else masked.model_dump_json()


async def as_markdown(log: EventLog, session: Session, context: Context, mask: Mask) -> str:
    stored = await stored_events(log, session.id)
    agent = next((host.title for host in context.hosts if host.name == session.host), session.host)
    past = (masked_record(each.parse(), mask) for each in stored)
    return await asyncio.to_thread(lambda: markdown(masked_record(session, mask), agent, list(past)))


def markdown(session: Session, agent: str, past: Sequence[events.Event]) -> str:
    facts = {
        "Session": session.id,
        "Host": f"{agent}, {_code(session.model)}" if session.model else agent,
        "Folder": _code(session.project),
        "Started": time.strftime("%Y-%m-%d %H:%M %Z", time.localtime(session.created_at)),
    }
    blocks = [
        f"# {_plain(session.title or 'Untitled')}",
        "\n".join(f"- {name}: {fact}" for name, fact in facts.items()),
    ]
    speaker = None
    for event in _in_reading_order(still_counting(past)):
        if not (said := list(_blocks(event))):
            continue
        if isinstance(event, events.Message) and event.role == "user":
            blocks.append(f"## {(speaker := _sender(event))}")
        elif speaker != agent and isinstance(event, events.Message | events.ToolStarted):
            blocks.append(f"## {(speaker := agent)}")
        blocks += said
    return "\n\n".join(blocks) + "\n"


def _in_reading_order(past: Sequence[events.Event]) -> Iterator[events.Event]:
    """A message comes where the agent got it and a result after its call. Subagents are left to their results."""
    gone = {each.message for each in past if isinstance(each, events.MessageRetracted | events.MessageDropped)}
    results = {each.call: each for each in past if isinstance(each, events.ToolFinished)}
    waiting: dict[str | None, events.Message] = {}
    for event in past:
        match event:
            case events.Message() if event.id in gone or event.agent:
                pass
            case events.Message(role="user", imported=False):
                waiting[event.id] = event
            case events.TurnStarted() | events.MessageSteered():
                yield from filter(None, [waiting.pop(event.message, None)])
            case events.ToolStarted(agent=None):
                yield from filter(None, (event, results.get(event.call)))
            case events.ToolStarted() | events.ToolFinished():
                pass
            case _:
                yield event
    if waiting:
        yield events.Notice(text="The agent has not had what follows.")
        yield from waiting.values()


def _sender(message: events.Message) -> str:
    if message.from_worker:
        return f"Worker {message.from_worker}"
    return "Parent agent" if message.from_parent else "You"


def _blocks(event: events.Event) -> Iterator[str]:
    match event:
        case events.Message():
            yield from filter(None, [_with_fences_closed(event.text.strip("\n"))])
            yield from (_remark(f"Image: {image.id}") for image in event.images)
            yield from (_remark(f"File: {file.name}") for file in event.files)
            if event.partial:
                yield _remark("This was cut short.")
        case events.ToolStarted():
            command = event.input.get("command")
            is_long = isinstance(command, str) and command.strip() != " ".join(event.title.split())
            yield f"**{_plain(event.tool)}** {_code(event.title) if event.title and not is_long else ''}".rstrip()
            if is_long:
                yield _fenced(str(command), "sh")
        case events.ToolFinished(ok=True, diff=str(diff)) if diff:
            yield _fenced(diff, "diff")
        case events.ToolFinished():
            yield from [] if event.ok else [_remark("It failed, or was refused.")]
            yield from [_fenced(_shortened(event.output))] if event.output.strip() else []
        case events.CardOpened():
            yield from _asked(event.details)
        case events.ReviewerAnswered(review=review):
            cost = "" if review.cost is None else f", ${review.cost:.4f}"
            yield _remark(f"The reviewer ({review.outcome}{cost}): {review.reason}")
        case events.CardClosed() if event.by != "reviewer":
            answers = [each for chosen in (event.answers or {}).values() for each in chosen]
            outcome = f"Answered: {', '.join(answers)}" if answers else _OUTCOMES[event.outcome]
            yield _remark(f"{outcome}. {event.message or ''}")
            yield from [_remark("The plan as you edited it:"), _with_fences_closed(event.plan)] if event.plan else []
        case events.Picture():
            yield _remark(f"Image: {event.caption}")
        case events.TurnChanges() if event.files:
            files = [f"- {_code(each.path)}: {each.status}, +{each.added} -{each.removed}" for each in event.files]
            yield _remark("Changed in this turn:")
            yield "\n".join([*files, *([f"- and {event.more_files} more"] if event.more_files else [])])
        case events.TurnEnded(status="failed" | "stopped"):
            yield _remark(f"The turn failed. {event.error or ''}" if event.error else event.cause or "Stopped.")
        case events.ModeChanged():
            yield _remark(f"Mode: {event.mode.value}.")
        case events.Handover() | events.Forked():
            how = "Forked" if isinstance(event, events.Forked) else "Moved"
            yield _remark(f"{how} from session {event.from_session}.")
        case events.Rewound(files=True, conversation=False):
            yield _remark("The files were rewound, and the conversation was kept.")
        case events.Notice():
            yield _remark(event.text)


def _asked(card: Card) -> Iterator[str]:
    if card.plan:
        yield from (_remark("Plan:"), _with_fences_closed(card.plan.text))
    if card.permission:
        yield _remark(f"Asked for permission: {card.permission.title}")
    yield from (_remark(f"Question: {each.text}") for each in card.questions)


def _plain(text: str) -> str:
    """On one line, and with no markup."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))


def _remark(text: str) -> str:
    return f"> {_plain(text)}"


def _longest_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def _code(text: str) -> str:
    ticks, gap = "`" * (_longest_run(text) + 1), " " * ("`" in text)
    return f"{ticks}{gap}{' '.join(text.split())}{gap}{ticks}"


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max(_longest_run(text) + 1, 3)
    return "\n".join((fence + language, text.strip("\n"), fence))


def _shortened(output: str) -> str:
    output = output.strip("\n")
    start = "\n".join(output.split("\n", _MAX_OUTPUT_LINES)[:_MAX_OUTPUT_LINES])[:_MAX_OUTPUT_CHARACTERS]
    return start if start == output else f"{start}\n… {len(output) - len(start):,} more characters"


def _with_fences_closed(text: str) -> str:
    """A message that ends inside a code block would swallow all that follows it."""
    opened = ""
    for fence, rest in _FENCE.findall(text):
        if not opened:
            opened = fence
        elif fence.startswith(opened) and not rest.strip():
            opened = ""
    return f"{text}\n{opened}" if opened else text
