"""The A2A agents that config.toml names."""

import click

from bridge.cli.commands.common import finish, json_option, text_of


@click.command()
@click.option("--check", is_flag=True, help="Fetch each one's agent card. Exits 1 if one cannot be asked.")
@json_option
@click.argument("name", required=False)
def peers(check: bool, as_json: bool, name: str | None) -> None:
    """List the outside agents that sessions can ask.

    With NAME, check that one and show what it offers.
    """
    from bridge.cli.peers import check_peers, list_peers

    finish(check_peers(name and text_of(name), as_json) if check or name else list_peers(as_json))
