"""Looking at what a call would read or change outside the workspace, before the reviewer gets its card. It blocks."""

import itertools
import os
from collections.abc import Collection, Iterator

from bridge.model.calls import Action, Read
from bridge.model.decisions import Decision, Effect
from bridge.model.places import is_within
from bridge.policy import keys
from bridge.policy.facts import Facts
from bridge.policy.paths import is_saved, saved_below
from bridge.policy.reviewable import may_hold_keys, steers_programs, written_outside
from bridge.policy.touches import command_in, touches

MAX_ENTRIES = 5000


def is_plain_outside(
    action: Action, decision: Decision, facts: Facts, limit: int, instructions: Collection[str]
) -> bool:
    """Whether it has no key file in reach, and changes only ordinary files that fit in `limit` bytes of checkpoint.

    `instructions` are the names of the files that hosts read as such, which would steer the agents of other projects.
    """
    steering = {name.lower() for name in instructions}
    try:
        reached = [*_read(action, decision, facts), *((top, True) for top in written_outside(action, decision, facts))]
        # Other sessions' transcripts hold keys that no mask here knows, and their memory steers other agents.
        if any(is_saved(top, facts.places) or (whole and saved_below(top, facts)) for top, whole in reached):
            return False
        size = 0
        for top in written_outside(action, decision, facts):
            there = _all_of(top)
            if steering.intersection(os.path.basename(path).lower() for path in (top, *there)):
                return False
            if any(is_within(root, top) for root in facts.places.roots):
                return False
            for path in there:
                is_special = not (os.path.islink(path) or os.path.isfile(path) or os.path.isdir(path))
                if is_special or _holds_keys(path) or steers_programs(path, facts):
                    return False
                size += os.lstat(path).st_size
        read = (path for top, whole in _read(action, decision, facts) for path in (_all_of(top) if whole else [top]))
        return size <= limit and not any(map(_holds_keys, read))
    except (OSError, ValueError):
        return False


def _read(action: Action, decision: Decision, facts: Facts) -> Iterator[tuple[str, bool]]:
    """Each path, and whether the files below it are opened. Only the project's own keys are masked."""
    report = [each for each in touches(action, facts) if each.access == "read" and each.path in decision.outside]
    only_listed = {each.path for each in report} - {each.path for each in report if each.use.recursive}
    runs_programs = command_in(action) is not None and decision.effect is not Effect.READ
    for path in decision.outside:
        yield path, action.recursive if isinstance(action, Read) else runs_programs or path not in only_listed


def _all_of(top: str) -> list[str]:
    """Raises if there are too many to look at."""
    walked = () if os.path.islink(top) else os.walk(top)
    below = (os.path.join(folder, name) for folder, folders, files in walked for name in (*folders, *files))
    found = list(itertools.islice(below, MAX_ENTRIES + 1))
    if len(found) > MAX_ENTRIES:
        raise ValueError(f"{top} holds too many files.")
    return [top, *found] if os.path.lexists(top) else []


def _holds_keys(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    if os.path.getsize(path) > keys.MAX_KEY_BYTES:
        return may_hold_keys(path) and not keys.is_git_settings(path)
    with open(path, "rb") as file:
        content = file.read(keys.MAX_KEY_BYTES)
    if keys.is_git_settings(path):  # Every repository has one, and few hold a token.
        return keys.is_key_file(".npmrc", content) or b"extraheader" in content.lower()
    return keys.is_key_file(path, content) or keys.is_mostly_settings(path, content)
