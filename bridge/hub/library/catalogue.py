"""The commands, skills and subagents of every host, and which of them a name means."""

import importlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from typing import cast, get_args

from bridge.hub.context import Context
from bridge.hub.library.entries import read_entry
from bridge.hub.library.site import Site, UnusableFile
from bridge.model.adapter import Host
from bridge.model.library import Definition, Entry, HostLibrary, Scope
from bridge.model.sessions import Session

_SCOPES = get_args(Scope)


@dataclass(frozen=True, slots=True)
class LeftOut:
    found: Definition
    host: str
    cause: str
    broken: bool = False
    copy: Entry | None = None
    """Its contents, if it is left out because the library has the same already."""


@dataclass
class Library:
    entries: list[Entry] = field(default_factory=list)
    """Commands and skills, in the order of precedence."""
    subagents: list[Entry] = field(default_factory=list)
    """Of every host. Each works only on its own."""
    bundled: list[Entry] = field(default_factory=list)
    """Those built into the session's host. They are not listed, since no other host has them."""
    left_out: list[LeftOut] = field(default_factory=list)
    renamed: dict[str, str] = field(default_factory=dict)
    """By the longer name of an entry that lost a clash, the name that it lost."""

    def find(self, name: str) -> Entry | None:
        """Takes a name without its slash. Check `for_user` or `for_model` on the result."""
        wanted = _key(name)
        for names_of in (lambda each: [each.name], self._other_names):
            if found := next((each for each in self.entries if wanted in map(_key, names_of(each))), None):
                return found
        endings = [each for each in self.entries if _key(each.name).endswith(f":{wanted}")]
        bundled = next((each for each in self.bundled if each.name == wanted), None)
        return bundled or (endings[0] if len(endings) == 1 else None)

    def _other_names(self, entry: Entry) -> list[str]:
        return [*entry.aliases, *_qualified(replace(entry, name=self.renamed.get(entry.name, entry.name)))]

    def add(self, entry: Entry, taken: set[str]) -> None:
        """One that loses a clash gets a longer name, so that nothing is out of reach."""
        numbered = (f"{entry.host}:{entry.name}-{number}" for number in range(2, len(taken) + 3))
        if _key(name := entry.name) in taken:
            name = next(each for each in (*_qualified(entry), *numbered) if _key(each) not in taken)
            self.renamed[name] = entry.name
        taken.add(_key(name))
        self.entries.append(replace(entry, name=name))


def library_of(context: Context, session: Session, reserved: Collection[str] = ()) -> Library:
    """As it is on the disk now. An entry with a `reserved` name gets a longer one, such as `project:review`."""
    return gather(Site.of_session(context, session), session.host, reserved)


def library_in(context: Context, folder: str, host: str | None = None, reserved: Collection[str] = ()) -> Library:
    """What a new session in `folder` would get."""
    return gather(Site.of_folder(context, folder), host, reserved)


def host_libraries(context: Context) -> Iterator[tuple[Host, HostLibrary]]:
    for host in context.hosts:
        if host.library_module:
            yield host, cast("HostLibrary", importlib.import_module(host.library_module))


def gather(site: Site, own_host: str | None, reserved: Collection[str] = ()) -> Library:
    library, taken = Library(), set(map(_key, reserved))
    found = [(host.name, each) for host, module in host_libraries(site.context) for each in _found(site, module)]
    folders = [*site.own_folders, *site.origin_folders]

    def rank(pair: tuple[str, Definition]) -> tuple[int, int, bool]:
        host, each = pair
        distances = (n for n, folder in enumerate(folders) if each.path.is_relative_to(folder))
        return _SCOPES.index(each.scope), next(distances, 0) if each.scope == "project" else 0, host != own_host

    met: dict[object, Entry] = {}
    for host, each in sorted(found, key=rank):
        try:
            entry = None if each.off else read_entry(each, host, site)
        except UnusableFile as error:
            library.left_out.append(LeftOut(each, host, str(error), broken=True))
            continue
        if entry is None:
            library.left_out.append(LeftOut(each, host, each.off))
        elif each.bundled:
            library.bundled += [entry] if host == own_host else []
        elif entry.kind == "subagent":
            if met.setdefault((host, entry.name), entry) is entry:
                library.subagents.append(entry)
        elif (first := met.setdefault((_key(entry.name), entry.body, entry.description), entry)) is entry:
            library.add(entry, taken)
        else:
            library.left_out.append(LeftOut(each, host, f"It is the same as {first.path}.", copy=entry))
    return library


def _found(site: Site, module: HostLibrary) -> Iterator[Definition]:
    found = module.definitions(site.context.env, [*site.own_folders, *site.origin_folders], site.trusted)
    return (each for each in found if not site.is_of_origin(each.path) or site.is_missing_here(each.path))


def _qualified(entry: Entry) -> tuple[str, ...]:
    return tuple(f"{prefix}:{entry.name}" for prefix in (entry.scope, entry.host, f"{entry.host}:{entry.scope}"))


def _key(name: str) -> str:
    """One host parts a folder from a name with a slash, and another with a colon."""
    return name.casefold().replace("/", ":")
