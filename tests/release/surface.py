"""What this version offers to scripts."""

import click

from bridge.cli.main import main
from bridge.server.openapi import document
from bridge.server.routes import all_routes


def openapi():
    return document(all_routes())


def command_lines(command=main, name="bridge"):
    yield name
    yield from (f"{name} {option}" for each in command.params if isinstance(each, click.Option) for option in each.opts)
    if isinstance(command, click.Group):
        context = click.Context(command)
        for inner in command.list_commands(context):
            yield from command_lines(command.get_command(context, inner), f"{name} {inner}")
