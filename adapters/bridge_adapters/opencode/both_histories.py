"""The conversations of OpenCode's own terminal, of either version.

Version 2 converts those of version 1 once and keeps their ids, and after that each version adds to its own copy.
"""

import heapq
from collections.abc import Mapping

from bridge.model.history import PastConversation, PastMessage
from bridge_adapters.opencode import history as version_1
from bridge_adapters.opencode.v2 import history as version_2


def conversations(env: Mapping[str, str], limit: int) -> list[PastConversation]:
    both = [*version_2.conversations(env, limit), *version_1.conversations(env, limit)]
    found: dict[str, PastConversation] = {}
    for each in sorted(both, key=lambda each: -each.updated_at):
        found.setdefault(each.id, each)
    return list(found.values())[: max(limit, 0)]


def conversation(env: Mapping[str, str], id: str) -> tuple[PastConversation, list[PastMessage]] | None:
    new, old = version_2.conversation(env, id), version_1.conversation(env, id)
    if not (new and old):
        return new or old
    since, known = version_2.converted_at(env), {(each.role, each.text, each.time) for each in new[1]}
    later = [each for each in old[1] if each.time > since and (each.role, each.text, each.time) not in known]
    latest = max(new[0], old[0], key=lambda each: each.updated_at)
    return latest, list(heapq.merge(new[1], later, key=lambda each: each.time))


def last_said_at(env: Mapping[str, str], id: str) -> float:
    return max(version_2.last_said_at(env, id), version_1.last_said_at(env, id))
