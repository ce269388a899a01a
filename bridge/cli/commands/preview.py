"""Previewing a session's server."""

import click

from bridge.cli.commands.common import finish, json_option


@click.command()
@click.option("--path", default="/", help="The page to start on.")
@click.option("--no-open", is_flag=True, help="Do not open a browser.")
@json_option
@click.argument("session")
@click.argument("port", required=False, type=click.IntRange(1, 65535))
def preview(session: str, port: int | None, path: str, no_open: bool, as_json: bool) -> None:
    """Show a session's dev server in a browser.

    The page can reach that session's servers and nothing else. PORT is needed unless the session has one server.
    """
    from bridge.cli.preview import preview

    finish(preview(session, port, path, not (no_open or as_json), as_json))
