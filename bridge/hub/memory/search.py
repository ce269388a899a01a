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
_MAX_POSTINGS = 12_000
"""The rarest words are counted first, and the commonest are left out once this is reached."""
_ENOUGH, _SHORT_QUESTION = 0.7, 6


class Match(NamedTuple):
    number: int
    score: float


def bar_for(terms: Sequence[Term]) -> float:
    """The score from which a memory is offered unasked. A long question shares more words by chance."""
    return _ENOUGH * math.sqrt(max(sum(each.weight for each in terms) / _SHORT_QUESTION, 1))


def ranked(db: sqlite3.Connection, terms: Sequence[Term], shelves: str, count: int, most: int) -> list[Match]:
    """`shelves` is the FTS5 expression for those that may be found, and `count` how many they are."""

    def holding(words: Sequence[str]) -> list[int]:
        query = "SELECT json_group_array(rowid) FROM words WHERE words MATCH ?"
        expression = f"text: ({' OR '.join(words)}) AND shelf: ({shelves})"
        return list(orjson.loads(db.execute(query, (expression,)).fetchone()[0])) if words else []

    def rarity(holders: int) -> float:
        return 0.4 + 0.6 * math.log1p((count + _USUAL_COUNT) / holders) / math.log1p(count + _USUAL_COUNT)

    postings: list[tuple[float, list[int]]] = []
    for term in terms:
        exact = holding([f'"{term.word}"'])
        near = holding([*(f'"{each}"' for each in term.related), *([f'"{term.start}"*'] if term.start else [])])
        if exact:
            postings.append((term.weight * rarity(len(exact)), exact))
        if others := list(set(near).difference(exact)):
            postings.append((term.weight * _RELATED * rarity(len(exact) + len(others)), others))
    scores, room = defaultdict[int, float](float), _MAX_POSTINGS
    for weight, numbers in sorted(postings, key=lambda each: len(each[1])):
        for number in numbers:
            scores[number] += weight
        if (room := room - len(numbers)) < 0:
            break
    # Of two that match alike, the newer is likelier to be true still.
    return [Match(number, score) for score, number in heapq.nlargest(most, zip(scores.values(), scores, strict=True))]
