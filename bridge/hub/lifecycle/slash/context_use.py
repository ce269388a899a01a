"""`/context`: how full the model's context is, and what is in it. It needs no host."""

import asyncio

from bridge.hub.context import Context
from bridge.hub.git.differences import listed
from bridge.hub.journal.history import history
from bridge.hub.library.instructions import plan_instructions
from bridge.hub.library.provision import in_full
from bridge.hub.library.site import Site
from bridge.hub.lifecycle.slash.choosing import DEFAULT
from bridge.hub.lifecycle.slash.listing import library_for
from bridge.hub.session.registry import SessionRegistry
from bridge.model.requests import Accepted
from bridge.model.sessions import Session
from bridge.model.slash import ContextUse

_NEARLY_FULL = 0.7


async def context_use(registry: SessionRegistry, session: Session) -> Accepted:
    totals, compactions = session.usage, len(history(registry.log, session.id, ("compacted",)))
    use = ContextUse(tokens=totals.context_tokens, window=totals.context_window, compactions=compactions)
    skills = sum(each.for_model for each in (await library_for(registry.context, session)).entries)
    files = await asyncio.to_thread(_instruction_files, registry.context, session)
    cost = "" if totals.cost is None else f", ${totals.cost:.2f}"
    lines = (
        _size(use),
        compactions and f"Compactions: {compactions}.",
        f"Host: {registry.hosts.named(session.host).title}. Model: {session.model or DEFAULT}.",
        f"Effort: {session.effort or DEFAULT}. Agent: {session.agent or DEFAULT}. Mode: {session.mode}.",
        files and f"Instructions: {listed(files)}.",
        skills and f"Skills on offer: {skills}.",
        f"Used so far: {totals.input_tokens:,} tokens in, {totals.output_tokens:,} out{cost}.",
    )
    return Accepted(message=None, note="\n".join(each for each in lines if each), context=use)


def _instruction_files(context: Context, session: Session) -> list[str]:
    plan = plan_instructions(Site.of_session(context, session), session.host)
    return [str(each.path).removeprefix(f"{session.cwd}/") for each in (*plan.own, *in_full(plan.given))]


def _size(use: ContextUse) -> str:
    if use.tokens is None:
        return "Context: its size is known after the model's next answer."
    if not use.window:
        return f"Context: {use.tokens:,} tokens. The host does not say how many the model takes."
    share = use.tokens / use.window
    advice = " /compact makes room." if share >= _NEARLY_FULL else ""
    return f"Context: {use.tokens:,} of {use.window:,} tokens ({share:.0%}).{advice}"
