"""Being an editor's agent."""

import click

from bridge.cli.commands.common import agent_option, effort_option, finish, host_option, mode_option, model_option


@click.command()
@host_option
@mode_option
@model_option
@effort_option
@agent_option
def acp(**choices: str | None) -> None:
    """Be an agent for Zed, JetBrains or Neovim.

    The editor starts this command, and speaks the Agent Client Protocol on its standard input and output.
    The options are for new sessions. It uses the running hub, or else a private one.
    """
    from bridge.cli.acp.stdio import serve_editor

    finish(serve_editor(choices))
