"""A tool's name and its server's, as words."""

import functools
from dataclasses import dataclass

from bridge.policy.mcp import nouns, verbs
from bridge.policy.mcp.words import Words, split, split_with_joins


@dataclass(frozen=True, slots=True)
class Name:
    words: Words
    server: frozenset[str]
    topics: frozenset[str]
    """The words of both names."""

    def has(self, vocabulary: frozenset[str]) -> bool:
        return not vocabulary.isdisjoint(self.words)

    def about(self, vocabulary: frozenset[str]) -> bool:
        return not vocabulary.isdisjoint(self.topics)

    @property
    def edits_files(self) -> bool:
        """The server is one whose business is files on this machine."""
        fits = not self.server.isdisjoint(nouns.FILE_SERVERS) or self.words[-1:] == ("editor",)
        return fits and not self.about(nouns.MEMORIES) and self.server.isdisjoint(nouns.HOSTED)

    @property
    def handles_files(self) -> bool:
        return self.edits_files or self.has(nouns.FILES)

    @property
    def hosted(self) -> bool:
        """The paths that it takes are on a service. A gateway puts the service's name before the tool's."""
        by_prefix = not self.edits_files and not nouns.HOSTED.isdisjoint(self.words[:1])
        return by_prefix or not self.server.isdisjoint(nouns.HOSTED)

    @property
    def in_browser(self) -> bool:
        return self.about(nouns.BROWSERS) and not self.edits_files

    def with_action(self, action: str) -> "Name":
        """A multiplexed tool's call as if it were a tool of its own."""
        subject = tuple(word for word in self.words if word not in verbs.READING and not is_change(word))
        return Name((*normalise(split(action)), *subject), self.server, self.topics)


@functools.lru_cache(maxsize=2048)
def parse(server: str, tool: str) -> Name:
    own, words = split_with_joins(server), normalise(split(tool))
    # A long server name as a prefix says nothing (`open_meteo_forecast`). A short one may be the verb (`fetch_html`).
    prefix = tuple(word for word in split(server) if word not in ("mcp", "server"))
    if len(words) > len(prefix) > 1 and words[: len(prefix)] == prefix and not is_plain_change(prefix[0]):
        words = words[len(prefix) :]
    return Name(words, own, own | split_with_joins(tool))


def normalise(words: Words) -> Words:
    result: list[str] = []
    for word in words:
        if result and (phrase := verbs.PHRASES.get((result[-1], word))):
            result[-1] = phrase
        elif not word.isdigit():
            result.extend(_unglue(word))
    return tuple(result)


def _unglue(word: str) -> Words:
    """`writefile` is two words."""
    if word not in verbs.READING and not is_change(word):
        for cut in range(3, min(len(word), 10)):
            verb, rest = word[:cut], word[cut:]
            if (verb in verbs.READING or verb in verbs.FILE_VERBS) and rest in nouns.FILES:
                return verb, rest
    return (word,)


def is_change(word: str) -> bool:
    if word in verbs.NOT_PREFIXED:
        return False
    return word in verbs.CHANGES or any(
        word.startswith(prefix) and word[len(prefix) :] in verbs.CHANGES for prefix in verbs.UNDOING_PREFIXES
    )


def is_plain_change(word: str) -> bool:
    """A changing verb that is never a noun."""
    return is_change(word) and word not in verbs.CHANGES_OR_NOUNS
