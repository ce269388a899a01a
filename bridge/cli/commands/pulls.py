"""Pushing a session's work, and its pull request."""

from collections.abc import Callable
from typing import Any

import click

from bridge.cli.commands.changes import hook_choice, no_verify_option, unconfined_option
from bridge.cli.commands.common import (
    agent_option,
    cwd_option,
    effort_option,
    finish,
    host_option,
    json_option,
    mode_option,
    model_option,
    text_of,
)

_PUSH_OPTIONS = (
    click.option("-m", "--message", help="First commit the uncommitted work with this message."),
    click.option("--remote", metavar="NAME", help="The last push's if left out, or else git's default."),
    click.option("--branch", metavar="NAME", help="The branch's name on the remote."),
    click.option("--replace", metavar="COMMIT", help="Force the push, if the remote's branch is at this commit."),
    click.option("--personal", is_flag=True, help="Go ahead although it holds your own uncommitted work."),
    click.option(
        "--key-file", "key_files", multiple=True, metavar="PATH", help="Publish it although it may hold keys."
    ),
    click.option("--dry-run", is_flag=True, help="Show what would be sent, and where."),
    no_verify_option,
    unconfined_option,
    json_option,
    click.argument("session"),
)


def _push_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_PUSH_OPTIONS):
        command = option(command)
    return command


def _request(options: dict[str, Any]) -> dict[str, Any]:
    hooks = hook_choice(options.pop("no_verify"), options.pop("unconfined_hooks"))
    texts = {name: text_of(options[name]) for name in ("message", "title", "body") if options.get(name) is not None}
    return options | texts | {"hooks": hooks}


@click.command()
@_push_options
def push(session: str, dry_run: bool, as_json: bool, **options: Any) -> None:
    """Push a session's branch to the project's remote."""
    from bridge.cli.pulls import push

    finish(push(session, _request(options), dry_run, as_json))


class _CreatesUnlessTold(click.Group):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        is_told = not args or args[0] in (*self.commands, *ctx.help_option_names)
        return super().parse_args(ctx, args if is_told else ["create", *args])


@click.group(cls=_CreatesUnlessTold)
def pr() -> None:
    """Open and follow pull requests, through your gh.

    `bridge pr SESSION` is short for `bridge pr create SESSION`.
    """


@pr.command()
@click.option("-t", "--title", help="In place of the drafted one.")
@click.option("-b", "--body", help="In place of the drafted one. - reads it from standard input.")
@click.option("-e", "--edit", is_flag=True, help="Edit the title and the body in your editor first.")
@click.option("--base", metavar="BRANCH", help="What it merges into. The branch that the work began from if left out.")
@click.option("--draft", is_flag=True, help="Mark it as not ready for review.")
@_push_options
def create(session: str, edit: bool, dry_run: bool, as_json: bool, **options: Any) -> None:
    """Commit and push a session's work, and open a pull request."""
    from bridge.cli.pulls import create

    finish(create(session, _request(options), edit, dry_run, as_json))


@pr.command()
@click.option("--log", "check", metavar="ID", help="Show this check's log instead.")
@json_option
@click.argument("session")
def view(check: str | None, as_json: bool, session: str) -> None:
    """Show a session's pull request, its checks and its comments."""
    from bridge.cli.pulls import view

    finish(view(session, check, as_json))


@pr.command()
@click.option("-m", "--message", help="What to do about them, in your own words.")
@click.argument("session")
@click.argument("ids", nargs=-1)
def send(message: str | None, session: str, ids: tuple[str, ...]) -> None:
    """Send failed checks and comments to the agent.

    It takes those in IDS, as `bridge pr view` names them, or else the ones that it marks as new.
    """
    from bridge.cli.pulls import send

    finish(send(session, {"items": ids or None, "text": message and text_of(message)}))


@pr.command()
@click.option("--keep-branch", is_flag=True, help="Leave the branch on the remote.")
@click.option("--force", is_flag=True, help="Go ahead although it holds other work, and set that aside.")
@click.argument("session")
def clear(keep_branch: bool, force: bool, session: str) -> None:
    """Remove the worktree and the branch of a merged pull request."""
    from bridge.cli.pulls import clear

    finish(clear(session, {"delete_branch": not keep_branch, "force": force}))


@pr.command("list")
@cwd_option
@json_option
def list_topics(cwd: str, as_json: bool) -> None:
    """List the project's open issues and pull requests."""
    from bridge.cli.pulls import list_topics

    finish(list_topics(cwd, as_json))


@pr.command()
@host_option
@mode_option
@model_option
@effort_option
@agent_option
@cwd_option
@click.option("--worktree/--no-worktree", default=True, help="For an issue. A pull request always gets one.")
@click.option("--base", metavar="BRANCH", help="For an issue: the branch to start from.")
@click.option("-m", "--message", help="What to do about it, in your own words.")
@click.argument("topic")
def start(message: str | None, **request: Any) -> None:
    """Start a session from an issue or a pull request, and print its id.

    TOPIC is its number or its URL.
    """
    from bridge.cli.pulls import start

    finish(start(request | {"text": message and text_of(message)}))
