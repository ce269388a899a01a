"""A session's changes and its worktree."""

import click

from bridge.cli.commands.common import finish, json_option, text_of


@click.command()
@click.option("--stat", is_flag=True, help="List the files alone.")
@json_option
@click.argument("session")
def diff(stat: bool, as_json: bool, session: str) -> None:
    """Show what has changed in a session's folder since it began."""
    from bridge.cli.changes import diff

    finish(diff(session, stat, as_json))


@click.command()
@click.option("-m", "--message", help="Commit the result. Without it, the work arrives as uncommitted changes.")
@click.argument("session")
def merge(message: str | None, session: str) -> None:
    """Merge a session's worktree into your files, and remove it."""
    from bridge.cli.changes import merge

    finish(merge(session, None if message is None else text_of(message)))


@click.command()
@click.option("--force", is_flag=True, help="Go ahead although its work is lost.")
@click.argument("session")
def discard(force: bool, session: str) -> None:
    """Remove a session's worktree, if it holds no work."""
    from bridge.cli.changes import discard

    finish(discard(session, force))
