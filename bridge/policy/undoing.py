"""What a checkpoint has to cover before a call runs, and what of the call no rewind can take back."""

import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bridge.model import calls
from bridge.model.checkpoints import Irreversible
from bridge.model.decisions import Decision, Effect, RunPlan, SandboxKind, Writes
from bridge.model.modes import Mode
from bridge.model.places import is_within
from bridge.model.pushes import Push, RemoteWrite
from bridge.policy import mcp
from bridge.policy.facts import Facts
from bridge.policy.findings import declared_kind, report_on
from bridge.policy.guards.commits import steps_by_folder
from bridge.policy.guards.reading import changed_by
from bridge.policy.hub_tools import peer_of, saved_by
from bridge.policy.lending.gh import write_in
from bridge.policy.lending.pushes import describe
from bridge.policy.shell import Report
from bridge.policy.touches import Touch, command_in, touches

_REMOVERS = frozenset(("rm", "shred", "srm", "trash", "trash-put", "rimraf"))
_LAUNCHERS = frozenset(("npx", "pnpx", "bunx"))
_CHECKING_OUT = frozenset(
    (
        *("reset", "checkout", "switch", "restore", "clean", "stash", "rm"),
        *("merge", "pull", "rebase", "cherry-pick", "revert", "am", "bisect"),
    )
)


@dataclass(frozen=True, slots=True)
class Target:
    """A file or a folder that a call plainly removes, overwrites or moves."""

    path: str
    names: tuple[str, ...] = ()
    """If there are any, it takes only what matches one of these globs below `path`."""
    lost: bool = True
    """What is only moved is not."""


@dataclass(frozen=True, slots=True)
class Writing:
    """How the hub learns what a call changes: from `named`, from the sandbox, or else by comparing everything."""

    named: tuple[str, ...] = ()
    watched: bool = False
    opaque: bool = False
    targets: tuple[Target, ...] = ()
    command: bool = False
    """It can leave processes behind that go on writing."""
    checks_out: bool = False
    """Git may change any file of the repository, so also those around a workspace that is only a part of it."""


def writing_of(action: calls.Action, effect: Effect, mode: Mode, plan: RunPlan, facts: Facts) -> Writing | None:
    """Returns None for a call that cannot change the session's folders."""
    if effect is Effect.READ or not mode.can_write:
        return None
    if command := command_in(action):
        if plan.writes not in (Writes.WORKSPACE, Writes.ANYWHERE):
            return None
        report, writes = report_on(command, facts), _writes(action, facts)
        targets = tuple(dict.fromkeys(_targets(action, report, writes, facts)))
        if plan.sandbox is SandboxKind.CONFINED and facts.lists_writes:
            return Writing(watched=True, targets=targets, command=True)
        named = _spellings(writes, facts)
        from_above = any(is_within(root, path) for root in facts.places.roots for path in named)
        if report.plain_file_ops and not (from_above or any(each.use.glob for each in writes)):
            return Writing(named=named, targets=targets, command=True)
        steps = steps_by_folder(action, facts, facts.files.git_aliases)
        checks_out = any(step.name in _CHECKING_OUT for _, step in steps)
        return Writing(opaque=True, targets=targets, command=True, checks_out=checks_out)
    saves = isinstance(action, calls.HubTool) and saved_by(action)
    if saves or isinstance(action, calls.Edit) or (isinstance(action, calls.Mcp) and _may_write(action, facts)):
        named = _spellings(_writes(action, facts), facts)
        opaque = isinstance(action, calls.Mcp) or not named
        return Writing(named=named, opaque=opaque, targets=tuple(map(Target, named)))
    return Writing(opaque=True) if isinstance(action, calls.RepositoryChange | calls.Unknown) else None


def _may_write(action: calls.Mcp, facts: Facts) -> bool:
    report = mcp.classify(action, declared_kind(action, facts))
    return bool(report.writes) or (report.kind not in (mcp.Kind.READ, mcp.Kind.BROWSE) and not report.remote)


def _writes(action: calls.Action, facts: Facts) -> list[Touch]:
    return [each for each in touches(action, facts) if each.access == "write"]


def _itself(path: str, facts: Facts) -> str:
    """The real path of a name, which may be a link's."""
    folder, name = posixpath.split(posixpath.normpath(path))
    return posixpath.join(facts.disk.trail(folder)[-1], name)


def _spellings(writes: Sequence[Touch], facts: Facts) -> tuple[str, ...]:
    """A write may go through a link, or replace it."""
    return tuple(dict.fromkeys(path for each in writes for path in (_itself(each.trail[0], facts), each.path)))


def _targets(action: calls.Action, report: Report, writes: Sequence[Touch], facts: Facts) -> Iterator[Target]:
    replaced = set(changed_by(action, facts))
    for touch in writes:
        if touch.path in replaced and not facts.disk.is_folder(touch.path):
            yield Target(touch.path)
        elif touch.use.recursive and touch.use.path:
            name = posixpath.basename(touch.use.path.rstrip("/"))
            for argv in report.commands:
                yield from _swept(argv, touch, any(_names(word, name, touch) for word in argv[1:]))
    for argv in report.commands:  # The classifier does not know what these take.
        if argv[:1] == ("rimraf",) or (argv[0] in _LAUNCHERS and "rimraf" in argv[1:3]):
            mentioned = (each for each in touches(action, facts) if each.access == "mention")
            yield from (Target(each.path) for each in mentioned if each.use.path in argv)


def _names(word: str, name: str, touch: Touch) -> bool:
    return touch.use.glob or touch.use.dynamic or posixpath.basename(word.rstrip("/")) == name or word in (".", "..")


def _swept(argv: Sequence[str], touch: Touch, names_it: bool) -> Iterator[Target]:
    """What one command of the line takes from a folder that the line writes."""
    program = posixpath.basename(argv[0])
    if program == "git" and "clean" in argv:
        if any(word[:1] == "-" and word[:2] != "--" and "x" in word.lower() for word in argv):
            yield Target(touch.path)
    elif program == "find":
        if "-delete" in argv or _REMOVERS.intersection(map(posixpath.basename, argv)):
            globs = tuple(argv[place + 1] for place, word in enumerate(argv[:-1]) if word in ("-name", "-iname"))
            if "-empty" not in argv or {"-o", "-or", "!", "-not"}.intersection(argv):
                yield Target(touch.path, () if {"!", "-not"}.intersection(argv) else globs)
    elif names_it and (program in _REMOVERS or (program == "rsync" and any("--del" in word for word in argv))):
        if touch.use.dynamic or not _is_found(argv):
            yield Target(touch.path)
    elif names_it and (program == "mv" or argv[:2] == ("git", "mv")) and not touch.use.path.startswith(argv[-1]):
        yield Target(touch.path, lost=False)


def _is_found(argv: Sequence[str]) -> bool:
    """Whether it is what `find -exec` runs, for which the `find` speaks."""
    return all(word[:1] == "-" or word.endswith("$?") for word in argv[1:])


def irreversible(
    action: calls.Action, decision: Decision, plan: RunPlan | None, title: str, facts: Facts
) -> Iterator[Irreversible]:
    """`plan` is that of a command."""
    yield from (Irreversible(kind="unsaved", what=f"No checkpoint holds {each}") for each in facts.files.unsaved)
    yield from (Irreversible(kind="outside", what=f"It changed {path}") for path in decision.beyond_checkpoints)
    match action:
        case Push():
            yield Irreversible(kind="push", what=describe(action).replace("it ", "It ", 1))
        case RemoteWrite():
            yield Irreversible(kind="remote", what=f"`{' '.join(action.argv[:3])}` in {action.repository}")
        case calls.Connect(sends=str(), only_credentials=False):
            yield Irreversible(kind="remote", what=f"A command sent data to {action.host}")
        case calls.Mcp() if decision.effect is not Effect.READ:
            tool = mcp.classify(action, declared_kind(action, facts))
            only_files = tool.kind is mcp.Kind.WRITE and tool.writes and not tool.remote
            if not (only_files or tool.kind is mcp.Kind.BROWSE):
                yield Irreversible(kind="tool", what=f"What {action.tool} did on the MCP server {action.server}")
        case calls.HubTool() if (peer := peer_of(action, facts)) and not peer.read:
            yield Irreversible(kind="remote", what=f"What the peer {action.text('peer')} did when it was asked")
        case calls.HubTool(name="remember"):
            yield Irreversible(kind="tool", what="It added a memory, which `bridge memory` can list and delete")
        case calls.HubTool(name="forget"):
            what = f"It forgot memory {action.text('id')}, which `bridge memory restore` brings back"
            yield Irreversible(kind="tool", what=what)
        case calls.Remote(read_only=False):
            yield Irreversible(kind="remote", what=f"It {action.what}")
        case calls.Unknown():
            yield Irreversible(kind="tool", what=f"What a tool of unknown effect did outside the folder: {title}")
    command = command_in(action)
    if command and plan and plan.sandbox is not SandboxKind.CONFINED and decision.effect is not Effect.READ:
        report = report_on(command, facts)
        steps = steps_by_folder(action, facts, facts.files.git_aliases)
        if any(step.name == "push" and not step.implied for _, step in steps):
            yield Irreversible(kind="push", what=f"What `{title}` pushed")
        elif any(posixpath.basename(argv[0]) == "gh" and write_in(argv) for argv in report.commands):
            yield Irreversible(kind="remote", what=f"What `{title}` changed on the server")
        elif not report.plain_file_ops:
            yield Irreversible(kind="unconfined", what=f"What `{title}` did outside the folder, with no sandbox")
