"""A session's key files."""

import click

from bridge.cli.commands.common import finish, json_option, text_of


@click.command()
@click.option("--hide", metavar="FILE", help="Take back the release of FILE, as this command lists it.")
@json_option
@click.argument("session")
def keys(hide: str | None, as_json: bool, session: str) -> None:
    """List a session's key files. Its model does not see their values."""
    from bridge.cli.keys import keys

    finish(keys(session, None if hide is None else text_of(hide), as_json))
