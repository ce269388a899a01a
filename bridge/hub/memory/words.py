"""Splitting text into the words that are indexed and looked up. No word has anything that FTS5 reads as syntax."""

import functools
import re
import tomllib
import unicodedata
from collections.abc import Iterator
from importlib.resources import files
from typing import NamedTuple

_MAX_TERMS = 36
_MAX_WIDENED = 14
"""A question with more words says enough by itself, and related words would only slow it."""
_MAX_WORD = 60
_EDGE = 1500
"""Of a long prompt, so many characters at each end are read. What lies between is mostly pasted."""
_UNSPACED = re.compile("([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3]+)")
"""Scripts that put no space between words, or none before a particle. They are indexed by pairs of characters."""
_HIRAGANA = re.compile("[\u3040-\u309f]")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u064b-\u0652]")
_CONTRACTION = re.compile(r"(?:n['\u2019]t|['\u2019](?:s|re|ve|ll|d|m))\b", re.IGNORECASE)
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_ENDING = re.compile(r"(?<=...)(?:ies|ied|ing|ed|es|(?<!s)s|e|(?<![aeou])y)$")
_EVERYDAY_WEIGHT, _PAIR_WEIGHT = 0.25, 0.6


class Term(NamedTuple):
    word: str
    weight: float
    """How much it tells of a topic, whatever the memories hold."""
    related: tuple[str, ...]
    start: str | None
    """With it, other forms of the word are found in languages that the stemmer does not know."""

    @property
    def is_telling(self) -> bool:
        return self.weight > _EVERYDAY_WEIGHT

    @property
    def is_routine(self) -> bool:
        return self.root in _vocabulary().routine

    @property
    def chance_of_a_word(self) -> float:
        """About every other pair of characters lies across two words."""
        return 0.5 if _UNSPACED.match(self.word) else 1

    @property
    def root(self) -> str:
        return _root(self.word)


class _Vocabulary(NamedTuple):
    ignored: frozenset[str]
    everyday: frozenset[str]
    routine: frozenset[str]
    related: dict[str, list[str]]


@functools.lru_cache(1024)
def _root(word: str) -> str:
    """Enough to look a word up in the vocabulary. The index has a real stemmer."""
    return re.sub(r"([a-z])\1$", r"\1", _ENDING.sub("", word))


@functools.cache
def _vocabulary() -> _Vocabulary:
    lists = tomllib.loads(files(__package__).joinpath("vocabulary.toml").read_text("utf-8"))
    related: dict[str, list[str]] = {}
    for group in map(str.split, lists["related"].splitlines()):
        for word in group:
            related.setdefault(_root(word), []).extend(group)
    everyday, routine = (frozenset(map(_root, lists[name].split())) for name in ("everyday", "routine"))
    return _Vocabulary(frozenset(words_of(lists["ignored"])), everyday, routine, related)


def words_of(text: str) -> Iterator[str]:
    plain = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", _CONTRACTION.sub("", text))))
    # `\w` would split a word at each vowel sign of an Indic script.
    gaps = {ord(each): " " for each in set(plain) if unicodedata.category(each)[0] not in "LNM"}
    for word in plain.translate(gaps).split():
        for index, run in enumerate(_UNSPACED.split(word)):
            if index % 2:
                yield from (run[n : n + 2] for n in range(max(len(run) - 1, 1)))
            elif run:
                parts = _HUMP.split(run)
                is_a_name = 1 < len(parts) <= len(run) / 3 and len(run) <= _MAX_WORD  # In base64 they are shorter.
                yield from (each.casefold()[:_MAX_WORD] for each in (run, *(parts if is_a_name else ())))


def _weight_of(word: str) -> float:
    if _root(word) in _vocabulary().everyday or (word.isdigit() and len(word) < 3) or _HIRAGANA.search(word):
        return _EVERYDAY_WEIGHT
    return _PAIR_WEIGHT if _UNSPACED.match(word) else 1


def telling_roots(text: str) -> list[str]:
    """In the order in which they first come."""
    words = (each for each in words_of(text) if each not in _vocabulary().ignored)
    return list(dict.fromkeys(_root(each) for each in words if _weight_of(each) > _EVERYDAY_WEIGHT))


def _start_of(word: str) -> str | None:
    shortest = 6 if word.isascii() else 4
    return word[: max(len(word) - 3, shortest)] if len(word) > shortest and word.isalpha() else None


def terms_of(question: str) -> list[Term]:
    vocabulary = _vocabulary()
    if len(question) > 2 * _EDGE:
        question = f"{question[:_EDGE]} {question[-_EDGE:]}"
    telling = (each for each in dict.fromkeys(words_of(question)) if each not in vocabulary.ignored)
    by_root = {_root(each): each for each in telling if len(each) > 1 or not each.isascii()}
    weights = {word: _weight_of(word) for word in by_root.values()}
    if len(weights) > _MAX_TERMS:
        kept = [word for word, weight in weights.items() if weight > _EVERYDAY_WEIGHT]
        weights = {word: weights[word] for word in (*kept[: _MAX_TERMS // 2], *kept[-_MAX_TERMS // 2 :])}
    terms, widens = [], len(weights) <= _MAX_WIDENED
    for word, weight in weights.items():
        # A word that the question has itself would count twice.
        related = (each for each in vocabulary.related.get(_root(word), ()) if widens and _root(each) not in by_root)
        start = _start_of(word) if weight == 1 and (widens or not word.isascii()) else None
        terms.append(Term(word, weight, tuple(dict.fromkeys(related)), start))
    return terms
