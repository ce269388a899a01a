"""A person overrules one of the reviewer's denials."""

import time

from bridge.hub.cards.cards import split_card_id
from bridge.hub.lifecycle.sending import Messenger
from bridge.hub.reviewer.record import Denials
from bridge.hub.session.messages import Outgoing
from bridge.hub.session.registry import SessionRegistry
from bridge.model.errors import Conflict, NotFound
from bridge.model.events import ReviewerOverruled

_SAID = "I overruled the reviewer's refusal of one call. Send that call again, and carry on."


async def overrule(registry: SessionRegistry, messenger: Messenger, card: str) -> ReviewerOverruled:
    session, number = split_card_id(card)
    if (state := registry.find(session)) is None or not 0 < number <= state.cards_opened:
        raise NotFound(f"There is no card {card}.")
    live, key = registry.drive(registry.latest(state).id), f"overrule-{card}"
    denials = Denials.of(registry.log, live.state)
    # If the message could not be sent the first time, overruling again sends it.
    asked = denials.standing.get(card) or denials.overruled.get(card)
    if messenger.was_sent(live.state.id, key):
        raise Conflict(f"Card {card} was already overruled.")
    if asked is None or (permission := asked.details.permission) is None:
        raise Conflict(f"The reviewer did not deny card {card}, so there is nothing to overrule.")
    if not live.reviewer.on_duty:
        raise Conflict(f"The session is now in {live.state.mode} mode. Ask the agent to send the call again.")
    overruled = ReviewerOverruled(card=card, call=asked.call)
    if card in denials.standing:
        live.journal.record(overruled)
    # The call is the agent's text, so it stays out of `text`, which the reviewer reads as the person's word.
    what = permission.command or permission.input.get("made_by") or permission.title
    prompt = f"{_SAID} It is allowed once, and only if it is exactly the same.\n\n{permission.tool}: {what}"
    await messenger.send(live.state.id, Outgoing("person", _SAID, prompt=prompt, key=key, steer=True, expand=False))
    return overruled.model_copy(update={"session": live.state.id, "time": time.time()})
