"""Showing a card in the terminal and reading its answer."""

import json
import re
import time
from typing import TYPE_CHECKING

from bridge.cli.client import Json
from bridge.cli.machine_choice import chosen_machine, qualified
from bridge.cli.menu import MAX_ROWS, Menu, MenuItem
from bridge.cli.terminal import Terminal
from bridge.model.errors import InvalidInput
from bridge.model.lazy import lazy_module
from bridge.model.modes import Mode

if TYPE_CHECKING:
    from bridge.model import routing
else:
    routing = lazy_module("bridge.model.routing")

_FITS_THE_MENU = 66
_is_route_change = re.compile(r"(host|mode|model|effort|class)=\S+|direct|pin").fullmatch


def _current_text(plan: Json) -> str:
    return str(plan["text"] if plan.get("edited") is None else plan["edited"])


def _next_mode(plan: Json) -> str:
    return str(plan.get("mode") or plan["return_mode"])


def _leaves(permission: Json) -> bool:
    return bool(permission.get("run") and permission["run"]["sandbox"] == "open")


class CardDialog:
    def __init__(self, card: Json, terminal: Terminal) -> None:
        self.id: str = card["id"]
        self._card = card
        self._terminal = terminal
        self._answers: list[list[str]] = []
        self.menu: Menu | None = None
        """That of the card, or of its present question, once it is shown."""

    def show(self, with_help: bool = True) -> None:
        """Shows the card whole: what is approved is what was seen."""
        card, line = self._card, self._terminal.line
        asker = "A subagent" if card["agent"] else "The agent"
        line()
        if machine := chosen_machine():
            line(f"On {machine}:", bold=True, fg="blue")
        if permission := card["permission"]:
            if leaves := _leaves(permission):
                line(f"{asker} wants to LEAVE THE SANDBOX", bold=True, fg="red")
            else:
                line(f"{asker} wants to use {permission['tool']}", bold=True, fg="yellow")
            if route := permission.get("route"):
                line(f"  {permission['title']}{', in a worktree' if route['worktree'] else ''}", bold=True)
                line("  " + route["task"].replace("\n", "\n  "))
            elif permission["command"] is not None:
                line("  $ " + permission["command"].replace("\n", "\n    "), bold=True)
                line(f"  in {permission['cwd']}", dim=True)
                if summary := permission.get("run_summary"):
                    line(f"  {summary}", fg="red" if leaves else None)
            elif permission["diff"]:
                self._terminal.diff(permission["diff"])
            else:
                line("  " + json.dumps(permission["input"], indent=2, ensure_ascii=False).replace("\n", "\n  "))
            whose = f"Session {qualified(card['session'])}."
            line(f"  {permission['reason']} {whose}", dim=permission.get("run") is not None)
            for rule in permission["always"]:
                line(f"  always would save: {rule}", dim=True)
        elif plan := card["plan"]:
            edited = "" if plan.get("edited") is None else ", edited since"
            line(f"{asker} proposes a plan{edited}", bold=True, fg="yellow")
            line(_current_text(plan).strip())
        else:
            self._show_question()
        if with_help:
            line(f"  {self._help()}", fg="yellow")
        self.menu = Menu(self._menu_items())

    def _menu_items(self) -> list[MenuItem]:
        if permission := self._card["permission"]:
            items = [MenuItem("Allow, outside the sandbox" if _leaves(permission) else "Allow", "y")]
            if permission["always"]:
                items += [MenuItem("Allow for this session", "session"), MenuItem("Always allow", "always")]
            if permission.get("rule") == routing.ROUTE_RULE:
                items.append(MenuItem(f"Allow, and pin it for {permission['route']['task_class']}", "y pin"))
                items += [] if permission["route"]["direct"] else [MenuItem("Do it in this session", "y direct")]
            if permission["folders"]:
                items.append(MenuItem(f"Allow, and add {', '.join(permission['folders'])}", "a"))
            return [*items, MenuItem("Deny, and say why…", "n "), MenuItem("Deny", "n")]
        if plan := self._card["plan"]:
            mode = _next_mode(plan)
            others = (each for each in (Mode.ASK, Mode.WORKSPACE, Mode.AUTO, Mode.FULL) if each != mode)
            items = [MenuItem(f"Approve, in {mode} mode", "y")]
            items += (MenuItem(f"Approve, in {each} mode", f"y {each}") for each in others)
            return [*items, MenuItem("Send back, and say what to change…", "n ")]
        multiple = self._question["multiple"]
        items = [MenuItem(label, str(number), multiple) for number, label in enumerate(self._numbered_choices(), 1)]
        return [*items, MenuItem("Give no answer", "/skip")]

    @property
    def label(self) -> str:
        return {"permission": "Allow? [y/n]", "plan": "Approve? [y/n]"}.get(self._card["kind"], "Answer")

    @property
    def _question(self) -> Json:
        question: Json = self._card["questions"][len(self._answers)]
        return question

    def _show_question(self) -> None:
        self._terminal.line(self._question["text"], bold=True, fg="yellow")
        if context := self._question.get("context", "").strip("\n").rstrip():
            self._terminal.line("  " + context.replace("\n", "\n  "))
        choices = self._numbered_choices()
        # The menu has one row for each, and scrolls. What it would cut is printed whole.
        if len(choices) >= MAX_ROWS or any(len(each) > _FITS_THE_MENU or "\n" in each for each in choices):
            for choice in choices:
                self._terminal.line(f"  {choice}")

    def _numbered_choices(self) -> list[str]:
        return [
            f"{number}. {choice['label']}{choice['description'] and ': '}{choice['description']}"
            for number, choice in enumerate(self._question["choices"], 1)
        ]

    def _help(self) -> str:
        if permission := self._card["permission"]:
            folders = f" · a: allow, and add {', '.join(permission['folders'])}" if permission["folders"] else ""
            always = " · always, session: allow, for good or for this session" if permission["always"] else ""
            route = " · y host=H mode=M model=ID class=C: with changes" if permission.get("route") else ""
            if permission.get("rule") == routing.ROUTE_RULE:
                ready = "|".join(permission["route"]["ready_hosts"])
                route = f" · y direct, or y host={ready} model=ID effort=E class=C: with changes · y pin: and always"
            return f"y: allow{always}{folders}{route} · n [why]: deny"
        if plan := self._card["plan"]:
            start = "start a new session, free of the chat's level," if plan.get("starts_session") else "go on"
            return f"y: {start} in {_next_mode(plan)} mode · y MODE: in another · n [what to change]: send back"
        question, ways = self._question, []
        if question["choices"]:
            ways.append("numbers, with commas" if question["multiple"] else "a number")
        if question["free_text"]:
            ways.append("your own words")
        default = f" · Enter: {', '.join(question['default'])}" if question["default"] else ""
        left = f" · {self._card['expires_at'] - time.time():.0f} s left" if self._card["expires_at"] else ""
        return f"Type {' or '.join(ways)}{default} · /skip: no answer{left}"

    def read(self, typed: str) -> Json | None:
        """The answer to post, or None while more questions follow. Raises InvalidInput on anything unclear."""
        if self._card["kind"] == "question":
            return self._read_answer(typed.strip())
        word, rest = [*typed.split(maxsplit=1), "", ""][:2]
        word, rest = word.lower().rstrip(",.:"), rest.strip()
        if word in ("n", "no"):
            return {"answer": "deny", "message": rest}
        # Only a bare yes allows: "yes, but not that file" is no approval.
        if word in ("y", "yes") and not rest:
            return self._approval()
        if word in ("y", "yes") and self._card["plan"] and rest.lower() in list(Mode):
            return self._approval() | {"mode": rest.lower()}
        routed = self._card["permission"] and self._card["permission"].get("route")
        if word in ("y", "yes") and routed and all(map(_is_route_change, rest.split())):
            parts = (each.partition("=") for each in rest.split())
            return {"answer": "allow", "route": {name: value or True for name, _, value in parts}}
        if word == "a" and not rest and self._card["permission"] and self._card["permission"]["folders"]:
            return {"answer": "allow", "add_folders": True}
        offers_rules = self._card["permission"] and self._card["permission"]["always"]
        if word in ("always", "session") and not rest and offers_rules:
            return {"answer": "allow", "always": True, "only_this_session": word == "session"}
        raise InvalidInput(self._help())

    def _approval(self) -> Json:
        """A plan is named as it was shown, in case it is being edited elsewhere at this moment."""
        if (plan := self._card["plan"]) is None:
            return {"answer": "allow"}
        if not _current_text(plan).strip():
            raise InvalidInput("The plan is blank, so there is nothing to approve. n sends it back.")
        return {"answer": "allow", "plan": _current_text(plan), "mode": _next_mode(plan)}

    def _read_answer(self, typed: str) -> Json | None:
        if typed == "/skip":
            return {"answer": "deny"}
        question = self._question
        labels = [choice["label"] for choice in question["choices"]]
        by_name = {label.lower(): label for label in labels} | {str(n): label for n, label in enumerate(labels, 1)}
        names = re.split(r"\s*,\s*", typed.lower()) if question["multiple"] else [typed.lower()]
        if all(name in by_name for name in names):
            answer = [by_name[name] for name in names]
        elif typed and question["free_text"]:
            answer = [typed]
        elif not typed and question["default"]:
            answer = question["default"]
        else:
            raise InvalidInput(self._help())
        if len(self._answers) + 1 == len(self._card["questions"]):
            return {"answer": "allow", "answers": [*self._answers, answer]}
        self._answers.append(answer)
        self.show()
        return None
