"""Ranking memories by the words that they share with a question."""

import heapq
import math
import sqlite3
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import orjson

from bridge.hub.memory.words import Term

_RELATED = 0.6
"""What a related word, or another form, counts for."""
_USUAL_COUNT = 200
"""Added to the number of memories, since a handful of them cannot tell which words are common."""
_MAX_POSTINGS = 5000
"""The rarest words are counted first, and the commonest are left out once this is reached."""
_FLOOR = 0.2
"""What even the commonest word counts for, where a word that one memory has counts for 1."""
_LOWEST_BAR, _HIGHEST_BAR = 0.55, 1.6
_LONGEST_WORD = 24
"""A longer one is a hash or encoded text, which matches nothing by chance."""


class Candidate(NamedTuple):
    number: int
    score: float


def bar_for(terms: Sequence[Term]) -> float:
    """The score from which a memory is offered unasked. A long question shares more words by chance."""
    length = sum(each.weight for each in terms if len(each.word) <= _LONGEST_WORD)
    return min(_LOWEST_BAR * math.sqrt(max(length / 2, 1)), _HIGHEST_BAR)


def ranked(db: sqlite3.Connection, terms: Sequence[Term], among: set[int], most: int) -> list[Candidate]:
    """`among` has the numbers of those that may be found. Only they tell how rare a word is."""
    count = len(among) + _USUAL_COUNT

    def holding(words: Sequence[str]) -> set[int]:
        query = "SELECT json_group_array(rowid) FROM words WHERE words MATCH ?"
        return among.intersection(orjson.loads(db.execute(query, (" OR ".join(words),)).fetchone()[0]) if words else ())

    def rarity(holders: int) -> float:
        return _FLOOR + (1 - _FLOOR) * math.log1p(count / holders) / math.log1p(count)

    postings: list[tuple[float, set[int]]] = []
    for term in terms:
        exact = holding([f'"{term.word}"'])
        near = holding([*(f'"{each}"' for each in term.related), *([f'"{term.start}"*'] if term.start else [])])
        if exact:
            postings.append((term.weight * rarity(len(exact)), exact))
        if others := near - exact:
            postings.append((term.weight * _RELATED * rarity(len(exact) + len(others)), others))
    scores, room = defaultdict[int, float](float), _MAX_POSTINGS
    for weight, numbers in sorted(postings, key=lambda each: len(each[1])):
        for number in numbers:
            scores[number] += weight
        if (room := room - len(numbers)) < 0:
            break
    # Of two that match alike, the newer is likelier to be true still.
    return [
        Candidate(number, score) for score, number in heapq.nlargest(most, zip(scores.values(), scores, strict=True))
    ]
