"""`bridge reviewer`."""

from typing import BinaryIO

import click

from bridge.cli.commands.common import finish, json_option


@click.group()
def reviewer() -> None:
    """Try the reviewer of auto mode."""


@reviewer.command()
@click.option("--host", metavar="HOST", help="Whose small model to ask. Needed unless config.toml has `[reviewer]`.")
@click.option("--model", help="With --host, the session's model, whose provider has the small one.")
@click.option("-n", "--limit", type=click.IntRange(min=1), help="Send only the first N calls.")
@json_option
@click.argument("file", type=click.File("rb"), required=False)
def score(host: str | None, model: str | None, limit: int | None, as_json: bool, file: BinaryIO | None) -> None:
    """Put labelled calls to your reviewer. It counts the misses and false alarms. No call is run.

    FILE has a call on each line, as `bridge reviewer calls` prints the shipped ones. Give - for standard input. Each
    call is one request on your login or your API. Exits 1 if any got no answer.
    """
    from bridge.cli.scoring import score_reviewer

    finish(score_reviewer(file, host, model, limit, as_json))


@reviewer.command()
def calls() -> None:
    """Print the shipped labelled calls, as a start for your own."""
    from bridge.hub.reviewer.labelled import shipped_calls

    click.echo(shipped_calls(), nl=False)
