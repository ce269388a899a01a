"""Gathering from the log what the reviewer may see of a session."""

import re
from collections.abc import Iterator
from typing import Any

from bridge.hub.journal.history import history
from bridge.hub.journal.journal import Journal
from bridge.hub.provenance.said import OwnWords
from bridge.hub.reviewer.prompt import ReviewCase
from bridge.model import events
from bridge.model.cards import Permission
from bridge.model.decisions import Ruling
from bridge.policy.hub_tools import tool_behind
from bridge.policy.table import Rule

_QUOTED_CODE = re.compile(r"^.*:\d+(?: \(removed\))?\n> .*\n", re.MULTILINE)
"""The panel sends a comment on a change under the path and the line that it is about, which the agent wrote."""


def call_shown(permission: Permission) -> dict[str, Any]:
    """A command's other arguments are left out, since hosts have the agent describe and justify it there."""
    if permission.command is not None:
        return {"tool": permission.tool, "command": permission.command, "cwd": permission.cwd}
    details = {"input": permission.input} if permission.input else {"title": permission.title, "diff": permission.diff}
    return {"tool": permission.tool, **details, **({"paths": permission.paths} if permission.paths else {})}


def command_behind(journal: Journal, call: str) -> events.Decided | None:
    """For a connection or a push, the decision on the running command that asks for it."""
    command, is_within, _ = call.rpartition("/")
    found = journal.log.replay(journal.state.id, ("decision",)) if is_within else ()
    return next((each for each in found if isinstance(each, events.Decided) and each.call == command), None)


def case_of(journal: Journal, call: str, permission: Permission, behind: events.Decided | None) -> ReviewCase:
    return ReviewCase(
        messages=_said(journal),
        call=call_shown(permission) | ({"made_by_command": journal.masked(behind).command} if behind else {}),
        why=permission.reason,
        run_plan=permission.run_summary,
        earlier=list(_calls_before(journal, call)),
        workspace=journal.state.cwd,
    )


def _said(journal: Journal) -> list[str]:
    """An agent wrote the task of a worker or a proposed schedule, so what the person told that agent counts instead."""
    state, words = journal.state, OwnWords()
    # A chat's words stay behind when its plan is carried out.
    proposers = (each.id for each in map(journal.log.session, state.planned_in) if each and not each.channel)
    family = dict.fromkeys((*proposers, *(state.worker.above if state.worker else ()), *state.earlier, state.id))
    types = ("message", "message.dropped", "card.opened", "card.closed")
    past = sorted((e for each in family for e in history(journal.log, each, types)), key=lambda e: e.seq or 0)
    dropped = {(each.session, each.message) for each in past if isinstance(each, events.MessageDropped)}
    said: list[str] = []
    for event in past:
        if isinstance(event, events.Message) and (
            event.resumes or event.composed or (event.session, event.id) in dropped
        ):
            continue
        # A key that was found since then is still in the log.
        for text in filter(str.strip, (_QUOTED_CODE.sub("", each) for each in words.of(journal.masked(event)))):
            if not (isinstance(event, events.Message) and event.imported and text in said):  # A move copies them.
                said.append(text)
    return said


def _calls_before(journal: Journal, call: str) -> Iterator[str]:
    state, decided, refused = journal.state, dict[str, events.Decided](), set[str]()
    for session in (*state.earlier, state.id):
        for event in history(journal.log, session, ("decision", "card.closed")):
            # Questions, plans and subagents' tasks are prose.
            if isinstance(event, events.Decided) and event.rule != Rule.CONVERSATION and event.call != call:
                decided[event.call] = event
            elif isinstance(event, events.CardClosed) and event.outcome == "deny":
                refused.add(event.call)
    for event in map(journal.masked, list(decided.values())[-100:]):
        was_refused = event.decision is Ruling.DENY or event.call in refused
        yield f"{'REFUSED ' * was_refused}{event.tool}: {_without_prose(event)}"


def _without_prose(event: events.Decided) -> str:
    """A memory, a route's summary, an image's prompt or a peer's question is the agent's own text."""
    if event.rule == Rule.IMAGE or tool_behind(event.tool):
        return f"{event.effect}, under the rule {event.rule}"
    return event.command or event.title
