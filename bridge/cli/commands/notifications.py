"""`bridge away` and `bridge devices`."""

import click

from bridge.cli.commands.common import finish, json_option, text_of


@click.command()
@click.option("--hours", type=float, help="Cover this many past hours, whether you were here or not.")
@click.option("--dismiss", is_flag=True, help="Mark it as read, in the panel too.")
@json_option
def away(hours: float | None, dismiss: bool, as_json: bool) -> None:
    """Show what happened while you were away."""
    from bridge.cli.away import away

    finish(away(hours, dismiss, as_json))


@click.group()
def devices() -> None:
    """The phones and browsers that get push messages. Add one in the panel's Settings, on that device.

    DEVICE is a name, an id or the start of one.
    """


@devices.command("list")
@json_option
def list_devices(as_json: bool) -> None:
    """List them, with how their last message went."""
    from bridge.cli.devices import list_devices

    finish(list_devices(as_json))


@devices.command()
@click.option("--name", help="What to call it.")
@click.argument("subscription")
def add(name: str | None, subscription: str) -> None:
    """Add a browser's push subscription, given as JSON. `-` reads it from standard input."""
    from bridge.cli.devices import add

    finish(add(text_of(subscription), name))


@devices.command("set")
@click.option("--name", help="What to call it.")
@click.option("--finished/--no-finished", default=None, help="Whether it hears of work that ended well.")
@click.argument("device")
def change(name: str | None, finished: bool | None, device: str) -> None:
    """Rename a device, or choose what it hears."""
    from bridge.cli.devices import change

    finish(change(device, {"name": name, "finished": finished}))


@devices.command()
@click.argument("device", required=False)
def test(device: str | None) -> None:
    """Send a message to one device, or to all. Exits 1 if a push service does not take it."""
    from bridge.cli.devices import send_test

    finish(send_test(device))


@devices.command()
@click.argument("device")
def remove(device: str) -> None:
    """Send a device no more messages."""
    from bridge.cli.devices import remove

    finish(remove(device))
