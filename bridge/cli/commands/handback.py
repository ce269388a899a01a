"""Handing a session back to its host's own terminal."""

import click

from bridge.cli.commands.common import exit_codes, json_option


@click.command()
@click.option("--print", "only_print", is_flag=True, help="Print the host's command instead of starting it.")
@click.option("--stop", is_flag=True, help="End the session's turn, workers and commands first.")
@json_option
@click.argument("session")
def handback(session: str, only_print: bool, stop: bool, as_json: bool) -> None:
    """Open a session in its host's terminal, without the gate.

    With no terminal, it prints the command. The session shows the turns that you add there when it goes on.
    """
    from bridge.cli.handback import handback

    with exit_codes():
        handback(session, stop, only_print, as_json)
