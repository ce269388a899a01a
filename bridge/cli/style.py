"""The work of `bridge style`. It needs no running hub."""

import functools
import json
import os
import secrets
import sys
import time
from typing import Any, BinaryIO

import click
from pydantic import ValidationError

from bridge.cli.tables import print_table
from bridge.cli.terminal import Terminal, one_line
from bridge.hub.context import Context
from bridge.hub.gate.commands import COMMAND_MARK
from bridge.hub.settings.data_folder import DataFolder
from bridge.hub.style.document import MAX_BYTES
from bridge.hub.style.guides import StyleGuides
from bridge.model import jsontext, textfiles
from bridge.model.errors import BridgeError, Conflict, InvalidInput
from bridge.model.style import Document, StyleAnswer, StyleChange, StyleGuide, StylePatch, StyleSave, StyleUpdate
from bridge.model.validation import explain

_EXAMPLE = {"principles": [], "color": {"text": "#1f1e1c", "surface": "#ffffff"}, "space": {"m": "1rem"}}


def _guides() -> StyleGuides:
    if COMMAND_MARK in os.environ:
        raise Conflict("An agent reads the style guide with the style_guide tool, and changes it with style_propose.")
    return StyleGuides(Context.of(os.environ))


def _say(*lines: str) -> None:
    for line in lines:
        Terminal(sys.stdout).line(line)


def _saved(guide: StyleGuide) -> None:
    _say(f"Revision {guide.revisions[0].number} is in {guide.folder}. Commit that folder.", *guide.notes)


def show(project: str, as_json: bool) -> None:
    guide = _guides().show(project)
    if as_json:
        print(guide.model_dump_json())
        return
    if guide.problem:
        raise Conflict(guide.problem)
    if guide.hand_written:
        _say("No guide is saved, so DESIGN.md serves:", "", guide.hand_written)
    elif guide.guide is None:
        _say(f"{guide.project} has no style guide. `bridge style edit` or `bridge style set` begins one.")
    _say(*(f"- {each}" for each in guide.principles))
    if guide.tokens:
        rows = [(each.name, each.value, each.description) for each in guide.tokens]
        print_table(("TOKEN", "VALUE", "USE"), rows)
    for note in (*guide.notes, *(f"`bridge style proposals {each.id}` waits for you." for each in guide.proposals)):
        Terminal(sys.stderr).line(f"bridge: {note}")


def apply_patch(project: str, changes: Document) -> None:
    _saved(_guides().patch(StylePatch(project=project, changes=changes)))


def set_token(project: str, name: str, text: str) -> None:
    name, text = (os.fsencode(each).decode(errors="replace") for each in (name, text))
    try:
        value = jsontext.loads(text)
    except ValueError:
        value = text.strip().removesuffix(";")  # As it is pasted from CSS.
    apply_patch(project, functools.reduce(lambda inner, key: {key: inner}, reversed(name.split(".")), value))


def _document(content: bytes) -> Document:
    if len(content) > 2 * MAX_BYTES:
        raise InvalidInput(f"A style guide can have {MAX_BYTES >> 20} MiB at most.")
    try:
        parsed: Any = jsontext.loads(textfiles.decode(content))
    except ValueError as error:
        raise InvalidInput(
            f"That is not JSON: {error}. Give W3C design tokens, or use `bridge style set` for each."
        ) from None
    if not isinstance(parsed, dict):
        raise InvalidInput("That must be a JSON object.")
    return parsed


def save(project: str, file: BinaryIO, is_patch: bool) -> None:
    document = _document(file.read(2 * MAX_BYTES + 1))
    if is_patch:
        apply_patch(project, document)
    else:
        _saved(_guides().save(StyleSave(project=project, guide=document)))


def edit(project: str) -> None:
    guides = _guides()
    if (guide := guides.show(project)).problem:
        raise Conflict(guide.problem)
    start = json.dumps(guide.guide or _EXAMPLE, indent=2, ensure_ascii=False).encode() + b"\n"
    if (edited := click.edit(start, extension=".json")) in (None, start):
        _say("Nothing changed. An editor that opens a window needs its option to wait, as in `code --wait`.")
        return
    assert edited is not None
    try:
        _saved(guides.save(StyleSave(project=project, guide=_document(edited), digest=guide.digest)))
    except BridgeError as error:
        (data := DataFolder.locate(os.environ)).create()
        data.style.mkdir(mode=0o700, exist_ok=True)
        textfiles.write_atomically(draft := data.style / f"draft-{secrets.token_hex(3)}.json", edited)
        raise type(error)(f"{error} Your edit is kept. Mend it, then run `bridge style save {draft}`.") from error


def list_proposals(as_json: bool) -> None:
    listing = _guides().proposals.all_open()
    if as_json:
        print(listing.model_dump_json())
    elif rows := [(each.id, each.session, one_line(each.project), each.reason) for each in listing.proposals]:
        print_table(("ID", "SESSION", "PROJECT", "REASON"), rows)
    else:
        _say("No proposal waits.")


def _print_change(change: StyleChange) -> None:
    for each in change.tokens:
        before, after = each.before.value if each.before else "new", each.after.value if each.after else "removed"
        _say(f"{each.name}: {before} → {after}")
    if change.diff:
        Terminal(sys.stdout).diff(change.diff, indent="")
    else:
        _say("It changes nothing in the guide as it is now.")


def show_proposal(id: str, as_json: bool) -> None:
    proposal = _guides().proposals.detail(id)
    if as_json:
        print(proposal.model_dump_json())
        return
    _say(f"For {proposal.project}, from session {proposal.session}: {one_line(proposal.reason, 2000)}")
    if proposal.state != "open" or proposal.problem:
        _say(proposal.problem if proposal.state == "open" and proposal.problem else f"It was {proposal.state}.")
        return
    _print_change(proposal.change)
    if proposal.untrusted:
        _say("That session's work stems from somebody else's text.")
    if proposal.conflicts:
        _say(f"Changed since it was proposed: {', '.join(proposal.conflicts)}.")
    _say(f"`bridge style accept {id}` or `bridge style reject {id}`")


def accept(id: str, anyway: bool) -> None:
    guides = _guides()
    if (proposal := guides.proposals.detail(id)).conflicts and not anyway:
        changed = ", ".join(proposal.conflicts[:10])
        raise Conflict(f"Changed since this was proposed: {changed}. Nothing was saved. --anyway replaces that.")
    guide = guides.answer(id, StyleAnswer(answer="allow", digest=proposal.digest))
    _print_change(proposal.change)
    _saved(guide)


def reject(id: str, message: str | None) -> None:
    try:
        answer = StyleAnswer(answer="deny", message=message)
    except ValidationError as error:
        raise InvalidInput(explain(error, StyleAnswer.model_fields)) from None
    _guides().answer(id, answer)
    _say(f"Rejected {id}.")


def history(project: str, revision: str | None) -> None:
    if revision:
        _print_change(_guides().preview_restore(project, revision))
        return
    rows = [
        (str(each.number), time.strftime("%Y-%m-%d %H:%M", time.localtime(each.created_at)), each.source, each.note)
        for each in _guides().show(project).revisions
    ]
    print_table(("REVISION", "WHEN", "HOW", "NOTE"), rows)


def restore(project: str, revision: str) -> None:
    _saved(_guides().restore(StyleUpdate(project=project), revision))
