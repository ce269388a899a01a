"""Deleting a session gives no money back, to the day or to the session that it worked for."""

import contextlib
import logging
from collections.abc import Iterator, Sequence

from bridge.hub.caps.ledger import SpendingLedger
from bridge.hub.caps.today import changing_today, read_today
from bridge.hub.session.registry import SessionRegistry
from bridge.model.errors import BridgeError
from bridge.model.events import SessionUpdated
from bridge.model.sessions import Session

log = logging.getLogger(__name__)


@contextlib.contextmanager
def keeping_spending(registry: SessionRegistry, family: Sequence[Session]) -> Iterator[None]:
    """Goes around the deletion of a session, which is the last of `family`, with its workers."""
    context, top = registry.context, registry.session(family[-1].id)
    ledger = SpendingLedger(registry.log, context.config.spending.assumed_prices)
    of_day, in_all = ledger.of_day(read_today(context).day), ledger.with_workers(top)
    going = {each.id: spent for each in family if (spent := of_day.get(each.id)) and (spent.dollars or spent.tokens)}
    yield
    try:
        if going:
            with changing_today(context) as today:
                today.deleted |= going
        later = (each.id for each in registry.sessions() if top.id in each.earlier)
        if (in_all.dollars or in_all.tokens) and (heir := top.parent or next(later, None)):
            live = registry.drive(heir)
            live.journal.record(SessionUpdated(spent_by_deleted=live.state.spent_by_deleted + in_all))
    except BridgeError as error:  # Deleting is how a person frees a full disk, so it must not fail on this.
        log.warning("Could not keep what session %s had spent: %s", top.id, error)
