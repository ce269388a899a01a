"""Starting, following and steering sessions and workers."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from bridge.cli.commands.caps import SECONDS, budget_option, budget_tokens_option, refuse_cards_option, with_budget
from bridge.cli.commands.common import (
    MODES,
    agent_option,
    cwd_option,
    effort_option,
    files_option,
    finish,
    images_option,
    json_option,
    mode_option,
    model_option,
    text_of,
)

_base = click.option("--base", metavar="BASE", help="Work in a worktree of this branch, or of a pull request: '#12'.")
_worktree = click.option("--worktree", is_flag=True, help="Work in a copy of the folder, to be merged or discarded.")
_routed = click.option("--routed", is_flag=True, help="The model picks who does each request: itself or a worker.")
_strict = click.option("--strict", is_flag=True, help="Exit 3 if a call was refused.")
_timeout = click.option("--timeout", type=SECONDS, help="Stop it after this long, such as 90, 10m or 2h.")
_events = click.option("--json", "as_json", is_flag=True, help="Print an event a line, and last a result object.")
_wait_at_limit = click.option(
    "--wait-at-limit", is_flag=True, help="At a usage limit or the day's spending limit, wait rather than fail."
)
_HOW_TO_WAIT = ("as_json", "strict", "timeout", "wait_at_limit")


@click.command()
@click.option("--host", metavar="HOST", help="The agent's program, as `bridge doctor` lists it. Not for --resume.")
@click.option("--resume", metavar="SESSION", help="Go on in this session, with its host, folder and mode.")
@mode_option
@model_option
@effort_option
@agent_option
@cwd_option
@_worktree
@_base
@_routed
@images_option
@files_option
@click.option("--expand", is_flag=True, help="The prompt is your own: expand a /command and @paths in it.")
@click.option(
    "--allow", multiple=True, metavar="RULE", help="For this run: 'npm test', edit:src/, domain:HOST. Can be repeated."
)
@refuse_cards_option
@budget_option
@budget_tokens_option
@_timeout
@_wait_at_limit
@_strict
@_events
@click.argument("prompt")
def run(
    resume: str | None,
    images: list[Path],
    files: list[Path],
    expand: bool,
    allow: list[str],
    prompt: str,
    **request: Any,
) -> None:
    """Run one turn, in a new session or a resumed one. A PROMPT of - is read from standard input.

    With no terminal, cards are refused. Exits 0 if the turn completed, 1 if not, 2 on bad usage, and with --strict 3
    if a call was refused.
    """
    if resume is None and request["host"] is None:
        raise click.UsageError("Missing option '--host'. Name a host, or a session with --resume.")
    from bridge.cli.run import RunPrompt, run
    from bridge.cli.waiting import WaitOptions

    if resume is not None and click.get_current_context().get_parameter_source("cwd") is ParameterSource.DEFAULT:
        request["cwd"] = None
    typed = RunPrompt(text_of(prompt), images, files, expand)
    how = WaitOptions(**{name: request.pop(name) for name in _HOW_TO_WAIT})
    finish(run(with_budget(request), resume, typed, allow, how))


@click.command()
@click.option("--host", metavar="HOST", help="As `bridge doctor` lists it. If left out, the one that you last used.")
@mode_option
@model_option
@effort_option
@agent_option
@cwd_option
@_worktree
@_base
@_routed
@refuse_cards_option
@budget_option
@budget_tokens_option
def new(**request: Any) -> None:
    """Start a session and attach to it."""
    from bridge.cli.attach import attach_new

    finish(attach_new(with_budget(request)))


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
@click.option("--wait", is_flag=True, help="Print its answer, and exit as `bridge run` does. The rest need this.")
@_timeout
@_wait_at_limit
@_strict
@_events
@click.argument("session")
@click.argument("text", nargs=-1, required=True)
def send(
    steer: bool,
    images: list[Path],
    files: list[Path],
    expand: bool,
    wait: bool,
    session: str,
    text: list[str],
    **how: Any,
) -> None:
    """Send a message or a /command to a session. Without --wait, it needs a running hub."""
    if wait:
        from bridge.cli.run import RunPrompt, send_and_wait
        from bridge.cli.waiting import WaitOptions

        typed = RunPrompt(text_of(" ".join(text)), images, files, expand)
        finish(send_and_wait(session, typed, steer, WaitOptions(**how)))
    if any(how.values()):
        raise click.UsageError("--timeout, --wait-at-limit, --strict and --json go with --wait.")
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
