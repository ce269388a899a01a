"""The demo's sample project, and what the scripted model does with it."""

import re
import subprocess
from collections.abc import Mapping
from pathlib import Path

from bridge.scripted import checkout
from bridge.scripted.script import Step

_WRONG = "    return subtotal - percent"
_RIGHT = "    return subtotal * (1 - percent / 100)"
_FILES = {
    "README.md": "# shop\n\nA sample project with one bug. Test it with `python3 -m unittest`.\n",
    ".gitignore": "__pycache__/\n",
    "cart.py": f'''\
def total(prices, percent=0):
    """The sum of the prices, less a discount in percent."""
    subtotal = sum(prices)
{_WRONG}
''',
    "test_cart.py": """\
import unittest

from cart import total


class TotalTest(unittest.TestCase):
    def test_without_discount(self):
        self.assertEqual(total([20, 30]), 50)

    def test_discount_is_a_percentage(self):
        self.assertEqual(total([20, 30], percent=10), 45)
""",
}
_PLAN = """\
# Fix the discount

`total` takes the percentage off as if it were an amount.

1. Scale the subtotal by the percentage in `cart.py`
2. Run `python3 -m unittest`
"""
_LABEL = "**Scripted model.** I play fixed steps and do not read your message or the results. "
_NOTES = re.compile(r"<memories>.*?</memories>", re.DOTALL)
"""A finished worker's memory quotes its task, which would pick that worker's scene."""
_STEPS = ("Find the bug", "Fix the discount", "Run the tests")
_EXPLORE_TASK = "Find where the discount is worked out, and report back."
_CODE_TASK = "Make the discount a percentage, run the tests, and report back."


def create_project(folder: Path, env: Mapping[str, str]) -> Path:
    folder.mkdir(parents=True)
    for name, text in _FILES.items():
        (folder / name).write_text(text)
    commit(folder, env, "Add the cart")
    return folder


def commit(folder: Path, env: Mapping[str, str], subject: str) -> None:
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", subject]):
        subprocess.run(["git", *arguments], cwd=folder, env=env, check=True, capture_output=True)


def _todos(done: int) -> Step:
    statuses = ["completed"] * done + ["in_progress"] + ["pending"] * len(_STEPS)
    return {"todos": [list(todo) for todo in zip(_STEPS, statuses, strict=False)]}


def _say(text: str) -> Step:
    return {"say": _LABEL + text, "gap_ms": 15}


def _dispatch(task_class: str, title: str, task: str) -> Step:
    return {"mcp": ["bridge", "dispatch", {"class": task_class, "title": title, "task": task}]}


def _report(summary: str) -> list[Step]:
    result = {"status": "done", "summary": f"Scripted: {summary}"}
    return [{"mcp": ["bridge", "report", result]}, _say("I have reported.")]


def improvise(prompt: str) -> list[Step]:
    """Picks a scene by a phrase in the prompt."""
    prompt = _NOTES.sub("", prompt)
    words = prompt.lower()
    is_routed = "this session is routed" in words
    look: Step = {"read": "cart.py", "think": "The totals are worked out in cart.py, so I start there."}
    fix: list[Step] = [
        {"edit": "cart.py", "old": _WRONG, "new": _RIGHT},
        {"shell": "python3 -m unittest"},
        _say(
            f"If the mode and you let the edit through, `cart.py` now ends in:\n\n```python\n{_RIGHT}\n```\n\n"
            "Try the same in another mode, such as `/mode read-only`, "
            "or type `ask me`, `use a subagent`, `dispatch workers` or `design the checkout page`."
        ),
    ]
    if "<untrusted>" in words:  # first, since a result can hold any of the phrases
        return [_say("A result came by itself. If that worker changed files, open it to see its diff and merge it.")]
    if _EXPLORE_TASK in prompt:
        return [look, *_report("`total` in cart.py works out the discount.")]
    if _CODE_TASK in prompt:
        return [look, *fix[:2], *_report("I tried the fix in cart.py and ran the tests.")]
    if checkout.TASK in prompt:
        summary = "I tried the teal that memory has on the Pay button, ran axe, and proposed it as `color.accent`."
        return [*checkout.designing(), *_report(summary)]
    if checkout.PHRASE in words:
        going_on = "If you let it through, a design worker is now on another host. Open it to follow it and answer it."
        return [checkout.handing_out(is_routed), _say(going_on)]
    if "dispatch workers" in words:
        return [
            _dispatch("explore", "Find the discount", _EXPLORE_TASK),
            _dispatch("code", "Fix the discount", _CODE_TASK),
            _say("Each worker that was let through now has its own session. One that can write has its own worktree."),
        ]
    if "ask me" in words:
        question = {"question": "Round totals to what?", "choices": ["Cents", "Whole units"], "default": "Cents"}
        return [{"mcp": ["bridge", "ask_user", question | {"timeout_seconds": 60}]}, _say("That was a question card.")]
    direct = {"class": "code", "summary": "Work on the cart", "confidence": 0.9, "direct": True}
    route: list[Step] = [{"mcp": ["bridge", "route", direct]}] if is_routed else []
    if "subagent" in words:
        errand: list[Step] = [{"shell": "git log --oneline"}, {"shell": "touch NOTES.md"}, {"say": "I have looked."}]
        return [*route, {"subagent": errand}, _say("A subagent's calls pass through the same gate.")]
    if "plan mode" in words:  # the hub says so before each prompt
        return [*route, look, {"mcp": ["bridge", "plan_exit", {"plan": _PLAN}]}, *fix]
    return [*route, _todos(0), look, _todos(1), *fix[:2], _todos(3), fix[2]]
