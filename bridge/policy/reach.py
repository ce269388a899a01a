"""What a line needs of the disk in order to work confined, beyond the paths that it plainly reads and writes."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace

from bridge.model.decisions import Effect
from bridge.model.places import is_within
from bridge.policy.facts import Facts
from bridge.policy.paths import locate, trails
from bridge.policy.shell import PathUse, Report
from bridge.policy.shell.parts import Part, take_apart
from bridge.policy.shell.paths import path_use
from bridge.policy.shell.state import inside
from bridge.policy.shell.values import HOME
from bridge.policy.table import Rule

ASK_TO_READ, ASK_TO_WRITE = "# bridge: read PATH", "# bridge: write PATH"
"""Lines with which the model asks for a path that its command does not name."""
_asked_for = re.compile(r"^[ \t]*# ?bridge: ?(read|write) +(\S.*)$", re.IGNORECASE | re.MULTILINE).findall

# A mount of these, even a read-only one, would let a program talk to the machine's services or its kernel.
_SERVICES = ("/run", "/var/run", "/private/var/run", "/dev", "/proc", "/sys")
_MAX_WORDS = 300


def with_requests(report: Report, line: str) -> Report:
    """A request counts as a use, so the mode, the rules and the guards judge it as they do any other."""
    for access, typed in _asked_for(line)[:_MAX_WORDS] if "bridge:" in line.lower() else ():
        path = re.sub(r"^\$HOME\b|^\$\{HOME\}", "~", typed.strip().strip("'\"`"))
        use = PathUse(path, recursive=True)
        if access.lower() == "read":
            report = replace(report, reads=(*report.reads, use))
        else:
            report = replace(
                report,
                effects=report.effects - {Effect.READ} | {Effect.WRITE},
                why=report.why or "it asks to change a path",
                writes=(*report.writes, use),
                content_kept=report.content_kept | ({use} - set(report.writes)),
            )
    return report


def is_too_wide(path: str, facts: Facts) -> bool:
    """Whether to hand it to a program would be as good as having no sandbox."""
    return (
        is_within(facts.places.home, path)
        or path.removeprefix("/private") in ("/tmp", "/var/tmp")
        or any(is_within(path, folder) and not is_within(path, "/run/media") for folder in _SERVICES)
    )


def _parts(line: str, facts: Facts) -> tuple[Part, ...]:
    parts = take_apart(line, facts.places.scratch_folder, frozenset())
    return parts.commands if parts else ()


def _outside(word: str, cwd: str, facts: Facts) -> Iterator[str]:
    for rule, path in locate(path_use(word), "read", cwd, facts, command=True):
        if rule is Rule.READ_OUTSIDE and facts.disk.exists(path) and not is_too_wide(path, facts):
            yield path


def handed_to_programs(line: str, cwd: str, facts: Facts) -> Iterator[str]:
    """The paths outside that are a whole argument, as in `python ../tools/x.py`. Confined, it would not find them."""
    words = [(part, word) for part in _parts(line, facts) for word in part.open_words][:_MAX_WORDS]
    for part, word in words:
        value = word.partition("=")[2] if word[:1] == "-" else word
        if value.startswith(("/", HOME, "../")) and not path_use(value).dynamic:
            for folder in part.folders:
                yield from _outside(inside(folder, value), cwd, facts)


def folders_worked_in(line: str, cwd: str, facts: Facts) -> Iterator[str]:
    """The folders outside in which it runs a program, as in `cd ../lib && make`."""
    for part in _parts(line, facts):
        for folder in part.folders if part.runs_code else ():
            if not path_use(folder or ".").dynamic:
                yield from _outside(folder or ".", cwd, facts)


def _named_by(use: PathUse, word: str) -> bool:
    return posixpath.basename(posixpath.normpath(use.path)) == posixpath.basename(posixpath.normpath(word))


def is_only_a_destination(use: PathUse, report: Report) -> bool:
    """In `cp a dir`, the classifier reports `dir` and `dir/a`. If `dir` is a folder, only the second changes."""
    naming = [argv for argv in report.commands if any(_named_by(use, word) for word in argv[1:])]
    copies = all(posixpath.basename(argv[0]) in ("cp", "mv", "ln", "install") for argv in naming)
    is_last = not any(_named_by(use, word) for argv in naming for word in argv[1:-1])
    has_child = any(posixpath.dirname(other.path) == use.path and not other.dynamic for other in report.writes)
    return bool(naming) and copies and is_last and has_child


def folders_taken_away(report: Report, cwd: str, facts: Facts) -> Iterator[str]:
    """Those that it removes or moves, which a mount of the folder itself would not allow."""
    takers = [argv for argv in report.commands if posixpath.basename(argv[0]) in ("rm", "rmdir", "mv")]
    takers += [argv for argv in report.commands if argv[:2] == ("git", "worktree") and "add" not in argv]
    for use in report.writes if takers else ():
        named = any(_named_by(use, word) for argv in takers for word in argv[1:])
        if named and not use.dynamic and not is_only_a_destination(use, report):
            yield from (trail[-1] for trail in trails(use, cwd, facts) if facts.disk.is_folder(trail[-1]))
