"""`bridge playbooks`."""

import click

from bridge.cli.commands.common import exit_codes, json_option


@click.group()
def playbooks() -> None:
    """Read and change the playbooks that workers follow."""


@playbooks.command("list")
@json_option
def list_playbooks(as_json: bool) -> None:
    """List the shipped playbooks and your own."""
    from bridge.cli.playbooks import list_playbooks

    with exit_codes():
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
    with exit_codes():
        show(name, shipped, as_diff)


@playbooks.command("edit")
@click.argument("name")
def edit_playbook(name: str) -> None:
    """Change a playbook, or write a new one, in $VISUAL or $EDITOR."""
    from bridge.cli.playbooks import edit

    with exit_codes():
        edit(name)


@playbooks.command("reset")
@click.argument("name")
def reset_playbook(name: str) -> None:
    """Go back to the shipped copy, or remove a playbook of your own. Your file is kept as a backup."""
    from bridge.cli.playbooks import reset

    with exit_codes():
        reset(name)
