"""Turning a name in any spelling into plain words."""

import itertools
import re

_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_A-Za-z]+")

Words = tuple[str, ...]


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


def with_plurals(text: str) -> frozenset[str]:
    singulars = word_set(text)
    return singulars | {_plural(word) for word in singulars}


def _plural(word: str) -> str:
    if re.search(r"[^aeiou]y$", word):
        return word[:-1] + "ies"
    return word + ("es" if word.endswith(("s", "x", "ch", "sh")) else "s")


def split(name: str) -> Words:
    """`getJiraIssue`, `get-jira-issue` and `get.jira_issue` all give the same words."""
    return tuple(word.lower() for word in _WORD.findall(name))


def split_with_joins(name: str) -> frozenset[str]:
    """The words and each joined pair, so that `GitHub`, `s3` and `google-drive` are found as single words."""
    words = split(name)
    return frozenset(words) | {first + second for first, second in itertools.pairwise(words)}
