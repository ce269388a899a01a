"""`bridge library`."""

import click

from bridge.cli.commands.common import finish, json_option, text_of


@click.command()
@click.option(
    "--project",
    type=click.Path(exists=True, file_okay=False, resolve_path=True),
    default=".",
    help="The project whose files count too. By default, this folder.",
)
@json_option
@click.argument("name", required=False)
def library(project: str, as_json: bool, name: str | None) -> None:
    """Show what each host gets from the library, and why.

    That is every host's commands, skills, subagents and instruction files.
    """
    from bridge.cli.library import show_library

    finish(show_library(project, name and text_of(name), as_json))
