"""From the model's proposal to a chosen route: the pin, the card, and the worker if there is one."""

import base64
from dataclasses import replace

from bridge.hub.journal import attachments
from bridge.hub.journal.history import history
from bridge.hub.prompts import briefing
from bridge.hub.routing import offers
from bridge.hub.routing.card import put_to_person
from bridge.hub.routing.proposals import ProposedRoute, needs_sight, pinned_order, placed, route_for
from bridge.hub.routing.settings import read_settings
from bridge.hub.session.messages import Outgoing, Post
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.session.session import LiveSession
from bridge.hub.workers.classes import class_named
from bridge.hub.workers.dispatching import start_workers
from bridge.hub.workers.routing import Order
from bridge.model import events
from bridge.model.errors import Conflict
from bridge.model.messages import FileUpload
from bridge.model.modes import Mode
from bridge.model.requests import Accepted
from bridge.model.routing import Assignee, ChosenRoute, RoutingSettings
from bridge.model.sessions import Session

SURE_FROM = 0.7


async def choose(
    registry: SessionRegistry, live: LiveSession, proposal: ProposedRoute, call: str, agent: str | None
) -> ProposedRoute:
    settings, reason = read_settings(registry.context.data), None
    pin = settings.pins.get(proposal.task_class)
    try:
        proposal = await placed(registry, live.state, proposal.pinned(pin) if pin else proposal)
    except Conflict as error:
        if pin is None:
            raise
        # The work never goes elsewhere than its pin without the person's word.
        reason = f"The pinned route for {proposal.task_class} cannot be taken. {error}"
        if settings.ask == "never":
            raise Conflict(f"{reason} Only the user can change a pin, so tell them.") from error
        proposal = await placed(registry, live.state, proposal)
    if reason := reason or _why_ask(settings, live.state, proposal):
        answered = await put_to_person(registry, live, proposal, reason, call, agent)
        return proposal if answered is proposal else await placed(registry, live.state, answered)
    return proposal


def _why_ask(settings: RoutingSettings, session: Session, proposal: ProposedRoute) -> str | None:
    if reason := _standing_reason(settings, session):
        return reason
    if settings.ask == "unsure" and proposal.confidence is not None and proposal.confidence < SURE_FROM:
        return "The assistant is unsure of this route."
    if session.mode is Mode.ASK and not proposal.direct:
        return "Needs approval in ask mode: it starts a worker."
    return None


def _standing_reason(settings: RoutingSettings, session: Session) -> str | None:
    if settings.ask == "always":
        return "You chose to be asked about every route."
    # Otherwise the model could undo the person's answer by claiming to be sure.
    if settings.ask == "unsure" and session.routing.asked:
        return "You were asked about an earlier route of this turn."
    return None


def for_dispatch(registry: SessionRegistry, session: Session, order: Order) -> tuple[Order, str | None]:
    """`dispatch` needs no route, so it must be no way around a pin or a card. Gives any reason for a card too."""
    settings, task_class = read_settings(registry.context.data), order.request.task_class
    if (pin := settings.pins.get(task_class)) and pin.direct:
        raise Conflict(f"The user pinned {task_class} to this session. Call route, and do the work yourself.")
    return pinned_order(order, pin) if pin else order, _standing_reason(settings, session)


async def carry_out(
    registry: SessionRegistry, post: Post, live: LiveSession, proposal: ProposedRoute, call: str
) -> Session | None:
    """Gives the worker, if the route has one."""
    if live.turn.stopped:
        raise Conflict(briefing.STOPPED)
    route = route_for(registry, live.state, proposal)
    assignee = Assignee(host=route.hosts[0], model=route.model, effort=route.effort)
    chosen = ChosenRoute(
        **dict(assignee),
        task_class=route.task_class,
        summary=proposal.summary,
        confidence=proposal.confidence,
        direct=proposal.direct,
        by=proposal.by,
    )
    if proposal.direct:
        live.journal.record(events.RouteChosen(call=call, route=chosen))
        return None
    kind, sight = class_named(route.task_class, registry.context.data), needs_sight(registry, route.task_class)
    stronger = None if kind.images == "model" else await offers.stronger_than(registry, assignee, sight)
    # What a research worker is given can reach the web.
    files = [] if kind.folder == "temporary" and not kind.images else _attached(registry, live.state)

    def record_and_post(worker: str, task: Outgoing) -> Accepted:
        """The route is stored in the worker's own first step, so that a call cut off leaves no worker without one."""
        started = chosen.model_copy(update={"worker": worker, "stronger": stronger})
        live.journal.record(events.RouteChosen(call=call, route=started))
        return post(worker, replace(task, files=files))

    return (await start_workers(registry, record_and_post, live, proposal.order))[0]


def _attached(registry: SessionRegistry, session: Session) -> list[FileUpload]:
    """What came with the request, such as a mock-up, which the model cannot put into words."""
    messages, request = dict[str, events.Message](), list[events.Message]()
    for event in history(registry.log, session.id, ("message", "turn.started", "message.steered")):
        match event:
            case events.Message(role="user", from_worker=None, resumes=False):
                messages[event.id] = event
            case events.TurnStarted(message=str(id)) if id in messages:
                request = [messages[id]]
            case events.MessageSteered(message=id) if id in messages:
                request.append(messages[id])
    named = [(image.id, image.id) for each in request for image in each.images]
    named += [(file.name, file.id) for each in request for file in each.files]
    folder = registry.context.data.attachments(session.id)
    kept = [(name, folder / id) for name, id in named if (folder / id).is_file()][: attachments.MAX_IMAGES]
    return [FileUpload(name=name, data=base64.b64encode(path.read_bytes()).decode()) for name, path in kept]
