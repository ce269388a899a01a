"""Everything that a call would do, whatever the mode."""

import fnmatch
import functools
import posixpath
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import assert_never
from urllib.parse import unquote, urlsplit

from bridge.model import calls
from bridge.model.decisions import Effect, leading_effect
from bridge.model.pushes import Push, RemoteRead, RemoteWrite
from bridge.policy import mcp, reach, shell
from bridge.policy.control import is_left_to_the_sandbox
from bridge.policy.facts import Facts
from bridge.policy.finding import Finding as Finding
from bridge.policy.hub_tools import examine_tool, saved_by
from bridge.policy.leaving import why_it_must_leave
from bridge.policy.paths import Access, control_below, locate, saved_below, secret_below, trails
from bridge.policy.planted import planted
from bridge.policy.shell import PathUse
from bridge.policy.table import Rule

LEAVE_SANDBOX = "# bridge: unconfined"
"""A comment with which the model asks for a card. Wherever it stands, it only makes the ruling stricter."""
_ASKS_TO_LEAVE = re.compile(r"#\s*bridge:\s*unconfined", re.IGNORECASE)

_APART = "Send the part that reads it as a command of its own, or name the files in it that you need."
_MAX_COMPARED = 200

_TEXT_TOOLS = frozenset(("echo", "printf", "grep", "rg", "git"))
_analysed = functools.lru_cache(maxsize=4)(shell.analyse)
"""The mode, the rules and each guard ask about the same line."""
_REMOVERS = frozenset(("rm", "mv", "rsync", "trash"))
_is_git_lock = re.compile(r".*/\.git/(?:worktrees/[^/]+/)?(?:index|HEAD|shallow|packed-refs|refs/.+)\.lock").fullmatch
_BY_NAME = frozenset(("-name", "-iname"))
_WIDENING = frozenset(("!", "-not", "*"))

_PATH_CLAUSES = {
    Rule.SECRET: "{} holds keys or logins, or is on the blocklist",
    Rule.READ: "it reads {}",
    Rule.READ_OUTSIDE: "it reads {}, which is outside the workspace",
    Rule.WRITE: "it changes {}",
    Rule.WRITE_SCRATCH: "it changes the scratch file {}",
    Rule.WRITE_CONTROL: "it changes {}, which can make programs run later",
    Rule.WRITE_RULES: "it changes {}, which holds the user's rules",
    Rule.WRITE_STYLE: "it changes {}, which is part of the style guide",
    Rule.WRITE_OUTSIDE: "it changes {}, which is outside the workspace",
}


def examine(action: calls.Action, facts: Facts) -> tuple[Effect, list[Finding]]:
    workspace = facts.places.workspace
    match action:
        case calls.Shell():
            return _shell(action, facts)
        case calls.Read():
            uses = [PathUse(path, recursive=action.recursive) for path in action.paths]
            return Effect.READ, [*_paths(uses, "read", workspace, facts), Finding(Rule.READ, "it only reads")]
        case calls.Edit():
            found = list(_named(action.paths, "write", _with_folder(action.memory, facts)))
            return Effect.WRITE, found or [Finding(Rule.WRITE_UNCHECKED, "it edits files that it does not name")]
        case calls.Fetch():
            found = [finding for url in action.urls for finding in _fetch(url, facts)]
            return Effect.NETWORK, [Finding(Rule.WEB, "it only fetches from the web"), *found]
        case calls.Connect():
            return Effect.NETWORK, [Finding(Rule.NETWORK, f"it connects to {action.host}")]
        case calls.Mcp():
            return _mcp(action, facts)
        case calls.Grant():
            return _grant(action, facts)
        case calls.HubTool():
            effect, found = examine_tool(action, facts)
            return effect, [*found, *_named(saved_by(action), "write", facts)]
        case calls.MakeImage():
            made = Finding(Rule.IMAGE, "it has the host's own model make an image, outside the workspace")
            return Effect.OTHER, [made, *_named(action.references, "read", facts)]
        case calls.Conversation():
            return Effect.READ, [Finding(Rule.CONVERSATION, f"it touches only the conversation ({action.what})")]
        case calls.RepositoryChange():
            return Effect.OTHER, [Finding(Rule.REPOSITORY, f"it changes the repository ({action.what})")]
        case calls.Remote(read_only=True):
            return Effect.READ, [Finding(Rule.READ, f"it {action.what}")]
        case calls.Remote():
            return Effect.OTHER, [Finding(Rule.WRITE_OUTSIDE, f"it {action.what}")]
        case calls.Unknown():
            return Effect.OTHER, [Finding(Rule.UNKNOWN, f"its effect is unknown ({action.why})")]
        case Push() | RemoteRead() | RemoteWrite():
            return Effect.NETWORK, [Finding(Rule.NETWORK, "it contacts the project's remote")]
        case calls.Forbidden():
            return Effect.OTHER, [Finding(Rule.FORBIDDEN, f"it would get around the gate ({action.why})")]
        case _:
            assert_never(action)


def _with_folder(folder: str | None, facts: Facts) -> Facts:
    if folder is None:
        return facts
    return replace(facts, places=replace(facts.places, folders=(*facts.places.folders, facts.disk.trail(folder)[-1])))


def _named(paths: Iterable[str], access: Access, facts: Facts) -> Iterator[Finding]:
    return _paths(map(PathUse, paths), access, facts.places.workspace, facts)


def _paths(uses: Iterable[PathUse], access: Access, cwd: str, facts: Facts, command: bool = False) -> Iterator[Finding]:
    for use in uses:
        for rule, path in locate(use, access, cwd, facts, command):
            what = _PATH_CLAUSES[rule].format(path)
            yield Finding(rule, what, path)
            if use.recursive and rule is Rule.WRITE and (control := control_below(path, facts)):
                what = f"it can change anything in {path}, and {control} can make programs run later"
                yield Finding(Rule.WRITE_CONTROL, what, path, hidden_by_sandbox=command)
            if use.recursive and rule is not Rule.SECRET and (secret := secret_below(path, facts)):
                what = f"it reaches everything in {path}, and {secret} holds keys or logins"
                yield Finding(Rule.SECRET, what, hidden_by_sandbox=command)
            if use.recursive and rule is Rule.READ and (saved := saved_below(path, facts)):
                what = f"it reaches everything in {path}, and {saved} holds the saved work of other sessions"
                yield Finding(Rule.READ_OUTSIDE, what, hidden_by_sandbox=command)


def report_on(command: calls.Shell, facts: Facts) -> shell.Report:
    report = _analysed(command.command, facts.places.scratch_folder if facts.sandboxed else "")
    return reach.with_requests(report, command.command)


def _shell(action: calls.Shell, facts: Facts) -> tuple[Effect, list[Finding]]:
    report = report_on(action, facts)
    cwd = posixpath.join(facts.places.workspace, action.cwd or "")
    found = [Finding(Rule.READ, "the command only reads")]
    found += _paths(report.reads, "read", cwd, facts, command=True)
    found += [each for each in _paths([PathUse(cwd)], "read", cwd, facts, command=True) if each.rule is not Rule.READ]
    found += _paths(report.mentions, "mention", cwd, facts, command=True)
    if report.effects & {Effect.EXECUTE, Effect.OTHER}:
        found.append(Finding(Rule.EXECUTE, report.why))
    if Effect.NETWORK in report.effects:
        found.append(Finding(Rule.NETWORK, report.why))
    if _runs_bridge(r"rules (?!list|-)\w|trust\b", report):
        found.append(Finding(Rule.WRITE_RULES, "it changes the user's rules"))
    if _runs_bridge(r"style (?:set|save|edit|write|accept|reject|restore)\b", report):
        found.append(Finding(Rule.WRITE_STYLE, "it changes the style guide"))
    if _runs_bridge(r"memory (?:add|edit|delete|restore)\b|routing (?:ask|pin|unpin)\b", report):
        found.append(Finding(Rule.FORBIDDEN, "it changes the memory or the routes in the user's name"))
    if facts.places.git_runs_programs and not facts.sandboxed and any(map(_is_git, report.commands)):
        found.append(Finding(Rule.EXECUTE, "this repository's config makes git run programs"))
    if Effect.WRITE in report.effects:
        # Like an install, a pull only brings in what others wrote, so a plan may have it on its overlay.
        as_run = Rule.EXECUTE if facts.sandboxed and _only_pulls(report) else Rule.WRITE
        writes = _command_writes(report, cwd, facts)
        found += (replace(each, rule=as_run) if each.rule is Rule.WRITE else each for each in writes)
    return leading_effect(report.effects), found + _in_the_sandbox(action, report, cwd, found, facts)


def asks_to_leave(action: calls.Shell) -> bool:
    return _ASKS_TO_LEAVE.search(action.command) is not None


def _in_the_sandbox(
    action: calls.Shell, report: shell.Report, cwd: str, found: list[Finding], facts: Facts
) -> list[Finding]:
    """What else the line needs in order to work confined, or why it cannot."""
    if asks_to_leave(action):
        return [leaving("the agent asks for that")]
    if not facts.sandboxed:
        return []
    needed = list(_folders_above(report, cwd, found, facts))
    changed = (each.path for each in (*found, *needed) if each.rule is Rule.WRITE_OUTSIDE and each.path)
    wide = (path for path in changed if reach.is_too_wide(path, facts))
    reasons = [leaving(why) for argv in report.commands if (why := why_it_must_leave(argv, facts.files.forges))]
    reasons += [leaving(f"no approval opens {path} to a confined command", path) for path in wide]
    if reasons and (own := planted(report, facts)):
        reasons[0] = replace(
            reasons[0], what=f"{reasons[0].what}, and it runs the workspace's own {', '.join(own[:5])}"
        )
    if reasons or report.plain_file_ops:
        return reasons or needed
    used = (*reach.handed_to_programs(action.command, cwd, facts), *reach.folders_worked_in(action.command, cwd, facts))
    needed += _paths(map(PathUse, used), "read", cwd, facts, command=True)
    for path in (each.path for each in found if each.rule is Rule.READ_OUTSIDE and each.path):
        if reach.is_too_wide(path, facts):
            needed.append(Finding(Rule.TOO_WIDE, f"it would open {path} to the programs that it runs", instead=_APART))
    return needed


def leaving(why: str, path: str | None = None) -> Finding:
    return Finding(Rule.UNCONFINED, f"the whole line would leave the sandbox, since {why}", path)


def _folders_above(report: shell.Report, cwd: str, found: list[Finding], facts: Facts) -> Iterator[Finding]:
    refused = {each.path or "" for each in found if each.rule in (Rule.WRITE_OUTSIDE, Rule.WRITE_CONTROL)}
    for folder in refused.intersection(reach.folders_taken_away(report, cwd, facts)) if refused else ():
        for above in _named([posixpath.dirname(folder)], "write", facts):
            if above.rule in (Rule.WRITE_OUTSIDE, Rule.WRITE_CONTROL):
                yield replace(above, what=f"it takes {folder} out of {above.path}")


def _command_writes(report: shell.Report, cwd: str, facts: Facts) -> Iterator[Finding]:
    uses = list(report.writes)
    if not report.plain_file_ops:
        # `.git` from git itself means a commit or the like, not an edit of its settings.
        uses = [PathUse(posixpath.dirname(use.path) or ".") if _is_git_folder(use) else use for use in uses]
    uses = [use for use in uses if not _is_copied_into(use, report, cwd, facts)]
    # The sandbox keeps git's config and hooks, but not its history.
    removes = any(posixpath.basename(argv[0]) in _REMOVERS or "-delete" in argv for argv in report.commands)
    sweeps = removes and any(removes_everything(argv) and not _only_empty(argv) for argv in report.commands)
    for finding in _paths(uses, "write", cwd, facts, command=True):
        if facts.sandboxed and finding.rule is Rule.WRITE_CONTROL and _runs_nothing(finding.path or "", report, facts):
            yield replace(finding, rule=Rule.WRITE, what=_PATH_CLAUSES[Rule.WRITE].format(finding.path))
            continue
        yield replace(finding, hidden_by_sandbox=False) if sweeps and finding.rule is Rule.WRITE_CONTROL else finding
    if not uses or any(use.dynamic for use in uses):
        yield Finding(Rule.WRITE, report.why)
    if not facts.sandboxed and not report.plain_file_ops:
        yield Finding(Rule.WRITE_UNCHECKED, f"{report.why}, and no sandbox keeps it inside the workspace")


def _is_copied_into(use: PathUse, report: shell.Report, cwd: str, facts: Facts) -> bool:
    if use.dynamic or use.glob or len(report.writes) > _MAX_COMPARED or not reach.is_only_a_destination(use, report):
        return False
    return all(facts.disk.is_folder(trail[-1]) for trail in trails(use, cwd, facts))


def _runs_nothing(path: str, report: shell.Report, facts: Facts) -> bool:
    """A stale lock of git's, or git's ordinary work. The sandbox judges what really reaches the disk."""
    return _is_git_lock(path) is not None or (
        facts.places.holds(path) and is_left_to_the_sandbox(path, report.commands)
    )


def _only_empty(argv: tuple[str, ...]) -> bool:
    return "-empty" in argv and not {*_WIDENING, "-o", "-or"}.intersection(argv)


def removes_everything(argv: tuple[str, ...]) -> bool:
    """Whether it could take a folder whole, as opposed to the files in it that have some name."""
    program = posixpath.basename(argv[0])
    if program == "find":
        return not _BY_NAME.intersection(argv) or bool(_WIDENING.intersection(argv))
    return program in _REMOVERS and not argv[-1].endswith("$?")


def _runs_bridge(verbs: str, report: shell.Report) -> bool:
    return any(
        re.search(rf"(?:^|[ /])bridge (?:{verbs})", " ".join(argv[:8])) and argv[0] not in _TEXT_TOOLS
        for argv in report.commands
    )


def _is_git(argv: tuple[str, ...]) -> bool:
    return bool(argv) and posixpath.basename(argv[0]) == "git"


def _only_pulls(report: shell.Report) -> bool:
    pulls = any(_is_git(argv) and {"pull", "submodule"}.intersection(argv[:4]) for argv in report.commands)
    return pulls and Effect.NETWORK in report.effects and all(map(_is_git_folder, report.writes))


def _is_git_folder(use: PathUse) -> bool:
    return posixpath.basename(use.path) == ".git" and not (use.recursive or use.glob or use.dynamic)


def file_at(url: str) -> str | None:
    """The path of a `file:` address."""
    try:
        parts = urlsplit(url.strip())
    except ValueError:
        return None
    return unquote(parts.path) if parts.scheme == "file" else None


def _fetch(url: str, facts: Facts) -> list[Finding]:
    try:
        parts = urlsplit(url.strip())
    except ValueError:
        return [Finding(Rule.UNKNOWN, "its address cannot be read")]
    if (path := file_at(url)) is not None:
        return list(_named([path], "read", facts))
    return [] if parts.scheme in ("http", "https", "") else [Finding(Rule.UNKNOWN, "it is not a web address")]


_MCP_ROWS = {
    mcp.Kind.READ: (Effect.READ, Rule.READ),
    mcp.Kind.BROWSE: (Effect.OTHER, Rule.WEB),
    mcp.Kind.WRITE: (Effect.WRITE, Rule.WRITE),
    mcp.Kind.RUN: (Effect.OTHER, Rule.REPOSITORY),
    mcp.Kind.OTHER: (Effect.OTHER, Rule.MCP_OTHER),
}


def _mcp(action: calls.Mcp, facts: Facts) -> tuple[Effect, list[Finding]]:
    report = mcp.classify(action, declared_kind(action, facts))
    effect, rule = _MCP_ROWS[report.kind]
    found = [*_named(report.writes, "write", facts), *_named((*report.reads, *action.uploads), "read", facts)]
    found += _named(report.mentions, "mention", facts)
    if rule is Rule.WRITE and (report.remote or not report.writes):
        # These servers run outside the sandbox, so a write is only as contained as its arguments show.
        rule = Rule.WRITE_OUTSIDE if report.remote else Rule.WRITE_UNCHECKED
    return effect, [*found, Finding(rule, report.why)]


def declared_kind(action: calls.Mcp, facts: Facts) -> mcp.Kind | None:
    def spelled(name: str) -> str:  # hosts respell `-` and `.` as `_`
        return re.sub(r"[-.]", "_", name)

    tools = facts.mcp_declarations.get(action.server, {})
    fitting = [name for name in tools if fnmatch.fnmatchcase(spelled(action.tool), spelled(name))]
    # An exact name outranks a glob, and a longer glob a shorter one.
    return tools[max(fitting, key=lambda name: ("*" not in name, len(name)))] if fitting else None


def _grant(action: calls.Grant, facts: Facts) -> tuple[Effect, list[Finding]]:
    effect, found = _shell(action.command, facts) if action.command else (Effect.READ, [])
    effects = {effect}
    found += [*_named(action.write, "write", facts), *_named(action.read, "read", facts)]
    if action.write or action.unreadable:
        effects.add(Effect.WRITE)
    if action.unreadable:
        found.append(Finding(Rule.WRITE_UNCHECKED, "it asks for access in a form that cannot be read"))
    if action.network:
        effects.add(Effect.NETWORK)
        found.append(Finding(Rule.GRANT_NETWORK, "it asks for the network"))
    return leading_effect(effects), found or [Finding(Rule.READ, "it asks for no access")]
