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


_no_verify = click.option("-n", "--no-verify", is_flag=True, help="Skip the repository's hooks.")
_unconfined = click.option("--unconfined-hooks", is_flag=True, help="Run the hooks outside the sandbox.")


def _hooks(no_verify: bool, unconfined_hooks: bool) -> str:
    if no_verify and unconfined_hooks:
        raise click.UsageError("Choose either --no-verify or --unconfined-hooks.")
    return "skip" if no_verify else "unconfined" if unconfined_hooks else "run"


@click.command()
@click.option("-m", "--message", required=True, help="The commit's message.")
@click.option("--personal", is_flag=True, help="Go ahead although a worktree's files hold your own uncommitted work.")
@_no_verify
@_unconfined
@click.argument("session")
@click.argument("paths", nargs=-1)
def commit(message: str, personal: bool, session: str, paths: tuple[str, ...], **hooks: bool) -> None:
    """Commit a session's changes.

    It takes those in PATHS, as `bridge diff` names them, or else all but key files.
    """
    from bridge.cli.changes import commit

    request = {"message": text_of(message), "paths": paths or None, "personal": personal, "hooks": _hooks(**hooks)}
    finish(commit(session, request))


@click.command()
@click.option("-m", "--message", help="Commit the uncommitted work. Without it, that arrives as uncommitted changes.")
@click.option("--squash", is_flag=True, help="Take the changes, and not the worktree's commits.")
@click.option("--dry-run", is_flag=True, help="Show what would land, and where.")
@_no_verify
@_unconfined
@click.argument("session")
def merge(message: str | None, squash: bool, dry_run: bool, session: str, **hooks: bool) -> None:
    """Merge a session's worktree into your project, and remove it."""
    from bridge.cli.changes import merge

    request = {"message": None if message is None else text_of(message), "squash": squash, "hooks": _hooks(**hooks)}
    finish(merge(session, request, dry_run))


@click.command()
@click.option("--force", is_flag=True, help="Go ahead although it holds work, and set that work aside.")
@click.argument("session")
def discard(force: bool, session: str) -> None:
    """Remove a session's worktree, if it holds no work."""
    from bridge.cli.changes import discard

    finish(discard(session, force))
