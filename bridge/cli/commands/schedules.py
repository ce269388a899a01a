"""`bridge schedule`."""

from collections.abc import Callable
from typing import Any

import click

from bridge.cli.commands.caps import SECONDS, budget_option, budget_tokens_option, with_budget
from bridge.cli.commands.common import (
    agent_option,
    cwd_option,
    effort_option,
    finish,
    host_option,
    json_option,
    mode_option,
    model_option,
    text_of,
)

_schedule = click.argument("name", metavar="SCHEDULE")


def _task_options(command: Callable[..., None]) -> Callable[..., None]:
    options = (
        click.option("--at", metavar="TIME", help="Once, at a time such as 02:00 or 2030-01-31T02:00."),
        click.option("--cron", metavar="LINE", help='Repeatedly, such as "30 2 * * mon-fri" or @daily.'),
        click.option("--timezone", metavar="ZONE", help="Such as Europe/Paris. By default, this machine's."),
        *(mode_option, model_option, effort_option, agent_option),
        click.option("--title", help="For the schedule and its runs."),
        click.option("--base", metavar="BRANCH", help="Start each run from this branch, not the present files."),
        *(budget_option, budget_tokens_option),
        click.option("--no-budget", is_flag=True, help="Give its runs no spending limit."),
        click.option("--timeout", type=SECONDS, help="Stop a run that has worked this long, such as 30m. 4h at first."),
        click.option("--refuse-cards/--wait-for-cards", default=None, help="What a run does at a card. It waits."),
        json_option,
    )
    for option in reversed(options):
        command = option(command)
    return command


def _request(no_budget: bool, **options: Any) -> dict[str, Any]:
    if options["at"] is not None and options["cron"] is not None:
        raise click.UsageError("Give --at or --cron, not both.")
    if "budget" in (request := with_budget(options)) and no_budget:
        raise click.UsageError("Give --no-budget or an amount, not both.")
    request |= {name: text_of(request[name]) for name in ("text", "title") if request[name]}
    return {name: value for name, value in request.items() if value is not None} | ({"budget": {}} if no_budget else {})


@click.group()
def schedule() -> None:
    """Have tasks run later, once or by cron. A SCHEDULE is an id from `list`, or the start of one."""


@schedule.command()
@host_option
@cwd_option
@_task_options
@click.argument("text")
def add(as_json: bool, **options: Any) -> None:
    """Store a task, and print its id. Each run gets a worktree of its own. With - as TEXT, read standard input."""
    from bridge.cli import schedules

    if options["at"] is None and options["cron"] is None:
        raise click.UsageError("Say when, with --at or --cron.")
    finish(schedules.add(_request(**options), as_json))


@schedule.command("list")
@json_option
def list_schedules(as_json: bool) -> None:
    """List the schedules, the next to run first. Exits 1 if one cannot be read."""
    from bridge.cli import schedules

    finish(schedules.list_all(as_json))


@schedule.command()
@_schedule
@json_option
def show(name: str, as_json: bool) -> None:
    """Show a schedule's task, its next times and its runs."""
    from bridge.cli import schedules

    finish(schedules.show(name, as_json))


@schedule.command()
@_schedule
@click.option("--text", help="The task. With -, read standard input.")
@click.option("--host", metavar="HOST", help="Another host. That drops the model and the agent.")
@click.option("--cwd", type=click.Path(exists=True, file_okay=False, resolve_path=True), help="Another project.")
@_task_options
def edit(name: str, as_json: bool, **options: Any) -> None:
    """Change what is named, from the next run on."""
    from bridge.cli import schedules

    if not (change := _request(**options)):
        raise click.UsageError("Name what is to change, such as --cron or --text.")
    finish(schedules.change(name, change, as_json))


@schedule.command()
@_schedule
def pause(name: str) -> None:
    """Start no runs until it is resumed."""
    from bridge.cli import schedules

    finish(schedules.change(name, {"paused": True}))


@schedule.command()
@_schedule
@click.option("--at", metavar="TIME", help="A new time, for one whose only time has passed.")
def resume(name: str, at: str | None) -> None:
    """Go on with its next time. Those that passed meanwhile are not made up."""
    from bridge.cli import schedules

    finish(schedules.change(name, {"paused": False, "at": at}))


@schedule.command()
@_schedule
@json_option
def run(name: str, as_json: bool) -> None:
    """Start a run now, and print its session's id."""
    from bridge.cli import schedules

    finish(schedules.run_now(name, as_json))


@schedule.command()
@_schedule
def remove(name: str) -> None:
    """Delete a schedule. Its runs' sessions stay."""
    from bridge.cli import schedules

    finish(schedules.remove(name))
