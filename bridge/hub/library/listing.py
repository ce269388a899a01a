"""The library as a person is shown it: what each host gets, and why."""

import os
from collections.abc import Iterator

from bridge.hub.context import Context
from bridge.hub.git.differences import printable
from bridge.hub.library.catalogue import LeftOut, Library, gather
from bridge.hub.library.instructions import Instruction, InstructionPlan, plan_instructions
from bridge.hub.library.provision import in_full, kept_by
from bridge.hub.library.site import Site
from bridge.hub.settings.home import home_of
from bridge.model.library import Entry, ItemReach, LibraryItem, LibraryListing
from bridge.model.slash import BUILTIN_NAMES

_KINDS = ("command", "skill", "subagent", "instructions")


def listing(context: Context, folder: str | None) -> LibraryListing:
    site = Site.of_folder(context, folder or str(home_of(context.env)))
    hosts = [host.name for host in context.hosts]
    libraries = {host: gather(site, host, BUILTIN_NAMES) for host in hosts}
    plans = {host: plan_instructions(site, host) for host in hosts}
    rows: dict[object, LibraryItem] = {}
    for host in hosts:
        found = [*_entries(site, libraries[host], host), *_instructions(site, plans[host])]
        for item, gets, why in found:
            row = rows.setdefault((item.kind, item.file, item.name), item)
            if all(each.host != host for each in row.hosts):
                row.hosts.append(ItemReach(host=host, gets=gets, why=printable(why)))
    for row in rows.values():
        missing = (host for host in hosts if all(each.host != host for each in row.hosts))
        row.hosts.extend([ItemReach(host=host, gets=False, why="Nothing that it gets names this.") for host in missing])
        row.hosts.sort(key=lambda each: hosts.index(each.host))
    broken = {left.found.path: left.cause for each in libraries.values() for left in each.left_out if left.broken}
    broken |= {path: cause for plan in plans.values() for path, cause in plan.refused.items()}
    return LibraryListing(
        project=folder,
        items=sorted(rows.values(), key=lambda each: (_KINDS.index(each.kind), each.name.casefold())),
        problems=[printable(f"{path}: {cause}") for path, cause in broken.items()],
    )


def _entries(site: Site, library: Library, host: str) -> Iterator[tuple[LibraryItem, bool, str]]:
    kept = kept_by(site, library, host)
    for each in library.entries:
        yield _item(each, library.renamed.get(each.name, each.name)), True, _why(each, library, each in kept)
    titles = {each.name: each.title for each in site.context.hosts}
    for each in library.subagents:
        why = "It is one of its own." if each.host == host else f"It names the tools and models of {titles[each.host]}."
        yield _item(each, each.name), each.host == host, why
    for left in (left for left in library.left_out if not left.broken):
        yield _left_out(left), left.copy is not None, left.cause


def _why(entry: Entry, library: Library, kept: bool) -> str:
    uses = [f"you type /{entry.name}"] if entry.for_user else []
    if entry.for_model:
        uses.append("the model loads it with its host's own tool" if kept else "the model loads it through bridge")
    sentence = f"{', or '.join(uses) or 'neither you nor the model may call it'}."
    sentence = sentence[0].upper() + sentence[1:]
    if (lost := library.renamed.get(entry.name)) is None:
        return sentence
    winner = None if lost.casefold() in BUILTIN_NAMES else library.find(lost)
    return f"{sentence} /{lost} is {winner.path if winner else 'built in'}."


def _item(entry: Entry, name: str) -> LibraryItem:
    return LibraryItem(
        name=name,
        kind=entry.kind,
        source=entry.host,
        scope=entry.scope,
        file=str(entry.path),
        description=entry.description,
        argument_hint=entry.argument_hint,
        hosts=[],
    )


def _left_out(left: LeftOut) -> LibraryItem:
    if left.copy:
        return _item(left.copy, left.copy.name)
    name, file = printable(left.found.name), printable(str(left.found.path))
    return LibraryItem(name=name, kind=left.found.kind, source=left.host, scope=left.found.scope, file=file, hosts=[])


def _instructions(site: Site, plan: InstructionPlan) -> Iterator[tuple[LibraryItem, bool, str]]:
    whole = in_full(plan.given)
    for each in plan.own:
        yield _file(site, each), True, "It loads this by itself."
    for each in plan.given:
        yield _file(site, each), True, "bridge gives it the text." if each in whole else "bridge tells it to read this."
    for each, why in plan.passed_over:
        yield _file(site, each), False, why


def _file(site: Site, found: Instruction) -> LibraryItem:
    inside = site.own_folders and found.path.is_relative_to(site.own_folders[-1])
    notes = [
        f"{label} {value}" for label, value in (("For", found.holds_for), ("Imported by", found.imported_by)) if value
    ]
    return LibraryItem(
        name=printable(os.path.relpath(found.path, site.own_folders[-1]) if inside else str(found.path)),
        kind="instructions",
        source=found.host,
        scope="user" if found.personal else "project",
        file=printable(str(found.path)),
        description=printable(". ".join(notes)),
        hosts=[],
    )
