"""Which instruction files a host loads by itself, and which the hub must give it so that it has each once."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from bridge.hub.git.differences import printable
from bridge.hub.library import front_matter
from bridge.hub.library.catalogue import host_libraries
from bridge.hub.library.site import Site, UnusableFile
from bridge.hub.machine.folder_index import tree_of
from bridge.hub.machine.places import in_home
from bridge.model.library import InstructionFile

_CODE = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|`[^`\n]*`|<!--.*?(?:-->|\Z)", re.DOTALL | re.MULTILINE)
_IMPORT = re.compile(r"(?<!\S)@((?:\\ |[^\s#\0])+)")
_IMPORT_DEPTH, _MAX_IMPORTS = 5, 100
_MAX_FOLDERS, _MAX_NESTED = 20_000, 200
_OTHERS_CODE = {"node_modules", "site-packages", "vendor", "third_party", "target", "dist", "build"}


@dataclass(frozen=True, slots=True)
class Instruction:
    path: Path
    host: str
    """The host that it was written for."""
    text: str
    personal: bool
    """It is the user's own, for every project."""
    extra: bool = False
    holds_for: str = ""
    """The subfolder or the patterns of files to which it is limited."""
    imported_by: Path | None = None


@dataclass
class InstructionPlan:
    own: list[Instruction] = field(default_factory=list)
    """The host loads these by itself."""
    given: list[Instruction] = field(default_factory=list)
    passed_over: list[tuple[Instruction, str]] = field(default_factory=list)
    refused: dict[Path, str] = field(default_factory=dict)


def plan_instructions(site: Site, host: str) -> InstructionPlan:
    """In each folder a host keeps to its own main file, and gets another host's only if it has none."""
    return _Planner(site, host).run()


class _Planner:
    def __init__(self, site: Site, host: str) -> None:
        self._site = site
        self._host = host
        self._modules = {each.name: module for each, module in host_libraries(site.context)}
        self._plan = InstructionPlan()
        self._met: dict[str, Instruction] = {}

    def run(self) -> InstructionPlan:
        places = [(folder, "") for folder in (None, *reversed(self._site.own_folders))]
        places += ((folder, f"{folder}/") for folder in self._nested())
        found = [list(self._found_in(folder, limit)) for folder, limit in places]
        module = self._modules.get(self._host)
        # What the host loads comes first, since any of it can import what the hub would otherwise give.
        for (folder, limit), files in zip(places, found, strict=True):
            for each in (each for each in files if module and each.host == self._host):
                in_place = folder is None or not self._site.is_of_origin(each.path)
                loads = bool(module and in_place and (module.STYLE.nested or not limit))
                self._take(each, loads, loads and bool(module and module.STYLE.imports))
        for files in found:
            main = [each for each in files if not each.extra]
            first = next((each for each in main if each.host == self._host), main[0] if main else None)
            for each in (each for each in files if each.host != self._host):
                if each.extra or first is None or each.host == first.host or self._same_as(each):
                    self._take(each, loads=False, loads_imports=False)
                else:
                    self._plan.passed_over.append((each, f"It gets {first.path} in its place."))
        return self._plan

    def _found_in(self, folder: Path | None, limit: str) -> Iterator[Instruction]:
        for host, module in self._modules.items():
            files = list(module.instructions(self._site.context.env, folder))
            if folder and (origin := self._site.origin_of(folder)):
                behind = module.instructions(self._site.context.env, origin)
                files += (each for each in behind if self._site.is_missing_here(each.path))
            yield from filter(None, (self._read(each, host, folder is None, limit) for each in files))

    def _read(self, file: InstructionFile, host: str, personal: bool, limit: str) -> Instruction | None:
        try:
            text = self._site.read(file.path, of_project=not personal)
        except UnusableFile as error:
            self._plan.refused[file.path] = str(error)
            return None
        if file.extra:
            text, limit = _without_patterns(text, limit)
        return Instruction(file.path, host, text, personal, file.extra, limit) if text.strip() else None

    def _same_as(self, found: Instruction) -> Instruction | None:
        """A copy counts only if it holds for all that `found` does."""
        first = self._met.get(os.path.realpath(found.path)) or self._met.get(found.text.strip())
        return first if first and first.holds_for in ("", found.holds_for) else None

    def _take(self, found: Instruction, loads: bool, loads_imports: bool, depth: int = 0) -> None:
        if first := self._same_as(found):
            if first.path != found.path:
                self._plan.passed_over.append((found, f"It is the same as {first.path}, which it gets."))
            return
        self._met[os.path.realpath(found.path)] = self._met[found.text.strip()] = found
        (self._plan.own if loads else self._plan.given).append(found)
        for path in self._imports(found) if depth < _IMPORT_DEPTH else ():
            if imported := self._read(InstructionFile(path), found.host, found.personal, found.holds_for):
                self._take(replace(imported, imported_by=found.path), loads_imports, loads_imports, depth + 1)

    def _imports(self, found: Instruction) -> Iterator[Path]:
        for written in _IMPORT.findall(_CODE.sub("", found.text))[:_MAX_IMPORTS]:
            name = in_home(written.replace("\\ ", " "), self._site.context.env)
            paths = (os.path.normpath(found.path.parent / each) for each in (name, name.rstrip(".,;:!?)")))
            if path := next(filter(os.path.isfile, paths), None):
                yield Path(path)

    def _nested(self) -> list[Path]:
        """Those of hidden folders, packages and other repositories are not the project's."""
        if not self._site.own_folders:
            return []
        top, found = self._site.own_folders[0], list[Path]()
        names = {name for module in self._modules.values() for name in module.STYLE.names}
        for listing in tree_of(str(top), _MAX_FOLDERS).listings[1:]:
            if ".md" in listing.names and not names.isdisjoint(listing.names.split("/")):
                parts = Path(listing.folder).relative_to(top).parts
                hidden = any(part.startswith(".") or part in _OTHERS_CODE or printable(part) != part for part in parts)
                if not hidden and not any(
                    os.path.isdir(top.joinpath(*parts[: n + 1], ".git")) for n in range(len(parts))
                ):
                    found.append(Path(listing.folder))
        return found[:_MAX_NESTED]


def _without_patterns(text: str, limit: str) -> tuple[str, str]:
    """A rule's front matter can limit it to some files."""
    try:
        fields, body = front_matter.split(text)
    except UnusableFile:
        return text, limit
    paths = fields.get("paths")
    patterns = ", ".join(each for each in (paths if isinstance(paths, list) else [paths]) if isinstance(each, str))
    return body, f"{limit}{patterns}"
