"""What was refused to a session and its workers, for a script that must not take half a job for a whole one."""

from typing import TYPE_CHECKING

from bridge.cli.client import Json
from bridge.cli.terminal import Terminal, one_line
from bridge.model.lazy import lazy_module

if TYPE_CHECKING:
    from bridge.model import routing
else:
    routing = lazy_module("bridge.model.routing")

_WHY = {"unattended": "Nobody was there to ask.", "timeout": "Nobody answered in time.", "user": "You declined it."}


class Refusals:
    def __init__(self) -> None:
        self.all: list[Json] = []
        self._too_early: list[Json] = []
        self._cards: dict[str, Json] = {}

    def note(self, event: Json) -> None:
        match event:
            case {"type": "decision", "rule": "stopped"}:
                pass  # The call came as its turn was cut, which the run's status tells of.
            case {"type": "decision", "decision": "deny"}:
                self._add(event, event["tool"], event["title"], "policy", event["reason"])
                self._too_early += self.all[-1:] if event["rule"] == routing.UNROUTED_RULE else []
            case {"type": "route.chosen"}:  # What was refused for want of a route can be done now.
                self.all, self._too_early = [each for each in self.all if each not in self._too_early], []
            case {"type": "card.opened" | "reviewer.asked"}:
                self._cards[event["card"]] = event["details"]
            case {"type": "card.closed"}:
                card = self._cards.pop(event["card"], None)
                if card and event["outcome"] in ("deny", "expired"):
                    self._add_card(event, card)

    def _add_card(self, closed: Json, card: Json) -> None:
        why = "The reviewer denied it." if closed["by"] == "reviewer" else _WHY.get(closed["by"])
        if asked := card["permission"]:
            tool, title, detail = asked["tool"], asked["title"], closed["message"] or asked["reason"]
        else:
            text = card["plan"]["text"] if card["plan"] else card["questions"][0]["text"]
            tool, title, detail = card["kind"], one_line(text), closed["message"]
        self._add(closed, tool, title, closed["by"], " ".join(filter(None, (why, detail))))

    def _add(self, event: Json, tool: str, title: str, by: str, reason: str) -> None:
        which = {"session": event["session"], "call": event["call"], "tool": tool, "title": title}
        self.all.append(which | {"by": by, "reason": reason})

    def show(self, terminal: Terminal, own: set[str]) -> None:
        """A session that is not among `own` is a worker."""
        if self.all:
            terminal.line(f"{len(self.all)} call{'s were' if len(self.all) > 1 else ' was'} refused:", fg="yellow")
        for each in self.all:
            whose = "" if each["session"] in own else f" (worker {each['session']})"
            what = f"{each['tool']} {one_line(each['title'], 200)}".strip()
            terminal.line(f"  {what}{whose}: {one_line(each['reason'], 400)}", fg="yellow")
