"""A session's changes and its worktree."""

import click

from bridge.cli.commands.common import finish, json_option, text_of

_turn = click.option("--turn", metavar="TURN", help="One turn alone: its number from 1, or `last`.")
_all = click.option("--all", "whole", is_flag=True, help="The whole folder, with what you and others changed there.")


def _view(turn: str | None, whole: bool) -> dict[str, str]:
    if turn is not None and whole:
        raise click.UsageError("Choose either --turn or --all.")
    return {"scope": "folder"} if whole else {} if turn is None else {"turn": turn}


@click.command()
@click.option("--stat", is_flag=True, help="List the files alone.")
@_turn
@_all
@json_option
@click.argument("session", required=False)
def diff(stat: bool, turn: str | None, whole: bool, as_json: bool, session: str | None) -> None:
    """Show what a session has changed. The latest one in this folder if none is named."""
    from bridge.cli.changes import diff

    finish(diff(session, _view(turn, whole), stat, as_json))


@click.command()
@click.option(
    "--hunk", metavar="ID", help="One hunk alone, by the id that `bridge diff` shows on a terminal or in JSON."
)
@_turn
@_all
@click.option("--personal", is_flag=True, help="Go ahead although later edits to the same lines would go too.")
@click.option("--undo", is_flag=True, help="Bring back what the last revert took.")
@click.argument("session")
@click.argument("path", required=False)
def revert(
    hunk: str | None, turn: str | None, whole: bool, personal: bool, undo: bool, session: str, path: str | None
) -> None:
    """Take back a session's changes to one file.

    PATH is as `bridge diff` names it, with the same --turn or --all.
    """
    from bridge.cli.changes import revert

    if undo and (whole or personal or (path, hunk, turn) != (None,) * 3):
        raise click.UsageError("--undo takes only the session.")
    if not undo and path is None:
        raise click.UsageError("Name the file to revert.")
    finish(revert(session, None if undo else {"path": path, "hunk": hunk, "personal": personal, **_view(turn, whole)}))


no_verify_option = click.option("-n", "--no-verify", is_flag=True, help="Skip the repository's hooks.")
unconfined_option = click.option("--unconfined-hooks", is_flag=True, help="Run the hooks outside the sandbox.")


def hook_choice(no_verify: bool, unconfined_hooks: bool) -> str:
    if no_verify and unconfined_hooks:
        raise click.UsageError("Choose either --no-verify or --unconfined-hooks.")
    return "skip" if no_verify else "unconfined" if unconfined_hooks else "run"


@click.command()
@click.option("-m", "--message", required=True, help="The commit's message.")
@click.option("--personal", is_flag=True, help="Go ahead although its files also hold your own uncommitted work.")
@_all
@no_verify_option
@unconfined_option
@click.argument("session")
@click.argument("paths", nargs=-1)
def commit(message: str, personal: bool, whole: bool, session: str, paths: tuple[str, ...], **hooks: bool) -> None:
    """Commit a session's changes.

    It takes those in PATHS, as `bridge diff` names them, or else all but key files.
    """
    from bridge.cli.changes import commit

    request = {"message": text_of(message), "paths": paths or None, "personal": personal, "hooks": hook_choice(**hooks)}
    finish(commit(session, request | _view(None, whole)))


@click.command()
@click.option("-m", "--message", help="Commit the uncommitted work. Without it, that arrives as uncommitted changes.")
@click.option("--squash", is_flag=True, help="Take the changes, and not the worktree's commits.")
@click.option("--into", metavar="BRANCH", help="The branch that the project is on, in place of the worktree's base.")
@click.option("--dry-run", is_flag=True, help="Show what would land, and where.")
@no_verify_option
@unconfined_option
@click.argument("session")
def merge(message: str | None, squash: bool, into: str | None, dry_run: bool, session: str, **hooks: bool) -> None:
    """Merge a session's worktree into your project, and remove it."""
    from bridge.cli.changes import merge

    request = {
        "message": None if message is None else text_of(message),
        "squash": squash,
        "hooks": hook_choice(**hooks),
    }
    finish(merge(session, request | {"target": into}, dry_run))


@click.command()
@click.option("--base", metavar="BRANCH", help="Catch up with this branch, and not with the merge's target.")
@click.argument("session")
def resolve(base: str | None, session: str) -> None:
    """Hand a worktree's conflicts to its agent."""
    from bridge.cli.changes import resolve

    finish(resolve(session, base))


@click.command()
@click.option("--force", is_flag=True, help="Go ahead although it holds work, and set that work aside.")
@click.argument("session")
def discard(force: bool, session: str) -> None:
    """Remove a session's worktree, if it holds no work."""
    from bridge.cli.changes import discard

    finish(discard(session, force))
