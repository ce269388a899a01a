"""The `bridge` program."""

import atexit
import gc
import logging

import click

from bridge import __version__
from bridge.cli.commands import (
    caps,
    changes,
    chat,
    checks,
    evidence,
    files,
    fork,
    handback,
    hub,
    keys,
    library,
    limits,
    mcp,
    memory,
    notifications,
    overrule,
    playbooks,
    preview,
    processes,
    pulls,
    restarts,
    reviewer,
    rules,
    schedules,
    service,
    sessions,
    trust,
    undo,
    upkeep,
)
from bridge.model.errors import abridged

_COMMANDS = (
    *(hub.serve, hub.doctor, hub.hosts),
    *(sessions.run, sessions.new, sessions.dispatch, sessions.attach),
    *(sessions.ls, sessions.send, sessions.stop, restarts.carry_on, sessions.grant),
    *(caps.budget, caps.refuse_cards),
    *(limits.limits, limits.resume),
    preview.preview,
    *(processes.ps, processes.ports),
    undo.undo,
    overrule.overrule,
    *(changes.diff, changes.revert, changes.commit, changes.merge, changes.resolve, changes.discard),
    *(pulls.push, pulls.pr),
    *(checks.verify, checks.setup),
    *(evidence.check, evidence.audit),
    *(fork.fork, handback.handback),
    *(upkeep.export, upkeep.rm, upkeep.disk, upkeep.prune, upkeep.backup),
    keys.keys,
    *(files.files, files.open_file, files.images),
    *(library.library, mcp.mcp),
    playbooks.playbooks,
    memory.memory,
    *(rules.rules, trust.trust),
    *(notifications.away, notifications.devices),
    reviewer.reviewer,
    chat.chat,
    *(schedules.schedule, service.service),
)


class _Program(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            # click quotes a bad value whole.
            if (short := abridged(whole := error.format_message())) == whole:
                raise
            raise click.UsageError(short, error.ctx) from None


@click.group(cls=_Program, commands=_COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="bridge")
def main() -> None:
    """Drive coding agents through one permission policy.

    A SESSION is an id from `bridge ls`, or the start of one. Data lives in $BRIDGE_HOME.
    """
    logging.basicConfig(format="bridge: %(message)s", level=logging.WARNING)
    # Python's last collection would take a seventh of a short command's time, to free memory that is about to go.
    atexit.register(gc.freeze)
