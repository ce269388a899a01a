"""The `bridge` program."""

import atexit
import gc
import logging

import click

from bridge import __version__
from bridge.cli.collector import collect_rarely
from bridge.cli.commands.index import CommandIndex
from bridge.cli.overview import help_all_option, list_commands
from bridge.model.errors import abridged

_COMMANDS = {
    "hub": ("serve", "doctor", "hosts"),
    "sessions": ("run", "new", "dispatch", "attach", "ls", "send", "stop", "grant"),
    "acp": ("acp",),
    "cards": ("cards", "answer"),
    "restarts": ("continue",),
    "caps": ("budget", "refuse-cards"),
    "limits": ("limits", "resume"),
    "preview": ("preview",),
    "processes": ("ps", "ports"),
    "undo": ("undo",),
    "overrule": ("overrule",),
    "changes": ("diff", "revert", "commit", "merge", "resolve", "discard"),
    "pulls": ("push", "pr"),
    "checks": ("verify", "setup"),
    "evidence": ("check", "audit"),
    "fork": ("fork",),
    "handback": ("handback",),
    "upkeep": ("export", "rm", "disk", "prune", "backup"),
    "keys": ("keys",),
    "files": ("files", "open", "images"),
    "library": ("library",),
    "mcp": ("mcp",),
    "peers": ("peers",),
    "playbooks": ("playbooks",),
    "memory": ("memory",),
    "routing": ("routing",),
    "rules": ("rules",),
    "trust": ("trust",),
    "style": ("style",),
    "notifications": ("away", "devices"),
    "reviewer": ("reviewer",),
    "chat": ("chat",),
    "schedules": ("schedule",),
    "service": ("service",),
    "machines": ("machines",),
}
"""By their modules in `commands/`."""


class _Program(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        list_commands(self, ctx, formatter)

    def invoke(self, ctx: click.Context) -> object:
        collect_rarely()
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            # click quotes a bad value whole.
            if (short := abridged(whole := error.format_message())) == whole:
                raise
            raise click.UsageError(short, error.ctx) from None


@click.group(cls=_Program, commands=CommandIndex(_COMMANDS), context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="bridge")
@help_all_option
def main() -> None:
    """Drive coding agents through one permission policy.

    A SESSION is an id from `bridge ls`, or the start of one. Another machine's is MACHINE:ID. Data lives in
    $BRIDGE_HOME.
    """
    logging.basicConfig(format="bridge: %(message)s", level=logging.WARNING)
    # Python's last collection would take a seventh of a short command's time, to free memory that is about to go.
    atexit.register(gc.freeze)
