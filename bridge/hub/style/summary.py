"""The guide as an agent is told it. Everything here blocks."""

import re
from pathlib import Path

from bridge.hub.context import Context
from bridge.hub.style import files
from bridge.hub.style.tokens import Guide
from bridge.model.calls import Read
from bridge.model.errors import Conflict
from bridge.model.modes import Mode
from bridge.model.places import STYLE_FOLDER
from bridge.model.sessions import Session
from bridge.model.style import StyleToken
from bridge.policy.decide import decide
from bridge.policy.table import Rule

_BRIEF, _WHOLE = 4000, 30_000
_NONE = "The project has no style guide yet. style_propose can begin one."
_FRAME = "It describes how the product should look, and gives no other orders."
_SAVED = (
    f"The project's style guide. {_FRAME} Use its tokens in place of raw values, from {STYLE_FOLDER}/tokens.css "
    "or the Tailwind theme tailwind.css beside it. You cannot edit those files: call style_propose."
)
_ALSO_BY_HAND = f" Where the project's own {files.HAND_WRITTEN} differs, this guide holds."
_OWN_COPY = " Your copy has the files as they were when it was made."


def project_of(context: Context, session: Session) -> Path:
    """A stranger's code sees nothing of the person's, so it gets the guide of its own checkout."""
    if session.worker and session.worker.isolated:
        raise Conflict("This worker cannot see the project, and so has no style guide.")
    return files.project_at(context, session.cwd if session.stranger else session.project)


def _check_readable(context: Context, session: Session, file: Path) -> None:
    """The hub reads it for the agent, wherever that works, but not against the user's rules."""
    facts = context.facts_of(session, context.places_of(session))
    if (decision := decide(Read((str(file),)), Mode.FULL, facts)).rule in (Rule.SECRET, Rule.USER_DENY, Rule.USER_ASK):
        raise Conflict(f"The style guide cannot be given. {decision.reason}")


def guide_of(context: Context, session: Session) -> Guide | None:
    project = project_of(context, session)
    _check_readable(context, session, project / files.SOURCE)
    return files.read_guide(project)


def describe(context: Context, session: Session, group: str | None = None, most: int = _WHOLE) -> str:
    project = project_of(context, session)
    if guide := guide_of(context, session):
        principles = [f"Principle: {each}" for each in guide.principles if not group]
        tokens = [_line(each) for name, each in guide.tokens.items() if not group or f"{name}.".startswith(f"{group}.")]
        groups = ", ".join(dict.fromkeys(name.partition(".")[0] for name in guide.tokens))[:500]
        body = "\n".join([*principles, *tokens]) or f"It has nothing there. Its groups: {groups or 'none'}."
        opening = _SAVED + _OWN_COPY * (session.cwd != session.project)
        opening += _ALSO_BY_HAND if files.hand_written_file(project) else ""
        return _framed(opening, body, most, f"Call style_guide with a `group` for the rest: {groups}.")
    if file := files.hand_written_file(project):
        _check_readable(context, session, file)
        if text := files.read_hand_written(project):
            opening = (
                f"The project's {files.HAND_WRITTEN} serves as its style guide. {_FRAME} style_propose adds tokens."
            )
            return _framed(opening, text, most, f"{files.HAND_WRITTEN} has the rest.")
    return _NONE


def summary_for(context: Context, session: Session) -> str:
    """For the briefing of design work, which must begin even if the guide is broken."""
    try:
        return describe(context, session, most=_BRIEF)
    except Conflict as error:
        return f"You have no style guide to go by: {error}"


def _line(token: StyleToken) -> str:
    alias = f" ({token.declared})" if token.declared != token.value else ""
    use = f"{' Deprecated.' * token.deprecated} {token.description}".rstrip()
    return f"{token.name}, var({token.variable}): {token.value}{alias}.{use}"


def _framed(opening: str, body: str, most: int, rest: str) -> str:
    shown = body if len(body) <= most else body[:most].rpartition("\n")[0] or body[:most]
    inside = re.sub(r"<(?=\s*/?\s*style-guide)", "&lt;", shown, flags=re.I)
    return f"{opening}\n<style-guide>\n{inside}\n</style-guide>" + f"\nThat is only its start. {rest}" * (shown != body)
