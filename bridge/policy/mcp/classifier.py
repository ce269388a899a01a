"""Weighing the evidence: the user's declaration, the name, the server's hints, then the arguments."""

import posixpath
from collections.abc import Iterable, Mapping
from typing import Any

from bridge.model.calls import Mcp
from bridge.policy.mcp import grammar, names, nouns, verbs
from bridge.policy.mcp.arguments import Argument, TooDeepError, flatten, selections, side_effects
from bridge.policy.mcp.locations import Locations, locate
from bridge.policy.mcp.names import Name
from bridge.policy.mcp.report import Evidence, Kind, McpReport, strictest

_HARMLESS = (Kind.READ, Kind.BROWSE)


def classify(call: Mcp, declared: Kind | None = None) -> McpReport:
    """Pure, and never raises. `declared` is the user's own word on this tool."""
    name = names.parse(call.server, call.tool)
    try:
        arguments = list(flatten(call.arguments))
    except TooDeepError:
        return McpReport(Kind.RUN, "its arguments are nested too deeply to read")
    found = locate(name, arguments)
    if declared is None:
        verdict = _infer(name, call.annotations, arguments)
    else:
        verdict = _hold_to_declaration(declared, name, arguments)
    if verdict.kind in _HARMLESS:
        verdict = strictest(verdict, *side_effects(name, arguments))
    if _saves_result(name, found):
        found.outputs += found.subjects
        found.subjects = []
    if declared is None or declared in _HARMLESS:
        verdict = _weigh_paths(verdict, name, found)
    return _report(verdict, name, found)


def _hold_to_declaration(declared: Kind, name: Name, arguments: list[Argument]) -> Evidence:
    """The declaration stands in for the name and the hints. It cannot know what one call's arguments ask for."""
    verdict = Evidence(declared, f"you declared it as `{declared}`")
    if declared not in _HARMLESS:
        return verdict
    return strictest(verdict, *(chosen for chosen in selections(name, arguments) if not chosen.open))


def _infer(name: Name, annotations: Mapping[str, Any] | None, arguments: list[Argument]) -> Evidence:
    named = grammar.judge(name)
    verdict = Evidence(named.kind, f"its name {named.why}", named.open)
    chosen = list(selections(name, arguments))
    hints = annotations if isinstance(annotations, Mapping) else {}
    read_only, destructive = hints.get("readOnlyHint"), hints.get("destructiveHint") is True
    if verdict.open and chosen and grammar.dispatches(name):
        verdict = strictest(*chosen)
        if verdict.kind is Kind.READ:
            return verdict  # the hints of a multiplexed tool describe its worst action
    elif verdict.kind in _HARMLESS:
        verdict = strictest(verdict, *(each for each in chosen if not each.open))
    elif verdict.kind is Kind.WRITE:
        # `str_replace_editor` with the command `view` still counts as a write: the name outranks the argument.
        verdict = strictest(verdict, *(each for each in chosen if each.kind is Kind.RUN and not each.open))
    else:
        verdict = strictest(verdict, *(_as_other(each) for each in chosen))
    if verdict.open and read_only is True and not destructive:
        return Evidence(Kind.READ, "its server says that it only reads")
    # A screenshot tool is marked as writing because it can take a path, which is weighed separately.
    captures = name.has(nouns.BROWSER_VIEWS) and name.in_browser
    if verdict.kind is Kind.READ and (read_only is False or (destructive and read_only is not True)) and not captures:
        return Evidence(Kind.OTHER, "its server says that it changes something")
    return verdict


def _as_other(verdict: Evidence) -> Evidence:
    """Beside a name with another effect, an action that writes must not make the call a mere write."""
    return Evidence(Kind.OTHER, verdict.why) if verdict.kind is Kind.WRITE else verdict


def _saves_result(name: Name, found: Locations) -> bool:
    """Whether a path with a plain key, such as `path`, is where the result goes."""
    if name.in_browser:
        return not name.has(verbs.TRANSFERS - verbs.PRODUCES)
    return name.has(verbs.SAVES) and not found.outputs


def _weigh_paths(verdict: Evidence, name: Name, found: Locations) -> Evidence:
    """A write in the workspace can pass with no card, so a path never turns a call with another effect into one."""
    on_files = not (name.has(nouns.NOT_FILES) or name.about(nouns.MEMORIES) or name.about(nouns.DATABASES))
    produces = verdict.kind is Kind.OTHER and grammar.only_changes_by(name, verbs.PRODUCES)
    if found.outputs and (verdict.kind in _HARMLESS or produces):
        return Evidence(Kind.WRITE, "it is given a file to write")
    edits = verdict.kind is Kind.OTHER and on_files and grammar.only_changes_by(name, verbs.EDITS)
    if edits and found.subjects and not found.hosted:
        return Evidence(Kind.WRITE, "it is given a file to change")
    return verdict


def _report(verdict: Evidence, name: Name, found: Locations) -> McpReport:
    reads, writes, remote = [*found.places], [*found.outputs], False
    if verdict.kind is Kind.WRITE:
        stores_result = bool(found.outputs) and grammar.judge(name).kind in _HARMLESS
        produces = name.has(verbs.SAVES) or grammar.only_changes_by(name, verbs.PRODUCES)
        remote = found.hosted and not (stores_result or produces)
        (reads if stores_result or found.hosted or name.has(verbs.KEEPS_SOURCE) else writes).extend(found.sources)
        (reads if stores_result else writes).extend(found.subjects)
    else:
        reads += found.sources + found.subjects
    if remote and name.hosted:
        # These are what it sends. As writes they would pass the call off as one that stays in the workspace.
        reads, writes = reads + writes, []
    # The server may take a relative path from the folder that the call names, or from its own.
    reads += _under(found.places, [path for path in reads if path not in found.places])
    writes += _under(found.places, writes)
    known = {*reads, *writes}
    mentions = [path for path in found.mentions if path not in known]
    return McpReport(
        verdict.kind, verdict.why, _unique(reads), _unique(writes), _unique(mentions), _unique(found.urls), remote
    )


def _under(folders: list[str], paths: list[str]) -> list[str]:
    return [posixpath.join(folder, path) for folder in _unique(folders) for path in paths if not path.startswith("~")]


def _unique(items: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(items))
