"""The commands and their options. Each imports its own work when run, so that `--help` and `check` start quickly."""

import contextlib
import logging
import os
import sys
from collections.abc import Coroutine, Iterator
from pathlib import Path
from typing import Any, NoReturn

import click

from bridge import __version__
from bridge.cli.chat import chat
from bridge.cli.rules import rules
from bridge.model.decisions import Effect
from bridge.model.errors import BridgeError, InvalidInput
from bridge.model.modes import Mode

FAILED, BAD_USAGE, INTERRUPTED = 1, 2, 130

_MODE = click.Choice([mode.value for mode in Mode], case_sensitive=False)
_host = click.option("--host", required=True, metavar="HOST", help="The agent's program, as `bridge doctor` lists it.")
_mode = click.option("--mode", type=_MODE, default=Mode.ASK.value, show_default=True, help="What the agent may do.")
_model = click.option("--model", help="One of `bridge hosts models HOST`. The host's own default if left out.")
_cwd = click.option(
    "--cwd", type=click.Path(exists=True, file_okay=False, resolve_path=True), default=".", help="The workspace."
)
_images = click.option(
    "--image",
    "images",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="An image to send along. Can be repeated.",
)
_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def _finish(work: Coroutine[Any, Any, int]) -> NoReturn:
    import asyncio

    with _exit_codes():
        sys.exit(asyncio.run(work))


@contextlib.contextmanager
def _exit_codes() -> Iterator[None]:
    try:
        yield
    except BridgeError as error:
        click.echo(f"bridge: {error}", err=True)
        sys.exit(BAD_USAGE if isinstance(error, InvalidInput) else FAILED)
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)


def _text(argument: str) -> str:
    """`-` stands for standard input. Bytes that are not UTF-8 become replacement characters."""
    return (sys.stdin.buffer.read() if argument == "-" else os.fsencode(argument)).decode(errors="replace")


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="bridge")
def main() -> None:
    """Drive coding agents through one permission policy.

    A SESSION is an id from `bridge ls`, or the start of one. Data lives in $BRIDGE_HOME.
    """
    logging.basicConfig(format="bridge: %(message)s", level=logging.WARNING)


@main.command()
@click.option("--port", type=click.IntRange(0, 65535), help="0 picks a free one.  [default: 8787]")
@click.option("--listen", default="127.0.0.1", show_default=True, metavar="ADDRESS", help="The address to listen on.")
@click.option("--no-open", is_flag=True, help="Do not open a browser.")
@click.option("--demo", is_flag=True, help="Need no account: play a scripted model on a sample project.")
def serve(port: int | None, listen: str, no_open: bool, demo: bool) -> None:
    """Run the hub until Ctrl-C."""
    from bridge.cli.serve import serve

    _finish(serve(listen, port, open_browser=not no_open, demo=demo))


@main.command()
@_host
@_mode
@_model
@_cwd
@_images
@click.option("--json", "as_json", is_flag=True, help="Print an event a line.")
@click.argument("prompt")
def run(host: str, mode: str, model: str | None, cwd: str, images: list[Path], as_json: bool, prompt: str) -> None:
    """Run one turn in a new session. A PROMPT of - is read from standard input.

    With no terminal, cards are refused. Exits 0 if the turn completed, 1 if not, and 2 on bad usage.
    """
    from bridge.cli.run import run

    _finish(run({"host": host, "mode": mode, "model": model, "cwd": cwd}, _text(prompt), images, as_json))


@main.command()
@_host
@_mode
@_model
@_cwd
@click.option("--worktree", is_flag=True, help="Work in a copy of the folder, to be merged or discarded.")
def new(host: str, mode: str, model: str | None, cwd: str, worktree: bool) -> None:
    """Start a session and attach to it."""
    from bridge.cli.attach import attach_new

    _finish(attach_new({"host": host, "mode": mode, "model": model, "cwd": cwd, "worktree": worktree}))


@main.command()
@click.option("--class", "task_class", default="general", show_default=True, help="Such as explore, code or review.")
@click.option("--host", "hosts", multiple=True, metavar="HOST", help="Repeat it to try the task on several.")
@click.option("--mode", type=_MODE, help="The class's if left out.")
@_model
@_cwd
@click.option(
    "--session", "parent", metavar="SESSION", help="Its parent. A new one in --cwd if left out."
)
@click.option("--scope", multiple=True, metavar="GLOB", help="The files that it may write. Can be repeated.")
@click.option("--worktree/--no-worktree", default=None, help="By default, a worker that can write gets one.")
@click.option("--about", metavar="WORKER", help="Start from this worker's files, as for a review.")
@click.option("--title", help="A few words for the lists.")
@click.option("--wait", is_flag=True, help="Wait for the result and print it. Implied when no hub is running.")
@_json
@click.argument("task")
def dispatch(
    task: str, hosts: list[str], parent: str | None, cwd: str, wait: bool, as_json: bool, **options: Any
) -> None:
    """Hand a task to a worker, and print its id. A TASK of - is read from standard input.

    After waiting, exits 0 if every worker reported done, and 1 if not.
    """
    from bridge.cli.dispatch import dispatch

    request = options | {"task": _text(task), "scope": options["scope"] or None}
    request["class"] = request.pop("task_class")
    _finish(dispatch(request, hosts, parent, cwd, wait, as_json))


@main.command()
@click.argument("session", required=False)
def attach(session: str | None) -> None:
    """Follow a session live, talk to it and answer its cards. The latest one if none is named."""
    from bridge.cli.attach import attach

    _finish(attach(session))


@main.command()
@_json
def ls(as_json: bool) -> None:
    """List the sessions."""
    from bridge.cli.sessions import list_sessions

    _finish(list_sessions(as_json))


@main.command()
@click.option("--steer", is_flag=True, help="Join the running turn rather than wait for the next.")
@_images
@click.argument("session")
@click.argument("text", nargs=-1, required=True)
def send(steer: bool, images: list[Path], session: str, text: list[str]) -> None:
    """Send a message, or /plan, /build or /mode, to a session of the running hub."""
    from bridge.cli.sessions import send

    _finish(send(session, _text(" ".join(text)), images, steer))


@main.command()
@click.option("--drop-queue", is_flag=True, help="Take the queued messages back too.")
@click.argument("session")
def stop(drop_queue: bool, session: str) -> None:
    """End a session's turn and its commands."""
    from bridge.cli.sessions import stop

    _finish(stop(session, drop_queue))


@main.command()
@click.option("--folder", "folders", multiple=True, type=click.Path(resolve_path=True), help="Counts as the workspace.")
@click.option("--port", "ports", multiple=True, type=click.IntRange(1, 65535), help="A service on this machine.")
@click.option("--revoke", is_flag=True, help="Take these back, which ends the session's running commands.")
@click.argument("session")
def grant(folders: list[str], ports: list[int], revoke: bool, session: str) -> None:
    """Give a session more folders, or let its confined commands reach a local port. Shows what it has."""
    from bridge.cli.sessions import grant

    _finish(grant(session, {"folders": folders, "ports": ports}, revoke))


@main.command()
@click.option("--stat", is_flag=True, help="List the files alone.")
@_json
@click.argument("session")
def diff(stat: bool, as_json: bool, session: str) -> None:
    """Show what has changed in a session's folder since it began."""
    from bridge.cli.changes import diff

    _finish(diff(session, stat, as_json))


@main.command()
@click.option("-m", "--message", help="Commit the result. Without it, the work arrives as uncommitted changes.")
@click.argument("session")
def merge(message: str | None, session: str) -> None:
    """Bring the work in a session's worktree into your files, and remove the worktree."""
    from bridge.cli.changes import merge

    _finish(merge(session, None if message is None else _text(message)))


@main.command()
@click.option("--force", is_flag=True, help="Go ahead although its work is lost.")
@click.argument("session")
def discard(force: bool, session: str) -> None:
    """Remove a session's worktree, if it holds no work."""
    from bridge.cli.changes import discard

    _finish(discard(session, force))


@main.command()
@_mode
@click.option("--cwd", default=".", metavar="DIR", help="The workspace. It need not exist.")
@click.option("--jsonl", is_flag=True, help="Answer each JSON line of standard input: a command, MCP call or packet.")
@_json
@click.argument("command", required=False)
def check(mode: str, cwd: str, jsonl: bool, as_json: bool, command: str | None) -> None:
    """Explain the decision on a shell command, without running it. Quote the COMMAND, or give - for standard input.

    Exits 0 if it is allowed, and 1 if it would get a card or be refused.
    """
    from bridge.cli.check import check_command, check_lines

    if jsonl == (command is not None):
        raise click.UsageError("Give either a COMMAND or --jsonl.")
    with _exit_codes():
        sys.exit(check_lines(mode, cwd) if command is None else check_command(_text(command), mode, cwd, as_json))


@main.command()
@click.option("--session", metavar="SESSION", help="Only this session's.")
@click.option("--path", metavar="PATH", help="Calls that name this file, or anything below this folder.")
@click.option("--rule", metavar="RULE", help="The rule that decided, such as `write` or `secret`.")
@click.option(
    "--outcome",
    type=click.Choice(["allow", "deny", "ask", "pending"], case_sensitive=False),
    help="allow, deny: in the end, with or without a card. ask: it got a card. pending: the card is open.",
)
@click.option("--host", metavar="HOST", help="Only this host's.")
@click.option("--effect", type=click.Choice([effect.value for effect in Effect], case_sensitive=False))
@click.option("--mode", type=_MODE, help="The mode at the time of the call.")
@click.option("--since", metavar="TIME", help="An age such as 30m, 2h or 7d, or an ISO date or time.")
@click.option("--until", metavar="TIME", help="As --since. A date includes that day.")
@click.option("--text", metavar="TEXT", help="Words in the command, the tool's name or the reason.")
@click.option("-n", "--limit", type=click.IntRange(min=0), help="0 for all.  [default: 50, or all with --jsonl]")
@click.option("--jsonl", "--json", "jsonl", is_flag=True, help="Print a decision a line.")
def audit(limit: int | None, jsonl: bool, **filters: str | None) -> None:
    """Search the decisions of all sessions, newest first."""
    from bridge.cli.audit import audit

    _finish(audit({name: value for name, value in filters.items() if value is not None}, limit, jsonl))


@main.command()
@click.option("--prove", is_flag=True, help="Make each host try to write in each mode, with a scripted model.")
@click.option("--host", "names", multiple=True, metavar="HOST", help="With --prove, only this host. Can be repeated.")
@_json
def doctor(prove: bool, names: list[str], as_json: bool) -> None:
    """Check the hosts, their logins and the sandbox. Exits 1 if no host is ready.

    --prove needs no account and works in a scratch home. It exits 1 on a leak, or if nothing could be proved.
    """
    if prove:
        from bridge.cli.prove import run

        _finish(run.prove(names, as_json))
    if names:
        raise click.UsageError("--host goes with --prove.")
    from bridge.cli.doctor import doctor

    _finish(doctor(as_json))


main.add_command(chat)
main.add_command(rules)


@main.group()
def playbooks() -> None:
    """Read and change the playbooks that workers follow."""


@playbooks.command("list")
@_json
def list_playbooks(as_json: bool) -> None:
    """List the shipped playbooks and your own."""
    from bridge.cli.playbooks import list_playbooks

    with _exit_codes():
        list_playbooks(as_json)


@playbooks.command("show")
@click.option("--shipped", is_flag=True, help="The shipped copy, even if you have an override.")
@click.option("--diff", "as_diff", is_flag=True, help="How your override differs from the shipped copy.")
@click.argument("name")
def show_playbook(shipped: bool, as_diff: bool, name: str) -> None:
    """Print a playbook as the next worker would get it."""
    from bridge.cli.playbooks import show

    if shipped and as_diff:
        raise click.UsageError("Give --shipped or --diff, not both.")
    with _exit_codes():
        show(name, shipped, as_diff)


@playbooks.command("edit")
@click.argument("name")
def edit_playbook(name: str) -> None:
    """Change a playbook, or write a new one, in $VISUAL or $EDITOR."""
    from bridge.cli.playbooks import edit

    with _exit_codes():
        edit(name)


@playbooks.command("reset")
@click.argument("name")
def reset_playbook(name: str) -> None:
    """Go back to the shipped copy, or remove a playbook of your own. Your file is kept as a backup."""
    from bridge.cli.playbooks import reset

    with _exit_codes():
        reset(name)


@main.group()
def hosts() -> None:
    """Install hosts and list their models."""


@hosts.command()
@click.argument("names", metavar="[HOST]...", nargs=-1)
def install(names: list[str]) -> None:
    """Put the tested versions in the data folder, with npm. All hosts if none is named."""
    from bridge.cli.hosts import install_named

    _finish(install_named(names))


@hosts.command()
@click.argument("host")
def models(host: str) -> None:
    """List a host's models."""
    from bridge.cli.hosts import list_models

    _finish(list_models(host))
