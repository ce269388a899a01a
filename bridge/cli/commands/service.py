"""`bridge service`."""

import os
import sys
from typing import Any, NoReturn

import click

from bridge.cli.commands.common import exit_codes, json_option


def _do(verb: str, **options: Any) -> NoReturn:
    from bridge.cli.service import verbs

    with exit_codes():
        sys.exit(getattr(verbs, verb)(verbs.manager_of(os.environ), **options))


@click.group()
def service() -> None:
    """Keep a hub running. It is a systemd user unit or a launchd agent."""


@service.command()
@click.option("--port", type=click.IntRange(0, 65535), help="As for `bridge serve`.")
@click.option("--listen", metavar="ADDRESS", help="As for `bridge serve`.")
@click.option("--no-start", is_flag=True, help="Start it only at the next login.")
@click.option("--print", "only_print", is_flag=True, help="Print the file, and change nothing.")
def install(port: int | None, listen: str | None, no_start: bool, only_print: bool) -> None:
    """Start the hub now and at each login, with this shell's PATH. Run it again when a host has moved."""
    options = [f"--{name}={value}" for name, value in (("port", port), ("listen", listen)) if value is not None]
    _do("install", serve_options=options, start=not no_start, only_print=only_print)


@service.command()
@json_option
def status(as_json: bool) -> None:
    """Show the panel's link, and the hosts that the service finds. Exits 1 unless it serves and is up to date."""
    _do("status", as_json=as_json)


@service.command()
def start() -> None:
    """Start it."""
    _do("start", again=False)


@service.command()
def stop() -> None:
    """Stop it until the next login."""
    _do("stop")


@service.command()
def restart() -> None:
    """Stop it and start it. Do so after an upgrade or a change in config.toml."""
    _do("start", again=True)


@service.command()
@click.option("--follow", "-f", is_flag=True, help="Go on printing.")
def logs(follow: bool) -> None:
    """Print the end of the hub's own output."""
    _do("logs", follow=follow)


@service.command()
def uninstall() -> None:
    """Stop it and remove its file. The data folder stays."""
    _do("uninstall")
