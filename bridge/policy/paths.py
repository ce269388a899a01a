"""Which row of the mode table a path falls under, once its links are resolved."""

import functools
import glob
import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from bridge.model.capabilities import Capability
from bridge.model.places import Places, is_style_file, is_within
from bridge.policy.facts import Facts
from bridge.policy.globs import find, matcher
from bridge.policy.shell import PathUse
from bridge.policy.table import Rule

Access = Literal["read", "write", "mention"]

_holds_rules = re.compile(r"/\.bridge(?:/rules\.toml)?$").search


class Located(NamedTuple):
    rule: Rule
    path: str


@functools.lru_cache(maxsize=256)
def _matcher(patterns: tuple[str, ...], any_case: bool, any_depth: bool = False) -> re.Pattern[str]:
    choices = "|".join(re.escape(pattern.rstrip("/")).replace(r"\*", "[^/]*") for pattern in patterns) or "(?!)"
    return re.compile(f"{'(?:.*/)?' if any_depth else ''}(?:{choices})(?:/|$)", re.S | (re.I if any_case else 0))


def _matches(path: str, patterns: tuple[str, ...]) -> bool:
    return _matcher(patterns, any_case=False).match(path) is not None


def is_secret(path: str, places: Places) -> bool:
    # In any case of letters, since some file systems take `.SSH` for `.ssh`.
    known = _matcher(places.secrets, any_case=True).match(path) is not None
    return known or any(matcher(pattern, restricts=True).match(path) for pattern in places.blocked)


def has_control_name(path: str, places: Places) -> bool:
    return _matcher(places.control_names, any_case=True, any_depth=True).match(path.lstrip("/")) is not None


def _is_control(path: str, places: Places) -> bool:
    roots = [root for root in (places.workspace, *places.folders) if is_within(path, root)]
    return (
        any(has_control_name(path[len(root) :], places) for root in roots)
        or any(is_within(path, folder) for folder in places.git_folders)
        or _matcher(places.control, any_case=True).match(path) is not None
    )


def is_saved(path: str, places: Places) -> bool:
    return _matches(path, places.saved)


def _is_of_another_session(path: str, places: Places) -> bool:
    """A workspace or a system folder can lie above where the hosts save things, and that opens none of it."""
    if not is_saved(path, places):
        return False
    inside = tuple(each for each in (*places.readable, *places.scratch) if is_saved(each, places))
    roots = (root for root in places.roots if is_saved(root, places))
    return not (_matches(path, inside) or any(is_within(path, root) for root in roots))


def is_new_plan(path: str, facts: Facts) -> bool:
    return posixpath.dirname(path) in facts.places.plans and "*" not in path and not facts.disk.exists(path)


def _read_rule(path: str, places: Places) -> Rule:
    if _is_of_another_session(path, places):
        return Rule.READ_OUTSIDE
    readable = (
        places.holds(path)
        or _matches(path, places.scratch)
        or _matches(path, places.readable)
        or _matches(path, places.caches)
        or (_matches(path, places.system) and (places.home == "/" or not is_within(path, places.home)))
    )
    return Rule.READ if readable else Rule.READ_OUTSIDE


def _write_rule(trail: Sequence[str], facts: Facts) -> Rule:
    real, places = trail[-1], facts.places
    if (_matches(real, places.scratch) or is_new_plan(real, facts)) and not is_within(real, places.workspace):
        return Rule.WRITE_SCRATCH
    if any(_holds_rules(path.lower()) for path in trail):
        return Rule.WRITE_RULES
    if any(map(is_style_file, trail)):
        return Rule.WRITE_STYLE
    if any(_is_control(path, places) for path in trail):
        return Rule.WRITE_CONTROL
    return Rule.WRITE if places.holds(real) and not _is_of_another_session(real, places) else Rule.WRITE_OUTSIDE


def _first_below(folder: str, patterns: tuple[str, ...], facts: Facts) -> str | None:
    """Something that exists below the folder and matches a pattern."""
    names = [name for name in folder.split("/") if name]
    for pattern in patterns:
        wanted = pattern.strip("/").split("/")
        if len(wanted) > len(names) and all(want in ("*", name) for want, name in zip(wanted, names, strict=False)):
            rest = [glob.escape(want).replace("[*]", "*") for want in wanted[len(names) :]]
            if found := facts.disk.expand(posixpath.join(glob.escape(folder), *rest), dotted=True):
                return found[0]
    return None


def secret_below(folder: str, facts: Facts) -> str | None:
    """If the folder cannot be searched whole, a pattern that something in it may match."""
    for pattern in facts.places.blocked:
        found = find(pattern, facts, folder)
        if first := next((path for path in found.paths if is_within(path, folder)), not found.complete and pattern):
            return first
    return _first_below(folder, facts.places.secrets, facts)


def saved_below(folder: str, facts: Facts) -> str | None:
    return _first_below(folder, facts.places.saved, facts)


def control_below(folder: str, facts: Facts) -> str | None:
    return _first_below(folder, facts.places.control, facts)


def _absolute(path: str, cwd: str, home: str) -> str:
    if path == "~" or path.startswith("~/"):
        return home + path[1:]
    if path.startswith("~"):  # another user's home
        return "/root" + path[5:] if is_within(path, "~root") else "/home/" + path[1:]
    return posixpath.join(cwd, path)


def _candidates(use: PathUse, cwd: str, facts: Facts) -> Iterator[str]:
    """Each absolute path that the use could open."""
    home = facts.places.home
    if not use.glob:
        yield _absolute(use.path, cwd, home)
        return
    pattern = _absolute(use.path, glob.escape(cwd), glob.escape(home))
    matches = facts.disk.expand(pattern)
    yield from matches or ()
    if not matches:
        # The shell passes the pattern on as it is. Where the matches are too many to list, it stands in for them.
        yield re.sub(r"\[([*?[])\]", r"\1", pattern)


def trails(use: PathUse, cwd: str, facts: Facts) -> Iterator[Sequence[str]]:
    for candidate in _candidates(use, cwd, facts):
        # The kernel follows a link before `..`; the hosts' file tools and `cd` drop the pair first. Judge both.
        yield from map(facts.disk.trail, dict.fromkeys((candidate, posixpath.normpath(candidate))))


def is_scratch(path: str, facts: Facts) -> bool:
    in_scratch = _matches(path, facts.places.scratch) or is_new_plan(path, facts)
    in_scratch = in_scratch and not is_within(path, facts.places.workspace)
    return in_scratch or any(is_within(path, private) for private in facts.private_paths)


def _is_the_sessions_own(path: str, use: PathUse, facts: Facts) -> bool:
    """A confined command has its own /tmp. A name that the machine's has is taken to mean that one."""
    places = facts.places
    if any(is_within(path, private) for private in facts.private_paths):
        return True
    # Both a /tmp and a loopback of the session's own take namespaces.
    if not facts.sandboxed or Capability.LOOPBACK in facts.lacks or places.holds(path):
        return False
    for folder in ("/tmp", "/var/tmp", f"{places.home}/.cache"):
        if path == folder:
            shown = (*places.roots, *places.caches)
            return not (use.recursive and any(is_within(each, folder) for each in shown))
        if is_within(path, folder) and not facts.disk.exists(f"{folder}/{path[len(folder) :].split('/')[1]}"):
            return True
    return False


def locate(use: PathUse, access: Access, cwd: str, facts: Facts, command: bool = False) -> Iterator[Located]:
    """A mention yields only secrets."""
    for trail in trails(use, cwd, facts):
        if secret := next((path for path in trail if is_secret(path, facts.places)), None):
            yield Located(Rule.SECRET, secret)
        elif access != "mention" and command and _is_the_sessions_own(trail[-1], use, facts):
            yield Located(Rule.READ if access == "read" else Rule.WRITE_SCRATCH, trail[-1])
        elif access == "read":
            yield Located(_read_rule(trail[-1], facts.places), trail[-1])
        elif access == "write":
            yield Located(_write_rule(trail, facts), trail[-1])
