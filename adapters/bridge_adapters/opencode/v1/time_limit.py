"""Handing a command's time limit to its wrapper, since OpenCode's own clock runs on while a card is open."""

from collections.abc import Mapping
from typing import Any

from bridge.model.adapter import Launch

LIFTED_MS = 2_000_000_000
"""Just within what JavaScript's timers take. The model's own value is added, so that gate.js can show it that again."""
_DEFAULT_MS = 120_000
_DAY_MS = 24 * 60 * 60 * 1000


def with_time_limit(launch: Launch, args: Mapping[str, Any], env: Mapping[str, str]) -> tuple[Launch, dict[str, Any]]:
    """Also returns the arguments that OpenCode gets instead."""
    users = env.get("OPENCODE_EXPERIMENTAL_BASH_DEFAULT_TIMEOUT_MS", "")
    given = args.get("timeout", 0)
    if not (launch.card_file and isinstance(given, int) and 0 <= given <= _DAY_MS):
        return launch, {}
    limit = given or (users.isdecimal() and int(users)) or _DEFAULT_MS
    return launch.limited_to(limit / 1000), {"timeout": LIFTED_MS + given}
