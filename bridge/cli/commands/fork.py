"""Forking a session."""

from typing import Any

import click

from bridge.cli.commands.common import MODES, agent_option, effort_option, finish, json_option, text_of


@click.command()
@click.option("--before", metavar="MESSAGE", help="Leave this message out, and all after it. As in `bridge undo --to`.")
@click.option("--host", metavar="HOST", help="The session's own if left out.")
@click.option("--worktree", is_flag=True, help="Work in a new copy, with the files as they were then.")
@click.option("--mode", type=MODES, help="The session's if left out.")
@click.option("--model", help="The session's if left out, or another host's default.")
@effort_option
@agent_option
@click.option("--title", help="A few words for the lists.")
@json_option
@click.argument("session")
@click.argument("text", nargs=-1)
def fork(session: str, text: tuple[str, ...], before: str | None, as_json: bool, **options: Any) -> None:
    """Start a new session with a copy of a conversation.

    It prints the new id. TEXT is its first message, which needs a running hub.
    A TEXT of - is read from standard input.
    """
    from bridge.cli.fork import fork

    finish(fork(session, options | {"text": text_of(" ".join(text)) if text else None}, before, as_json))
