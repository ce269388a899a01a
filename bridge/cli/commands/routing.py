"""`bridge routing`."""

import click

from bridge.cli.commands.common import effort_option, finish, json_option, model_option


@click.group()
def routing() -> None:
    """Choose when routed sessions ask, and pin routes."""


@routing.command("list")
@json_option
def list_settings(as_json: bool) -> None:
    """Show when a route opens a card, and the pinned routes."""
    from bridge.cli.routing import show

    finish(show(as_json))


@routing.command("ask")
@click.argument("when", type=click.Choice(["always", "unsure", "never"], case_sensitive=False))
def set_ask(when: str) -> None:
    """Choose when a route opens a card."""
    from bridge.cli.routing import set_ask

    finish(set_ask(when))


@routing.command("pin")
@click.option("--direct", is_flag=True, help="The session does it itself.")
@click.option("--host", metavar="HOST", help="A worker on this host does it.")
@model_option
@effort_option
@click.argument("task_class", metavar="CLASS")
def pin(task_class: str, direct: bool, host: str | None, model: str | None, effort: str | None) -> None:
    """Always send a task class to one place."""
    if direct == bool(host) or (direct and (model or effort)):
        raise click.UsageError("Give either --direct, or --host with any of --model and --effort.")
    from bridge.cli.routing import pin

    finish(pin(task_class, {"direct": direct, "host": host, "model": model, "effort": effort}))


@routing.command("unpin")
@click.argument("task_class", metavar="CLASS")
def unpin(task_class: str) -> None:
    """Leave a task class to the model again."""
    from bridge.cli.routing import unpin

    finish(unpin(task_class))
