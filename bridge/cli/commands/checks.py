"""A project's setup and check."""

import click

from bridge.cli.commands.common import finish, json_option


@click.command()
@click.option("--last", is_flag=True, help="Show the last outcome, and run nothing.")
@click.option("--send", is_flag=True, help="Send a failure to the agent. This needs a running hub.")
@json_option
@click.argument("session")
def verify(session: str, last: bool, send: bool, as_json: bool) -> None:
    """Run the project's check on a session's files.

    It runs in a throwaway layer. The status is 0 only if the files, as they are now, pass a check that the session has
    not changed.
    """
    from bridge.cli.checks import verify

    finish(verify(session, last, send, as_json))


@click.command()
@json_option
@click.argument("session")
def setup(session: str, as_json: bool) -> None:
    """Run the project's setup again in a session's worktree."""
    from bridge.cli.checks import setup

    finish(setup(session, as_json))
