"""`bridge memory`."""

from collections.abc import Callable
from typing import Any

import click

from bridge.cli.commands.common import finish, json_option, text_of

_memory = click.argument("name", metavar="MEMORY")
_FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True)


def _filters(command: Callable[..., None]) -> Callable[..., None]:
    options = (
        click.option("--cwd", "project", type=click.Path(resolve_path=True), help="Only what a session there recalls."),
        click.option("--user", is_flag=True, help="Only those for all projects."),
        click.option("--deleted", is_flag=True, help="The deleted ones instead."),
        click.option("--limit", type=click.IntRange(min=1), help="At most so many."),
        json_option,
    )
    for option in reversed(options):
        command = option(command)
    return command


def _place(cwd: str | None, user: bool) -> dict[str, str | None]:
    if cwd and user:
        raise click.UsageError("Give --cwd or --user, not both.")
    return {"project": cwd} if cwd or user else {}


@click.group()
def memory() -> None:
    """See and correct what agents remember. A MEMORY is an id from `list`, or the start of one."""


@memory.command("list")
@_filters
def list_memories(**options: Any) -> None:
    """List the memories of every project, the newest first."""
    from bridge.cli import memories

    finish(memories.list_all("", **options))


@memory.command()
@click.argument("words", nargs=-1, required=True)
@_filters
def search(words: tuple[str, ...], **options: Any) -> None:
    """Find memories, the best match first."""
    from bridge.cli import memories

    finish(memories.list_all(text_of(" ".join(words)), **options))


@memory.command()
@_memory
@json_option
def show(name: str, as_json: bool) -> None:
    """Show a memory, where it came from, and each change to it."""
    from bridge.cli import memories

    finish(memories.show(name, as_json))


@memory.command()
@click.option("--cwd", type=_FOLDER, help="The project. By default, the one that you are in.")
@click.option("--user", is_flag=True, help="For all projects.")
@json_option
@click.argument("text")
def add(cwd: str | None, user: bool, as_json: bool, text: str) -> None:
    """Store a memory, and print its id. With - as TEXT, read standard input."""
    from bridge.cli import memories

    place = _place(cwd, user) or {"project": str(_FOLDER.convert(".", None, None))}
    finish(memories.add({"text": text_of(text), **place}, as_json))


@memory.command()
@_memory
@click.argument("text", required=False)
@click.option("--cwd", type=_FOLDER, help="Move it to this project.")
@click.option("--user", is_flag=True, help="Make it one for all projects.")
@json_option
def edit(name: str, text: str | None, cwd: str | None, user: bool, as_json: bool) -> None:
    """Replace a memory's text, or move it. With - as TEXT, read standard input."""
    from bridge.cli import memories

    if not (change := _place(cwd, user) | ({} if text is None else {"text": text_of(text)})):
        raise click.UsageError("Give the new TEXT, --cwd or --user.")
    finish(memories.change(name, change, as_json))


@memory.command()
@click.argument("names", metavar="MEMORY...", nargs=-1, required=True)
@click.option("--purge", is_flag=True, help="Erase them and their history for good.")
def delete(names: tuple[str, ...], purge: bool) -> None:
    """Delete memories, so that no session recalls them."""
    from bridge.cli import memories

    finish(memories.delete(names, purge))


@memory.command()
@click.argument("names", metavar="MEMORY...", nargs=-1, required=True)
def restore(names: tuple[str, ...]) -> None:
    """Bring back memories that you deleted or an agent forgot."""
    from bridge.cli import memories

    finish(memories.restore(names))
