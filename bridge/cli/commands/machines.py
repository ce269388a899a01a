"""`bridge machines`."""

import click

from bridge.cli.commands.common import finish, json_option, text_of


@click.group()
def machines() -> None:
    """Other machines whose sessions and cards show here. Each runs its own hub, reached with your ssh."""


@machines.command()
@click.option("--program", metavar="PATH", help="Where `bridge` is on that machine, if it is not found.")
@click.option("--data-folder", metavar="PATH", help="Its $BRIDGE_HOME, if that is not the usual one.")
@json_option
@click.argument("name")
@click.argument("ssh_target")
def add(program: str | None, data_folder: str | None, as_json: bool, name: str, ssh_target: str) -> None:
    """Link to a machine, and find or start the hub there. It installs nothing.

    SSH_TARGET is a host of your SSH config, USER@HOST or ssh://USER@HOST:PORT.
    """
    from bridge.cli.machines import add

    given = {"name": name, "target": ssh_target, "program": program, "data_folder": data_folder}
    finish(add({field: value and text_of(value) for field, value in given.items()}, as_json))


@machines.command("list")
@json_option
def list_machines(as_json: bool) -> None:
    """List them, with their links, sessions and cards."""
    from bridge.cli.machines import list_machines

    finish(list_machines(as_json))


@machines.command()
@json_option
@click.argument("name", required=False)
def status(as_json: bool, name: str | None) -> None:
    """Show one machine's link, or each one's. Exits 1 if one is down."""
    from bridge.cli.machines import status

    finish(status(name and text_of(name), as_json))


@machines.command()
@click.argument("name")
def connect(name: str) -> None:
    """Try a link now, and start the hub there if it was stopped."""
    from bridge.cli.machines import connect_now

    finish(connect_now(text_of(name)))


@machines.command()
@click.argument("name")
def remove(name: str) -> None:
    """End a link. The hub there, and its work, go on."""
    from bridge.cli.machines import remove

    finish(remove(text_of(name)))


@machines.command(hidden=True)
@click.option("--data-folder", help="The data folder of the hub.")
@click.option("--stopped-in-boot", type=float, help="Start no hub, unless the machine has booted since this time.")
@click.option("--not-beside", metavar="FILE", help="Refuse a data folder that has this file of the other hub's.")
def relay(data_folder: str | None, stopped_in_boot: float | None, not_beside: str | None) -> None:
    """Be the far end of a link, on standard input and output."""
    from bridge.cli.machine_relay import relay

    finish(relay(data_folder, stopped_in_boot, not_beside))
