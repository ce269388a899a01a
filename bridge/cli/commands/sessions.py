"""Starting, following and steering sessions and workers."""

from pathlib import Path
from typing import Any

import click

from bridge.cli.commands.common import (
    MODES,
    agent_option,
    cwd_option,
    effort_option,
    files_option,
    finish,
    host_option,
    images_option,
    json_option,
    mode_option,
    model_option,
    text_of,
)

_base = click.option("--base", metavar="BASE", help="Work in a worktree of this branch, or of a pull request: '#12'.")


@click.command()
@host_option
@mode_option
@model_option
@effort_option
@agent_option
@cwd_option
@_base
@images_option
@files_option
@click.option("--expand", is_flag=True, help="The prompt is your own: expand a /command and @paths in it.")
@click.option("--json", "as_json", is_flag=True, help="Print an event a line.")
@click.argument("prompt")
def run(images: list[Path], files: list[Path], expand: bool, as_json: bool, prompt: str, **request: Any) -> None:
    """Run one turn in a new session. A PROMPT of - is read from standard input.

    With no terminal, cards are refused. Exits 0 if the turn completed, 1 if not, and 2 on bad usage.
    """
    from bridge.cli.run import run

    finish(run(request, text_of(prompt), images, files, expand, as_json))


@click.command()
@host_option
@mode_option
@model_option
@effort_option
@agent_option
@cwd_option
@click.option("--worktree", is_flag=True, help="Work in a copy of the folder, to be merged or discarded.")
@_base
def new(**request: Any) -> None:
    """Start a session and attach to it."""
    from bridge.cli.attach import attach_new

    finish(attach_new(request))


@click.command()
@click.option("--class", "task_class", default="general", show_default=True, help="Such as explore, code or review.")
@click.option("--host", "hosts", multiple=True, metavar="HOST", help="Repeat it to try the task on several.")
@click.option("--mode", type=MODES, help="The class's if left out.")
@model_option
@effort_option
@agent_option
@cwd_option
@click.option("--session", "parent", metavar="SESSION", help="Its parent. A new one in --cwd if left out.")
@click.option("--scope", multiple=True, metavar="GLOB", help="The files that it may write. Can be repeated.")
@click.option("--worktree/--no-worktree", default=None, help="By default, a worker that can write gets one.")
@_base
@click.option("--about", metavar="WORKER", help="Start from this worker's files, as for a review.")
@click.option("--title", help="A few words for the lists.")
@click.option("--wait", is_flag=True, help="Wait for the result and print it. Implied when no hub is running.")
@json_option
@click.argument("task")
def dispatch(
    task: str, hosts: list[str], parent: str | None, cwd: str, wait: bool, as_json: bool, **options: Any
) -> None:
    """Hand a task to a worker, and print its id. A TASK of - is read from standard input.

    After waiting, exits 0 if every worker reported done, and 1 if not.
    """
    from bridge.cli.dispatch import dispatch

    request = options | {"task": text_of(task), "scope": options["scope"] or None}
    request["class"] = request.pop("task_class")
    finish(dispatch(request, hosts, parent, cwd, wait, as_json))


@click.command()
@click.argument("session", required=False)
def attach(session: str | None) -> None:
    """Follow a session live, talk to it and answer its cards. The latest one if none is named."""
    from bridge.cli.attach import attach

    finish(attach(session))


@click.command()
@json_option
def ls(as_json: bool) -> None:
    """List the sessions."""
    from bridge.cli.sessions import list_sessions

    finish(list_sessions(as_json))


@click.command()
@click.option("--steer", is_flag=True, help="Join the running turn rather than wait for the next.")
@images_option
@files_option
@click.option("--expand/--no-expand", default=True, help="Expand a /command and @paths. On if left out.")
@click.argument("session")
@click.argument("text", nargs=-1, required=True)
def send(steer: bool, images: list[Path], files: list[Path], expand: bool, session: str, text: list[str]) -> None:
    """Send a message or a /command to a session. Needs a running hub."""
    from bridge.cli.sessions import send

    finish(send(session, text_of(" ".join(text)), images, files, steer, expand))


@click.command()
@click.option("--drop-queue", is_flag=True, help="Take the queued messages back too.")
@click.option("--all", "every", is_flag=True, help="End what earlier turns left running too, such as a dev server.")
@click.argument("session")
def stop(drop_queue: bool, every: bool, session: str) -> None:
    """End a session's turn and the commands that it began."""
    from bridge.cli.sessions import stop

    finish(stop(session, drop_queue, every))


@click.command()
@click.option("--folder", "folders", multiple=True, type=click.Path(resolve_path=True), help="Counts as the workspace.")
@click.option("--port", "ports", multiple=True, type=click.IntRange(1, 65535), help="A service on this machine.")
@click.option("--revoke", is_flag=True, help="Take these back, which ends the session's running commands.")
@click.argument("session")
def grant(folders: list[str], ports: list[int], revoke: bool, session: str) -> None:
    """Give a session more folders or local ports. Its confined commands can then reach them. Shows what it has."""
    from bridge.cli.sessions import grant

    finish(grant(session, {"folders": folders, "ports": ports}, revoke))
