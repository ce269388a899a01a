"""`bridge rules`. It works on the file, which a running hub reads again by itself."""

import os
import sys
from collections.abc import Sequence

from bridge.cli.tables import print_table
from bridge.cli.terminal import Terminal
from bridge.hub.data_folder import DataFolder
from bridge.hub.places import home_of
from bridge.hub.rules.book import RuleBook
from bridge.model.errors import BridgeError
from bridge.model.rules import with_tilde


def _book() -> RuleBook:
    return RuleBook(DataFolder.locate(os.environ).rules, str(home_of(os.environ)))


def list_rules(as_json: bool) -> None:
    listing, home = _book().listing(), str(home_of(os.environ))
    if as_json:
        print(listing.model_dump_json())
    elif listing.rules:
        rows = [(r.id, r.decision, with_tilde(r.project or "all", home), r.summary) for r in listing.rules]
        print_table(("ID", "DECISION", "PROJECT", "RULE"), rows)
    elif not listing.problem:
        print(f"No rules yet. Answer a card with `always`, or write them in {listing.file}.")
    if listing.problem:
        raise BridgeError(listing.problem)


def remove_rules(ids: Sequence[str]) -> None:
    book = _book()
    removed = [rule for rule in book.listing().rules if rule.id in ids]
    book.remove(*ids)
    for rule in removed:
        Terminal(sys.stdout).line(f"Removed: {rule.summary}")
