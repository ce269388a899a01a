"""Going on after a restart."""

import click

from bridge.cli.commands.common import finish


@click.command("continue")
@click.argument("session")
def carry_on(session: str) -> None:
    """Go on with a turn that a restart cut off."""
    from bridge.cli.sessions import carry_on

    finish(carry_on(session))
