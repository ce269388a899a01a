"""`bridge style`."""

from typing import BinaryIO

import click

from bridge.cli.commands.common import exit_codes, json_option

project_option = click.option(
    "--project", type=click.Path(exists=True, file_okay=False, resolve_path=True), default=".", help="A folder in it."
)


@click.group()
def style() -> None:
    """Read and change a project's style guide."""


@style.command("show")
@project_option
@json_option
def show_style(project: str, as_json: bool) -> None:
    """Print the principles and tokens."""
    from bridge.cli.style import show

    with exit_codes():
        show(project, as_json)


@style.command("set")
@project_option
@click.argument("name")
@click.argument("value")
def set_token(project: str, name: str, value: str) -> None:
    """Set one token, as in `color.accent '#0f6b62'`.

    VALUE is CSS, an alias such as {color.accent}, or JSON. null removes a token or a group.
    """
    from bridge.cli.style import set_token

    with exit_codes():
        set_token(project, name, value)


@style.command("edit")
@project_option
def edit_style(project: str) -> None:
    """Change the guide as JSON, in $VISUAL or $EDITOR."""
    from bridge.cli.style import edit

    with exit_codes():
        edit(project)


@style.command("save")
@project_option
@click.option("--patch", is_flag=True, help="FILE is a JSON merge patch, not the whole guide.")
@click.argument("file", type=click.File("rb"))
def save_style(project: str, patch: bool, file: BinaryIO) -> None:
    """Save a file of W3C design tokens as the guide.

    - is standard input.
    """
    from bridge.cli.style import save

    with exit_codes():
        save(project, file, patch)


@style.command("write")
@project_option
def write_style(project: str) -> None:
    """Make the other three files again from tokens.json."""
    from bridge.cli.style import apply_patch

    with exit_codes():
        apply_patch(project, {})


@style.command("proposals")
@json_option
@click.argument("id", required=False)
def list_proposals(as_json: bool, id: str | None) -> None:
    """List the open proposals, or show one."""
    from bridge.cli.style import list_proposals, show_proposal

    with exit_codes():
        if id:
            show_proposal(id, as_json)
        else:
            list_proposals(as_json)


@style.command("accept")
@click.option("--anyway", is_flag=True, help="Even if it replaces what has been changed since it was made.")
@click.argument("id")
def accept_proposal(anyway: bool, id: str) -> None:
    """Accept a proposal, and write the guide's files."""
    from bridge.cli.style import accept

    with exit_codes():
        accept(id, anyway)


@style.command("reject")
@click.option("-m", "--message", help="Why, for the agent.")
@click.argument("id")
def reject_proposal(message: str | None, id: str) -> None:
    """Reject a proposal."""
    from bridge.cli.style import reject

    with exit_codes():
        reject(id, message)


@style.command("history")
@project_option
@click.argument("revision", required=False)
def style_history(project: str, revision: str | None) -> None:
    """List the revisions, or compare one with the guide."""
    from bridge.cli.style import history

    with exit_codes():
        history(project, revision)


@style.command("restore")
@project_option
@click.argument("revision")
def restore_style(project: str, revision: str) -> None:
    """Save an earlier revision as a new one."""
    from bridge.cli.style import restore

    with exit_codes():
        restore(project, revision)
