"""Splitting text into the words that are indexed and looked up. No word has anything that FTS5 reads as syntax."""

import functools
import itertools
import re
import tomllib
import unicodedata
from collections.abc import Iterator
from importlib.resources import files
from typing import NamedTuple

_MAX_TERMS = 48
_MAX_WORD = 60
_EDGE = 3000
"""Of a long prompt, so many characters at each end are read. What lies between is mostly pasted."""
_UNSPACED = re.compile("([\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3]+)")
"""Scripts that put no space between words, or none before a particle. They are indexed by pairs of characters."""
_HIRAGANA = re.compile("[\u3040-\u309f]")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05bd\u064b-\u0652]")
_CONTRACTION = re.compile(r"(?:n['\u2019]t|['\u2019](?:s|re|ve|ll|d|m))\b", re.IGNORECASE)
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_ENDING = re.compile(r"(?<=...)(?:ies|ied|ing|ed|es|(?<!s)s|e|y)$")
_EVERYDAY_WEIGHT, _PAIR_WEIGHT = 0.35, 0.6


class Term(NamedTuple):
    word: str
    weight: float
    """How much it tells of a topic, whatever the memories hold."""
    related: tuple[str, ...]
    start: str | None
    """With it, other forms of the word are found in languages that the stemmer does not know."""


class _Vocabulary(NamedTuple):
    ignored: frozenset[str]
    everyday: frozenset[str]
    related: dict[str, list[str]]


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
    return _Vocabulary(frozenset(words_of(lists["ignored"])), frozenset(map(_root, lists["everyday"].split())), related)


def words_of(text: str) -> Iterator[str]:
    plain = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", _CONTRACTION.sub("", text))))
    # `\w` would split a word at each vowel sign of an Indic script.
    for is_word, characters in itertools.groupby(plain, lambda each: unicodedata.category(each)[0] in "LNM"):
        for index, run in enumerate(_UNSPACED.split("".join(characters)) if is_word else ()):
            if index % 2:
                yield from (run[n : n + 2] for n in range(max(len(run) - 1, 1)))
            elif run:
                parts = _HUMP.split(run)
                is_a_name = 1 < len(parts) <= len(run) / 3 and len(run) <= _MAX_WORD  # In base64 they are shorter.
                yield from (each.casefold()[:_MAX_WORD] for each in (run, *(parts if is_a_name else ())))


def terms_of(question: str) -> list[Term]:
    vocabulary = _vocabulary()
    if len(question) > 2 * _EDGE:
        question = f"{question[:_EDGE]} {question[-_EDGE:]}"
    telling = (each for each in words_of(question) if each not in vocabulary.ignored)
    by_root = {_root(each): each for each in telling if len(each) > 1 or not each.isascii()}
    roots = list(by_root)
    if len(roots) > _MAX_TERMS:
        roots = roots[: _MAX_TERMS // 2] + roots[-_MAX_TERMS // 2 :]
    terms = []
    for root in roots:
        word = by_root[root]
        # A word that the question has itself would count twice.
        related = tuple(each for each in dict.fromkeys(vocabulary.related.get(root, ())) if _root(each) not in by_root)
        is_everyday = root in vocabulary.everyday or (word.isdigit() and len(word) < 3) or _HIRAGANA.search(word)
        weight = _EVERYDAY_WEIGHT if is_everyday else _PAIR_WEIGHT if _UNSPACED.match(word) else 1
        has_forms = len(word) >= (7 if word.isascii() else 5) and word.isalpha() and not is_everyday
        terms.append(
            Term(word, weight, related, word[: max(len(word) - 3, 6 if word.isascii() else 4)] if has_forms else None)
        )
    return terms
