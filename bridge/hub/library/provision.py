"""What one opening of a host is given from the library."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from bridge.hub.context import Context
from bridge.hub.git.differences import printable
from bridge.hub.library.catalogue import Library, gather, host_libraries
from bridge.hub.library.instructions import Instruction, InstructionPlan, plan_instructions
from bridge.hub.library.site import Site
from bridge.model.calls import Call, Conversation
from bridge.model.errors import HostError, Problem
from bridge.model.library import Entry, HubSkill, Provided
from bridge.model.places import is_within
from bridge.model.sessions import Session
from bridge.model.slash import BUILTIN_NAMES

_LIST_CHARACTERS, _SHORTEST_DESCRIPTION = 24_000, 80
_GENERAL_CHARACTERS, _LIMITED_CHARACTERS = 200_000, 12_000
_INLINE = re.compile(r"!`|```!|(?<!\S)@\S")
_SKILLS = (
    "# Skills\n\nWhen a task matches one of these, or the user names one, first load it with the `skill` tool of the "
    "bridge MCP server, and follow it."
)

Mask = Callable[[str], str]


@dataclass(frozen=True, slots=True)
class Supply:
    provision: Provided = field(default_factory=Provided)
    folders: tuple[str, ...] = ()
    """Those of the skills, which the session may read."""
    warnings: tuple[str, ...] = ()
    plain: frozenset[str] = frozenset()
    """The skills that any host's own tool may load, since the hub would add nothing to their text."""
    keyed: frozenset[Path] = frozenset()
    """What `keyed_files` gave. The host is kept from these, and must be opened anew for any other."""

    def restrict(self, call: Call) -> Call:
        """A model may still try its host's own tool on what the hub has taken over or withholds."""
        if not isinstance(call.action, Conversation):
            return call
        given = {value.strip("/ ") for key, value in call.input.items() if key != "args" and isinstance(value, str)}
        if call.action == Conversation("subagent") and given.intersection(self.provision.refused_agents):
            return replace(call, refusal="This subagent's definition holds one of the project's keys. Use another.")
        skills = {name for each in self.provision.skills if not each.is_command for name in each.names} - self.plain
        if call.action == Conversation("skill") and given.intersection(skills):
            return replace(call, refusal="Load this skill with the `skill` tool of the bridge MCP server.")
        return call


def supply_for(context: Context, session: Session, mask: Mask) -> Supply:
    site = Site.of_session(context, session)
    library, plan = gather(site, session.host, BUILTIN_NAMES), plan_instructions(site, session.host)
    kept = [each for each in kept_by(site, library, session.host) if not _holds_key(each, mask)]
    listed = [each for each in library.entries if each.for_model and each not in kept]
    whole = in_full(plan.given)
    sections = [
        *map(_section, whole),
        *_pointers([each for each in plan.given if each not in whole]),
        *_list(listed, mask),
    ]
    masks = _masks(context, session.host)
    if told := next((each for each in library.entries if _tells_key(each, site, session.host, mask)), None):
        raise HostError(
            Problem.HUB_FAILED,
            f"The description in {told.path} holds the value of one of this project's keys, and no setting keeps "
            "a plugin's skill from the model. Take it out of that file, switch the plugin off, or use another host.",
        )
    agents = [] if masks else list(_refused_agents(library, session.host, mask))
    warnings = [f"The model is not given {printable(str(path))}. {cause}" for path, cause in plan.refused.items()]
    for agent in agents:
        warnings.append(f"The agent {agent.name} is off: {agent.path}, or a skill in it, holds a project's key.")
        if agent.name == session.agent:
            raise HostError(Problem.HUB_FAILED, f"{warnings[-1]} Take the key out, or choose another agent.")
    provision = Provided(
        sections=tuple(map(mask, sections)),
        skills=tuple(_hub_skills(library, kept)),
        given_files=tuple(str(each.path) for each in whole),
        refused_files=tuple(map(str, plan.refused)),
        refused_agents=tuple(each.name for each in agents),
    )
    pointed_at = (str(each.path) for each in plan.given if each not in whole)
    folders = (folder for each in library.entries for folder in readable_for(each, site))
    keyed = frozenset() if masks else _keyed(library, plan, session.host, mask)
    readable = tuple(dict.fromkeys([*folders, *pointed_at]))
    return Supply(provision, readable, tuple(warnings), _plain(library), keyed)


def keyed_files(context: Context, session: Session, mask: Mask) -> frozenset[Path]:
    """Those that hold a key now, of all that the host would read by itself, where no hook sees it. Blocks."""
    if _masks(context, session.host):
        return frozenset()
    site = Site.of_session(context, session)
    return _keyed(gather(site, session.host, BUILTIN_NAMES), plan_instructions(site, session.host), session.host, mask)


def _keyed(library: Library, plan: InstructionPlan, host: str, mask: Mask) -> frozenset[Path]:
    own = (each for each in (*library.entries, *library.subagents) if each.host == host)
    return frozenset(each.path for each in own if _holds_key(each, mask)).union(
        each.path for each in plan.own if mask(each.text) != each.text
    )


def _masks(context: Context, host: str) -> bool:
    return any(module.STYLE.masked for each, module in host_libraries(context) if each.name == host)


def _tells_key(entry: Entry, site: Site, host: str, mask: Mask) -> bool:
    """Whether the host would list a key with a plugin's skill, whatever it is told."""
    if not (entry.scope == "plugin" and entry.host == host and mask(entry.description) != entry.description):
        return False
    return any(module.keeps(entry, ()) for each, module in host_libraries(site.context) if each.name == host)


def kept_by(site: Site, library: Library, host: str) -> list[Entry]:
    """The skills that the host lists by itself. It does not know the project behind a worktree."""
    module = next((module for each, module in host_libraries(site.context) if each.name == host), None)
    subagents = [each for each in library.subagents if each.host == host]
    own = (each for each in library.entries if each.host == host and each.for_model)
    # The host would settle a clash in its own way, and hiding one of a name hides both.
    hidden = (each.found.name for each in library.left_out if each.copy is None and each.found.kind != "subagent")
    clashing = {*library.renamed, *library.renamed.values(), *hidden}
    clear = (each for each in own if clashing.isdisjoint((each.name, *each.aliases)))
    known = (each for each in clear if not site.is_of_origin(each.path))
    return [each for each in known if module and module.keeps(each, subagents)]


def readable_for(entry: Entry, site: Site) -> list[str]:
    """A skill's folder, as named and as its links resolve, unless that would open more than a skill."""
    if entry.folder is None:
        return []
    folders = [str(entry.folder), os.path.realpath(entry.folder)]
    # A folder that only holds a link to a SKILL.md can be any folder.
    is_its_own = os.path.dirname(os.path.realpath(entry.path)) == folders[1] or not os.path.islink(entry.folder)
    larger = filter(None, (site.places.home, site.places.data, site.places.workspace, site.places.origin))
    too_wide = "*" in "".join(folders) or any(is_within(os.path.realpath(each), folders[1]) for each in larger)
    return folders if is_its_own and not too_wide else []


def in_full(given: Sequence[Instruction]) -> list[Instruction]:
    """The others are only named, since a large repository's would fill the context."""
    limited = [each for each in given if each.holds_for]
    whole, room = [], _GENERAL_CHARACTERS
    for each in (each for each in given if not each.holds_for):
        if len(each.text) <= room:
            whole.append(each)
            room -= len(each.text)
    return whole + (limited if sum(len(each.text) for each in limited) <= _LIMITED_CHARACTERS else [])


def _section(given: Instruction) -> str:
    whose = "The user's own, for every project" if given.personal else "The project's"
    limit = f" They hold only for work on {given.holds_for}" if given.holds_for else ""
    return f"# Instructions from {given.path}\n\n{whose}. Follow them.{limit}\n\n{given.text.strip()}"


def _pointers(files: Sequence[Instruction]) -> list[str]:
    lines = [f"- {each.holds_for or 'any file'}: {each.path}" for each in files]
    heading = "# More instructions\n\nBefore you work on one of these, read the file that is named beside it.\n"
    return ["\n".join([heading, *lines])] if lines else []


def _list(skills: Sequence[Entry], mask: Mask) -> list[str]:
    room = max(_LIST_CHARACTERS // max(len(skills), 1), _SHORTEST_DESCRIPTION)
    lines = [f"- {f'{each.name} {each.argument_hint}'.strip()}: {mask(each.description)[:room]}" for each in skills]
    return ["\n".join([_SKILLS, "", *lines])] if lines else []


def _plain(library: Library) -> frozenset[str]:
    plain = (
        each for each in library.entries if each.for_model and not (each.dialect.inline and _INLINE.search(each.body))
    )
    return frozenset(each.name for each in plain) - set(library.renamed.values())


def _hub_skills(library: Library, kept: Sequence[Entry]) -> Iterator[HubSkill]:
    for each in (each for each in library.entries if each not in kept):
        names = dict.fromkeys((library.renamed.get(each.name, each.name), *each.aliases))
        yield HubSkill(each.host, each.path, tuple(names), each.kind == "command")
    kept_names = {name for each in kept for name in (each.name, *each.aliases)}
    for left in library.left_out:
        if left.found.kind != "subagent" and left.found.name not in kept_names:
            yield HubSkill(left.host, left.found.path, (left.found.name,), left.found.kind == "command")


def _refused_agents(library: Library, host: str, mask: Mask) -> Iterator[Entry]:
    for agent in (each for each in library.subagents if each.host == host):
        if any(_holds_key(each, mask) for each in (agent, *filter(None, map(library.find, agent.skills)))):
            yield agent


def _holds_key(entry: Entry, mask: Mask) -> bool:
    return mask(text := f"{entry.description}\n{entry.body}") != text
