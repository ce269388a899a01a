"""OpenCode's agents, as `GET /agent` lists them with their merged permission rules."""

from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any

from bridge.model.calls import HUB_SERVER
from bridge.model.events import Notice
from bridge_adapters.common.schema import as_list, as_object, as_text


def main_agent(agents: Iterable[object], asked_for: str | None) -> dict[str, Any]:
    """OpenCode lists its default first."""
    primary = [each for each in map(as_object, agents) if each.get("mode") != "subagent" and not each.get("hidden")]
    return next((agent for agent in primary if asked_for in (None, agent.get("name"))), {})


def leading(agents: Iterable[object]) -> dict[str, dict[str, Any]]:
    """Those that a session can run as, by name. Its own `plan` is left out, since bridge's mode takes that place."""
    primary = (each for each in map(as_object, agents) if each.get("mode") != "subagent" and not each.get("hidden"))
    return {name: each for each in primary if (name := as_text(each.get("name"))) != "plan"}


def hidden_tools_notice(agent: Mapping[str, Any], hub_tools: Sequence[str]) -> Notice | None:
    """OpenCode leaves out a tool whose last matching rule denies it whatever its arguments."""

    def is_hidden(tool: str) -> bool:
        rules = map(as_object, reversed(as_list(agent.get("permission"))))
        last = next(
            (rule for rule in rules if fnmatchcase(f"{HUB_SERVER}_{tool}", as_text(rule.get("permission")))), {}
        )
        return last.get("action") == "deny" and last.get("pattern") == "*"

    advice = f'add `"{HUB_SERVER}_*": "allow"` after that rule'
    return hiding_notice([tool for tool in hub_tools if is_hidden(tool)], hub_tools, advice)


def hiding_notice(hidden: Sequence[str], hub_tools: Sequence[str], remedy: str) -> Notice | None:
    if not hidden:
        return None
    if len(hidden) == len(hub_tools):
        which = "all of bridge's tools, so the agent cannot hand in a plan, dispatch a worker or report as one"
    else:
        which = f"these tools of bridge's: {', '.join(hidden)}"
    advice = f"To keep them, {remedy}. The mode still decides on each call."
    return Notice(level="warning", text=f"A `deny` in OpenCode's `permission` settings hides {which}. {advice}")
