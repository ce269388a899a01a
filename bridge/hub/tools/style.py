"""Tools for the project's style guide. An agent reads it and proposes changes, and only a person saves any."""

import asyncio
import json
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, WithJsonSchema

from bridge.hub.tools.base import Caller, ToolSet
from bridge.model import jsontext
from bridge.model.cards import Reply
from bridge.model.errors import Conflict, InvalidInput
from bridge.model.events import Notice
from bridge.model.records import Request

tools = ToolSet()
_PRINCIPLES = {"type": "array", "items": {"type": "string"}}
_PATCH = WithJsonSchema({"type": "object", "properties": {"principles": _PRINCIPLES}, "additionalProperties": True})
"""Some providers refuse every tool if one takes an object that names no field."""

_MAX_TOLD = 10


async def _masked(caller: Caller, text: str) -> str:
    await caller.live.gate.keys.refresh()
    return caller.live.journal.masked(Notice(text=text)).text


class ReadStyleGuide(Request):
    """The project's design tokens and principles, and what became of your proposals."""

    group: str | None = Field(default=None, max_length=400, description="Only these tokens, such as color.")


@tools.add
async def style_guide(caller: Caller, request: ReadStyleGuide) -> Reply:
    from bridge.hub.style import proposals, summary

    context, state = caller.context, caller.live.state
    lines = [await asyncio.to_thread(summary.describe, context, state, request.group)]
    for each in (await asyncio.to_thread(proposals.Proposals(context).of_session, state))[-_MAX_TOLD:]:
        said = f" The user said: {each.message}" if each.message else ""
        lines.append(f"Your proposal {each.id}: {each.state}.{said}")
    return Reply(True, await _masked(caller, "\n".join(lines)))


def _parsed(value: Any) -> Any:
    """Some models send an object that has no fixed properties as text."""
    return jsontext.loads(value) if isinstance(value, str) else value


class ProposeStyle(Request):
    """Proposes a change to the style guide, which the user accepts or rejects later. You cannot edit its files."""

    changes: Annotated[dict[str, Any], BeforeValidator(_parsed), _PATCH] = Field(
        description='A JSON merge patch on its W3C design tokens; null removes. As in {"color": {"accent": "#0f6b62", '
        '"link": "{color.accent}"}, "space": {"m": {"$value": "1rem", "$description": "..."}}}. '
        "`principles` is a list of sentences, which is replaced whole."
    )
    reason: str = Field(pattern=r"\S", max_length=2000)


@tools.add
async def style_propose(caller: Caller, request: ProposeStyle) -> Reply:
    from bridge.hub.style import document, proposals, summary

    context, state = caller.context, caller.live.state
    if state.stranger:
        raise Conflict("This code is somebody else's, so nothing is proposed from it. Describe the change instead.")
    await asyncio.to_thread(summary.guide_of, context, state)  # One that may not read it must not probe it.
    document.check_size(request.changes)
    if await _masked(caller, text := json.dumps(request.changes, ensure_ascii=False)) != text:
        raise InvalidInput("`changes` holds a value from a key file. The guide is committed, so leave that out.")
    reason = await _masked(caller, request.reason.strip())
    made = await asyncio.to_thread(proposals.Proposals(context).add, state, request.changes, reason)
    notice = f"The agent proposes a change to the style guide. `bridge style proposals {made.id}` shows it."
    caller.live.journal.record(Notice(text=notice, style_proposal=made.id))
    lines = [f"Proposal {made.id} waits for the user. It is not in the guide's files until they accept, so go on."]
    for each in made.change.tokens[:_MAX_TOLD]:
        lines.append(
            f"{each.name}: " + (f"var({each.after.variable}, {each.after.value})" if each.after else "removed")
        )
    lines += (f"It drops the principle: {each}" for each in made.change.principles_removed[:_MAX_TOLD])
    return Reply(True, await _masked(caller, "\n".join(lines)))


class Contrast(Request):
    """The WCAG 2.2 contrast ratio of two colours, whether it passes for text, large text and interface parts, and
    APCA's Lc."""

    foreground: str = Field(max_length=200, description="A CSS colour, or a token of the style guide: color.text.")
    background: str = Field(max_length=200)


@tools.add
async def contrast(caller: Caller, request: Contrast) -> Reply:
    from bridge.hub.style.lookup import colours_named
    from bridge.hub.tools.visual.colours import contrast_report

    colours = await asyncio.to_thread(colours_named, caller.context, caller.live.state, dict(request))
    report = await asyncio.to_thread(contrast_report, **colours)
    named = [f"{given} is {colours[field]}." for field, given in request if given != colours[field]]
    return Reply(True, "\n".join([report, *named]))
