"""`/model`, `/effort` and `/agent`. With no argument each shows the choices, and `default` goes back to the host's."""

import difflib

from bridge.hub.hosts.pool import FAST_MODEL
from bridge.hub.session.agents import agent_named, agents_of, set_agent
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.session.session import LiveSession
from bridge.model.adapter import ModelInfo
from bridge.model.choices import EFFORTS, effort_caveat
from bridge.model.errors import InvalidInput
from bridge.model.events import SessionUpdated
from bridge.model.sessions import Session

DEFAULT = "the host's default"
_MAX_LISTED = 60
_MAX_ID = 200


async def choose_model(registry: SessionRegistry, live: LiveSession, typed: str) -> str:
    models = await registry.hosts.models_of(live.state.host)
    if not typed:
        rows = [each.id if each.name == each.id else f"{each.id}: {each.name}" for each in models[:_MAX_LISTED]]
        more = [f"`bridge hosts models {live.state.host}` lists all {len(models)}."] * (len(models) > _MAX_LISTED)
        return "\n".join([f"{_model_line(live.state, models)} Choose with /model ID:", *rows, *more])
    chosen, caveat = _model_named(typed, models)
    live.journal.record(SessionUpdated(model=chosen))
    if live.state.pause:
        live.next_turn()  # The limit may not bind the new model.
    return _sentences(_model_line(live.state, models), _from_when(live), caveat, _effort_caveat(live.state, models))


async def choose_effort(registry: SessionRegistry, live: LiveSession, typed: str) -> str:
    level = next((each for each in EFFORTS if each == typed.lower()), None)
    if typed and not level and typed.lower() != "default":
        raise InvalidInput(f"`effort` must be one of {', '.join(EFFORTS)} or default, not {typed!r}.")
    if typed:  # Listing the models starts a host, and the next turn says so if its model lacks the level.
        live.journal.record(SessionUpdated(effort=level or ""))
        return _sentences(f"Effort: {level or DEFAULT}.", _from_when(live))
    models = await registry.hosts.models_of(live.state.host)
    now, caveat = f"Effort: {live.state.effort or DEFAULT}.", _effort_caveat(live.state, models)
    model = _in_use(live.state, models)
    offered = model and f"{model.name} has {', '.join(model.efforts) or 'no levels of effort'}."
    return _sentences(now, caveat or offered or f"The levels are {', '.join(EFFORTS)}.")


async def choose_agent(registry: SessionRegistry, live: LiveSession, typed: str) -> str:
    state = live.state
    if not typed:
        agents = await agents_of(registry, state.host, state.cwd)
        rows = [f"{each.name}: {each.description[:100]}".removesuffix(": ") for each in agents]
        choices = "Choose with /agent NAME:" if rows else "The host has no others here."
        return "\n".join([f"Agent: {state.agent or DEFAULT}. {choices}", *rows])
    name = None if typed.lower() == "default" else await agent_named(registry, state.host, state.cwd, typed)
    set_agent(live.journal, name)
    return _sentences(f"Agent: {name or DEFAULT}.", _from_when(live))


def _model_named(typed: str, models: list[ModelInfo]) -> tuple[str, str | None]:
    """Also gives a caveat. A host takes full ids that it does not list, and those have a version or a provider."""
    wanted = typed.casefold()
    if wanted in ("default", FAST_MODEL):
        return wanted.removeprefix("default"), None
    exact = [each.id for each in models if each.id.casefold() == wanted]
    alike = [each.id for each in models if wanted in (each.name.casefold(), each.id.partition("/")[2].casefold())]
    # Code goes to a model that may train on it only if that very one was named.
    if exact or (len(alike) == 1 and not any(each.needs_pick for each in models if each.id in alike)):
        return (exact or alike)[0], None
    near = alike or difflib.get_close_matches(wanted[:_MAX_ID], [each.id for each in models])
    advice = f"Did you mean {' or '.join(near[:3])}?" if near else "/model lists them."
    could_be_id = typed.isprintable() and " " not in typed and not typed.startswith("-") and len(typed) <= _MAX_ID
    if could_be_id and not alike and any(each.isdigit() or each == "/" for each in typed):
        return typed, f"The host does not list it, so the next turn may fail. {advice}"
    raise InvalidInput(f"The host lists no model {typed!r}. {advice}")


def _in_use(state: Session, models: list[ModelInfo]) -> ModelInfo | None:
    return next((each for each in models if (each.id == state.model if state.model else each.default)), None)


def _model_line(state: Session, models: list[ModelInfo]) -> str:
    model = _in_use(state, models)
    if state.model:
        return f"Model: {model.name if model and model.needs_pick else state.model}."
    return f"Model: {DEFAULT}{f', {model.id}' if model and model.id != 'default' else ''}."


def _effort_caveat(state: Session, models: list[ModelInfo]) -> str | None:
    model = _in_use(state, models)
    return effort_caveat(state.effort, model.efforts, model.name) if state.effort and model else None


def _from_when(live: LiveSession) -> str | None:
    return "It holds from the next turn." if live.state.in_turn else None


def _sentences(*parts: str | None) -> str:
    return " ".join(filter(None, parts))
