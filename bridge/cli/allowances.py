"""`bridge run --allow`: allow rules that hold in one session, for as long as the run lasts."""

import contextlib
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import cast, get_args

from bridge.hub.rules.book import RuleBook
from bridge.hub.settings.data_folder import DataFolder
from bridge.hub.settings.home import home_of
from bridge.hub.settings.runs import Run
from bridge.model.decisions import Ruling
from bridge.model.errors import InvalidInput
from bridge.model.rules import NewRule, RuleKind

_WITH_KIND = re.compile(rf"({'|'.join(get_args(RuleKind))}):(.*)", re.DOTALL | re.IGNORECASE)
_AS_A_HOST_WRITES_IT: dict[RuleKind, str] = {
    "edit": r"(?i:edit|write|multiedit|notebookedit) ?\(",
    "read": r"(?i:read|glob|grep) ?\(",
    "domain": r"(?i:webfetch) ?\(",
    "mcp": "mcp__",
}
_MAX_CHARACTERS = 10_000


def _book() -> RuleBook:
    return RuleBook(DataFolder.locate(os.environ).rules, str(home_of(os.environ)), ())


def read_allowances(typed: Sequence[str]) -> list[NewRule]:
    """Refuses an unclear one before anything has started."""
    return [_read(text.strip()) for text in typed]


def _read(text: str) -> NewRule:
    if len(text) > _MAX_CHARACTERS or not "".join(text.split()).isprintable():
        raise InvalidInput("--allow: That pattern is too long, or not valid text.")
    kind: RuleKind = next((kind for kind, form in _AS_A_HOST_WRITES_IT.items() if re.match(form, text)), "prefix")
    if named := _WITH_KIND.fullmatch(text):
        kind, text = cast(RuleKind, named[1].lower()), named[2]
    rule = NewRule(decision=Ruling.ALLOW, kind=kind, pattern=text)
    try:
        _book().checked(rule)
    except InvalidInput as error:
        raise InvalidInput(f"--allow: {error}") from None
    return rule


@contextlib.contextmanager
def allowing(session: str, allowances: Sequence[NewRule]) -> Iterator[None]:
    """It works on the file, which a hub reads anew for each call, so the rules also go if the hub has stopped."""
    book = _book()
    with contextlib.ExitStack() as stack:
        stack.callback(book.drop_lapsed)
        run = stack.enter_context(contextlib.closing(Run(DataFolder.locate(os.environ))))
        rules = (book.checked(each.model_copy(update={"session": session})) for each in allowances)
        book.add([replace(rule, run=run.id) for rule in rules])
        yield
