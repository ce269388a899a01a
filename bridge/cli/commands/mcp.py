"""`bridge mcp`."""

from collections.abc import Callable
from typing import Any

import click

from bridge.cli.commands.common import finish, json_option, text_of

_project_option = click.option(
    "--project",
    type=click.Path(exists=True, file_okay=False, resolve_path=True),
    default=".",
    help="The project whose servers count too. By default, this folder.",
)


def _one_server(command: Callable[..., None]) -> Callable[..., None]:
    options = (
        click.argument("name"),
        click.option("--from", "source", metavar="HOST", help="The host that has it, if several do."),
        click.option(
            "--scope", type=click.Choice(["user", "local", "project"]), help="Which, if that host has several."
        ),
        _project_option,
        json_option,
    )
    for option in reversed(options):
        command = option(command)
    return command


@click.group()
def mcp() -> None:
    """Offer one host's MCP servers to the others."""


@mcp.command("list")
@_project_option
@json_option
def list_servers(project: str, as_json: bool) -> None:
    """Show which host gets which server, and why."""
    from bridge.cli.mcp import show_servers

    finish(show_servers(project, as_json))


@mcp.command()
@_one_server
def share(name: str, **options: Any) -> None:
    """Offer a server to the other hosts."""
    from bridge.cli.mcp import change_share

    finish(change_share(text_of(name), shared=True, **options))


@mcp.command()
@_one_server
def unshare(name: str, **options: Any) -> None:
    """Take that offer back."""
    from bridge.cli.mcp import change_share

    finish(change_share(text_of(name), shared=False, **options))
