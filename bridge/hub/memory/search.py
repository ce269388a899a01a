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
_LONGEST_WORD = 24
"""A longer one is a hash or encoded text, which matches nothing by chance."""


class Shared(NamedTuple):
    term: Term
    is_exact: bool


class Candidate(NamedTuple):
    number: int
    score: float
    shared: list[Shared]


class Ranking(NamedTuple):
    candidates: list[Candidate]
    whole: float
    """The score of a memory with every word of the question, those that no memory has too."""


def ranked(db: sqlite3.Connection, terms: Sequence[Term], among: set[int], most: int) -> Ranking:
    """`among` has the numbers of those that may be found. Only they tell how rare a word is."""
    count = len(among) + _USUAL_COUNT

    def holding(words: Sequence[str]) -> set[int]:
        query = "SELECT json_group_array(rowid) FROM words WHERE words MATCH ?"
        return among.intersection(orjson.loads(db.execute(query, (" OR ".join(words),)).fetchone()[0]) if words else ())

    def rarity(holders: int) -> float:
        return _FLOOR + (1 - _FLOOR) * math.log1p(count / holders) / math.log1p(count)

    postings: list[tuple[float, set[int], Shared]] = []
    whole = 0.0
    for term in terms:
        exact = holding([f'"{term.word}"'])
        near = holding([*(f'"{each}"' for each in term.related), *([f'"{term.start}"*'] if term.start else [])])
        if len(term.word) <= _LONGEST_WORD:
            whole += term.weight * (rarity(len(exact)) if exact else term.chance_of_a_word)
        if exact:
            postings.append((term.weight * rarity(len(exact)), exact, Shared(term, True)))
        if others := near - exact:
            postings.append((term.weight * _RELATED * rarity(len(exact) + len(others)), others, Shared(term, False)))
    scores, room = defaultdict[int, float](float), _MAX_POSTINGS
    for weight, numbers, _ in sorted(postings, key=lambda each: len(each[1])):
        for number in numbers:
            scores[number] += weight
        if (room := room - len(numbers)) < 0:
            break
    # Of two that match alike, the newer is likelier to be true still.
    best = heapq.nlargest(most, zip(scores.values(), scores, strict=True))
    found = [Candidate(n, score, [each for _, numbers, each in postings if n in numbers]) for score, n in best]
    return Ranking(found, whole)
