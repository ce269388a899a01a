"""Brace expansion, for well-formed groups only: bash's guesses at the others are not worth copying."""

import re
from itertools import pairwise

from bridge.policy.shell.syntax import Unsupported, WorkBudget
from bridge.policy.shell.values import CLOSE, COMMA, LOOSE, NUMBER, OPEN

_MAX_WORDS = 256
_numbers = re.compile(r"(-?[0-9]{1,9})\.\.(-?[0-9]{1,9})(\.\.-?[0-9]{1,9})?").fullmatch
_letters = re.compile(r"[a-z]\.\.[a-z]|[A-Z]\.\.[A-Z]").fullmatch
_find_range = re.compile(rf"{OPEN}[^{OPEN}{CLOSE}]*\.\.[^{OPEN}{CLOSE}]{{0,99}}{CLOSE}").search
_punctuation = re.compile(f"[{OPEN}{COMMA}{CLOSE}]").finditer


def expand_braces(word: str, budget: WorkBudget) -> list[str]:
    if word.count("..") > 100:
        raise Unsupported("an unusual brace expansion")
    start = word.find(OPEN)
    last = word.rfind(CLOSE)
    if start < 0 or last < start or (COMMA not in word[start:last] and not _find_range(word)):
        return [word]
    budget.spend(len(word) // 10)
    choices, end = _group(word, start)
    budget.descend()
    words: list[str] = []
    for choice in choices:
        budget.spend(1 + len(word) // 10)
        words += expand_braces(word[:start] + choice + word[end:], budget)
    budget.ascend()
    return words


def _group(word: str, start: int) -> tuple[list[str], int]:
    depth = 0
    cuts = [start]
    for match in _punctuation(word, start):
        depth += {OPEN: 1, COMMA: 0, CLOSE: -1}[match[0]]
        if depth == 0 or (depth == 1 and match[0] == COMMA):
            cuts.append(match.start())
        if depth == 0:
            choices = [word[left + 1 : right] for left, right in pairwise(cuts)]
            return choices if len(choices) > 1 else _sequence(choices[0]), match.end()
    raise Unsupported("unbalanced braces")


def _sequence(text: str) -> list[str]:
    if _letters(text):
        return [chr(code) for code in _between(ord(text[0]), ord(text[-1]))]
    match = _numbers(text)
    if not match:
        raise Unsupported("an unusual brace expansion")
    numbers = _between(int(match[1]), int(match[2]))
    if match[3] or len(numbers) > _MAX_WORDS:
        return [NUMBER + LOOSE]
    padded = any(re.match("-?0.", end) for end in (match[1], match[2]))
    width = max(len(match[1]), len(match[2])) if padded else 0
    return [str(number).zfill(width) for number in numbers]


def _between(first: int, last: int) -> range:
    return range(first, last + 1) if first <= last else range(first, last - 1, -1)
