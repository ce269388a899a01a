"""What can be dispatched, and where."""

from bridge.hub.hosts.pool import find_program
from bridge.hub.session.registry import SessionRegistry
from bridge.hub.workers.classes import task_classes

_MAX_MODELS = 200


async def catalogue_text(registry: SessionRegistry, with_models_of: str | None, ready: tuple[str, ...] | None) -> str:
    """With `ready`, it offers those hosts, and not all that are installed."""
    context, limits = registry.context, registry.context.config.workers
    lines = ["Classes:"]
    for name, kind in task_classes(context.data).items():
        host = "one that makes images" if (kind.images, kind.host) == ("model", "parent") else kind.host
        defaults = f"host {host}, model {kind.model or 'default'}, mode {kind.mode}"
        defaults += f", effort {kind.effort}" if kind.effort else ""
        lines.append(f"- {name}: {kind.description} ({defaults})")
    installed = (host.name for host in context.hosts if find_program(host, context.env, context.data))
    lines.append(
        f"Hosts: {', '.join(installed if ready is None else ready)}. On any of them, the model `fast` is a quick one."
    )
    if with_models_of:
        models = [each for each in await registry.hosts.models_of(with_models_of) if not each.needs_pick][:_MAX_MODELS]
        named = (
            f"{model.id}{' (default)' if model.default else ''}{'' if model.sees_images else ' (sees no images)'}"
            for model in models
        )
        lines.append(f"Models of {with_models_of}: {', '.join(named)}.")
    lines.append(
        f"Limits: {limits.concurrency} at once, and the rest queue; nested {limits.depth} deep; "
        f"{limits.minutes:g} minutes, ${limits.dollars:g} and {limits.tokens:,} tokens a run."
    )
    return "\n".join(lines)
