"""A session's background processes, and a project's ports."""

import click

from bridge.cli.commands.common import finish, json_option

_PORT = click.IntRange(1, 65535)


@click.command()
@click.option("--output", metavar="ID", help="Print the end of this one's output.")
@click.option("--stop", metavar="ID", help="End this one and all that it started.")
@json_option
@click.argument("session")
def ps(output: str | None, stop: str | None, as_json: bool, session: str) -> None:
    """List a session's background processes."""
    from bridge.cli.processes import ps

    if output is not None and stop is not None:
        raise click.UsageError("Give either --output or --stop.")
    finish(ps(session, output, stop, as_json))


@click.command()
@click.option("--grant", multiple=True, type=_PORT, metavar="PORT", help="Let all its sessions and checks reach it.")
@click.option("--revoke", multiple=True, type=_PORT, metavar="PORT", help="Take it back, which ends their commands.")
@json_option
@click.argument("folder", default=".", type=click.Path(exists=True, file_okay=False, resolve_path=True))
def ports(grant: list[int], revoke: list[int], as_json: bool, folder: str) -> None:
    """Show or change the local ports granted to a project."""
    from bridge.cli.processes import ports

    finish(ports(folder, grant, revoke, as_json))
