"""Overruling the reviewer of `auto` mode."""

import click

from bridge.cli.commands.common import finish, json_option


@click.command()
@json_option
@click.argument("card", metavar="CARD|SESSION")
def overrule(card: str, as_json: bool) -> None:
    """Allow a call that the reviewer denied.

    The agent is told to send it again, and it passes once. For a session, it is the latest denial.
    """
    from bridge.cli.overrule import overrule

    finish(overrule(card, as_json))
