"""`bridge chat`."""

import click

from bridge.cli.commands.common import (
    finish,
    json_option,
)

_channel = click.argument("channel", required=False, type=click.Choice(["telegram", "whatsapp_cloud", "whatsapp"]))


@click.group()
def chat() -> None:
    """Ask your projects from Telegram or WhatsApp. Needs a running `bridge serve`.

    CHANNEL can be left out when only one is set up.
    """


@chat.command()
@json_option
def status(as_json: bool) -> None:
    """Show each channel's health, level and owners. Exits 1 if one is failing."""
    from bridge.cli.chat import status

    finish(status(as_json))


@chat.command()
@click.option("--accept-risk", is_flag=True, help="Do not ask about the risk of a ban.")
def link(accept_risk: bool) -> None:
    """Link a WhatsApp account by a QR code."""
    from bridge.cli.chat import link

    finish(link(accept_risk))


@chat.command()
@click.option("--wait", is_flag=True, help="Wait until the code is used, and exit 1 if it lapses.")
@_channel
def pair(wait: bool, channel: str | None) -> None:
    """Print a one-time code. Whoever sends it to the channel becomes an owner."""
    from bridge.cli.chat import pair

    finish(pair(channel, wait))


@chat.command()
@click.option("--hours", type=float, help="How long it lasts, at most 8.  [default: 1 for workspace, else for good]")
@click.argument("level", type=click.Choice(["read-only", "ask", "workspace"], case_sensitive=False))
@_channel
def level(hours: float | None, level: str, channel: str | None) -> None:
    """Set how much a channel's sessions may do."""
    from bridge.cli.chat import change

    finish(change(channel, {"level": level, "hours": hours}))


@chat.command()
@click.argument("time")
@_channel
def summary(time: str, channel: str | None) -> None:
    """Send the owners a daily summary. It comes at TIME, such as 07:30, and `off` ends that."""
    from bridge.cli.chat import change

    finish(change(channel, {"summary_at": "" if time.strip().lower() == "off" else time.strip()}))


@chat.command()
@_channel
def pause(channel: str | None) -> None:
    """Stop a channel's work, and let nothing in or out. All channels if none is named."""
    from bridge.cli.chat import pause

    finish(pause(channel))


@chat.command()
@_channel
def resume(channel: str | None) -> None:
    """End a pause."""
    from bridge.cli.chat import change

    finish(change(channel, {"paused": False}))


@chat.command()
@_channel
def test(channel: str | None) -> None:
    """Send each owner a message. Exits 1 if the service does not take it."""
    from bridge.cli.chat import send_test

    finish(send_test(channel))
