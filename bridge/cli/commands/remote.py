"""Gives the commands that can work on another machine `--machine`, and has them take `MACHINE:ID` for a session."""

import os
import re
from typing import Any

import click
from click.core import ParameterSource

from bridge.cli.machine_choice import (
    REMOTE_COMMANDS,
    SESSION_COMMANDS,
    choose_machine,
    chosen_machine,
    qualified,
    split_name,
)
from bridge.model.errors import InvalidInput

_NAMING = ("session", "sessions", "card", "resume", "parent", "about")
_FOLDERS = ("cwd", "folder", "folders")
_IS_NAMED, _IS_BARE = "bridge.session_is_named", "bridge.session_is_bare"


def offer_machines(command: click.Command, above: str = "") -> click.Command:
    name = f"{above} {command.name}".strip()
    top = name.partition(" ")[0]
    if isinstance(command, click.Group):
        for below in command.commands.values():
            offer_machines(below, name)
    elif {name, top} & {*REMOTE_COMMANDS} and all(each.name != "machine" for each in command.params):
        for each in command.params:
            if each.name in _NAMING and top in SESSION_COMMANDS:
                # What a folder's path means depends on the machine, so that is settled first.
                each.is_eager, each.callback = True, _named
            elif each.name in _FOLDERS:
                each.type = _Folder(each.type)
        about = "Do it on this one of `bridge machines list`."
        options: dict[str, Any] = {"is_eager": True, "expose_value": False, "callback": _chosen}
        command.params.append(click.Option(["--machine"], metavar="NAME", help=about, **options))
    return command


def _chosen(context: click.Context, _: click.Parameter, name: str | None) -> None:
    if name is None:
        if context.meta.get(_IS_BARE) and chosen_machine():
            raise click.UsageError("That names sessions of two machines. A command works on one.")
        return
    if not re.fullmatch(r"[a-z0-9][a-z0-9-]*", name):
        raise click.BadParameter("That is no machine's name. `bridge machines list` has them.")
    _choose(name)


def _choose(machine: str) -> None:
    try:
        choose_machine(machine)
    except InvalidInput as error:
        raise click.UsageError(str(error)) from None


def _named(context: click.Context, _: click.Parameter, value: str | tuple[str, ...] | None) -> object:
    """Hints repeat a name as it was typed, so it gets its machine here."""
    names = (value,) if isinstance(value, str) else value or ()
    for machine, _id in map(split_name, names):
        context.meta[_IS_NAMED] = True
        if machine:
            _choose(machine)
        else:
            context.meta[_IS_BARE] = True
    return qualified(value) if isinstance(value, str) else value and tuple(map(qualified, value))


class _Folder(click.ParamType[Any]):
    """A folder on the chosen machine. Only this machine's can be checked or resolved here."""

    def __init__(self, local: click.ParamType[Any]) -> None:
        self._local = local
        self.name = local.name

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        if not (ctx and param and (machine := chosen_machine())):
            return self._local.convert(value, param, ctx)
        if ctx.get_parameter_source(param.name or "") is ParameterSource.DEFAULT:
            if ctx.meta.get(_IS_NAMED):
                return value  # The session has its folder.
            raise click.UsageError(f"Name a folder on {machine}, with {param.get_error_hint(ctx)}.", ctx)
        if not re.match(r"/|~(/|$)", value):
            self.fail(f"A folder on {machine} must begin with / or, in quotes, with ~/.", param, ctx)
        return os.path.normpath(value)

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> Any:
        return self._local.shell_complete(ctx, param, incomplete)
