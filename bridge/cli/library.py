"""The work of `bridge library`. It needs no running hub."""

import itertools
import os
import sys

from bridge.cli.terminal import Terminal, one_line
from bridge.hub.context import Context
from bridge.hub.library.listing import listing
from bridge.hub.machine.places import existing_folder
from bridge.model.errors import NotFound
from bridge.model.library import LibraryItem

_HEADINGS = {"command": "Commands", "skill": "Skills", "subagent": "Subagents", "instructions": "Instructions"}


async def show_library(project: str, name: str | None, as_json: bool) -> int:
    context = Context.of(os.environ)
    found = listing(context, existing_folder(project, "project", context.env))
    if name:
        items = [each for each in found.items if name.lstrip("/").casefold() in each.name.casefold()]
        if not items:
            raise NotFound(f"Nothing in the library has {name!r} in its name. `bridge library` lists it all.")
        found = found.model_copy(update={"items": items, "problems": []})
    if as_json:
        print(found.model_dump_json())
        return 0
    terminal = Terminal(sys.stdout)
    for kind, of_kind in itertools.groupby(found.items, key=lambda each: each.kind):
        terminal.line(_HEADINGS[kind], bold=True)
        for item in of_kind:
            _print_item(item, terminal)
    if not found.items:
        terminal.line("No host has a command, a skill, a subagent or an instruction file here.")
    for problem in found.problems:
        Terminal(sys.stderr).line(f"Cannot use {problem}")
    return 0


def _print_item(item: LibraryItem, terminal: Terminal) -> None:
    title = f"/{item.name} {item.argument_hint}".strip() if item.kind in ("command", "skill") else item.name
    terminal.line(f"  {one_line(title)} ({item.scope}, {item.file})", bold=True)
    if item.description:
        terminal.line(f"    {one_line(item.description)}")
    for gets, why in dict.fromkeys((each.gets, each.why) for each in item.hosts):
        hosts = ", ".join(each.host for each in item.hosts if (each.gets, each.why) == (gets, why))
        terminal.line(f"    {'' if gets else 'not '}{hosts}: {why}")
