"""Usage limits, and paused sessions."""

import click

from bridge.cli.commands.common import finish, json_option


@click.command()
@click.option("--cached", is_flag=True, help="Show what the hosts last said, and start none of them.")
@json_option
def limits(cached: bool, as_json: bool) -> None:
    """Show each subscription's usage windows and reset times."""
    from bridge.cli.limits import limits

    finish(limits(cached, as_json))


@click.command()
@json_option
@click.argument("session")
def resume(as_json: bool, session: str) -> None:
    """Have a paused session try now.

    It pauses again if the limit still holds.
    """
    from bridge.cli.limits import resume

    finish(resume(session, as_json))
