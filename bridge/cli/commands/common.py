"""Options that several commands share, and how a command ends."""

import contextlib
import os
import sys
from collections.abc import Coroutine, Iterator
from pathlib import Path
from typing import Any, NoReturn

import click

from bridge.cli.hints import runnable
from bridge.model.efforts import EFFORTS
from bridge.model.errors import BridgeError, InvalidInput
from bridge.model.modes import Mode

FAILED, BAD_USAGE, INTERRUPTED = 1, 2, 130
_MAX_INPUT_BYTES = 32 << 20

MODES = click.Choice([mode.value for mode in Mode], case_sensitive=False)
host_option = click.option(
    "--host", required=True, metavar="HOST", help="The agent's program, as `bridge doctor` lists it."
)
mode_option = click.option(
    "--mode", type=MODES, help="What the agent may do. If left out, `default_mode` in config.toml, or else ask."
)
model_option = click.option("--model", help="One of `bridge hosts models HOST`. The host's own default if left out.")
effort_option = click.option(
    "--effort",
    type=click.Choice(EFFORTS, case_sensitive=False),
    help="How hard the model thinks. One that lacks the level gets its nearest.",
)
agent_option = click.option("--agent", metavar="NAME", help="One of the host's own: see `bridge hosts agents HOST`.")
cwd_option = click.option(
    "--cwd", type=click.Path(exists=True, file_okay=False, resolve_path=True), default=".", help="The workspace."
)
images_option = click.option(
    "--image",
    "images",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="An image to send along. Can be repeated.",
)
files_option = click.option(
    "--attach",
    "files",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A file of any kind to send along. Can be repeated.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def finish(work: Coroutine[Any, Any, int]) -> NoReturn:
    import asyncio

    with exit_codes():
        sys.exit(asyncio.run(work))


@contextlib.contextmanager
def exit_codes() -> Iterator[None]:
    try:
        yield
    except BridgeError as error:
        from bridge.cli.terminal import harmless
        from bridge.model.validation import in_plain_words

        click.echo(harmless(runnable(f"bridge: {in_plain_words(str(error))}")), err=True)
        sys.exit(BAD_USAGE if isinstance(error, InvalidInput) else FAILED)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)


def text_of(argument: str) -> str:
    """`-` stands for standard input. Bytes that are not UTF-8 become replacement characters."""
    return (read_input() if argument == "-" else os.fsencode(argument)).decode(errors="replace")


def read_input(one_line: bool = False) -> bytes:
    """Standard input, which may never end."""
    if sys.stdin is None:
        raise click.UsageError("Standard input is closed.")
    try:
        data = (sys.stdin.buffer.readline if one_line else sys.stdin.buffer.read)(_MAX_INPUT_BYTES + 1)
    except OSError as error:
        raise click.UsageError(f"Cannot read standard input: {error.strerror}.") from None
    if len(data) > _MAX_INPUT_BYTES:
        what = "A line of standard input" if one_line else "Standard input"
        raise click.UsageError(f"{what} has more than {_MAX_INPUT_BYTES >> 20} MiB, which is the limit.")
    return data
