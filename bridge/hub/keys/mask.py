"""Finding known values in a text or a stream of bytes, and putting markers in their place."""

import bisect
import os
import re
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, NamedTuple

from bridge.hub.keys.markers import Markers
from bridge.hub.keys.spellings import as_bytes, encoded, escaped
from bridge.hub.keys.values import Secret, looks_random, telling_start

if TYPE_CHECKING:
    from ahocorasick_rs import BytesAhoCorasick

_FRAGMENT = 16
"""So much of a random value is hidden even without the rest, as when a tool cuts a long line."""
_MAX_FRAGMENTS = 100_000
_MAX_HELD = 1 << 14
_COLOUR = re.compile(rb"\x1b(?:\[[0-9;:?]{0,40}[A-Za-z]|\(B)")
_NOISE = re.compile(_COLOUR.pattern + rb"|\0|\x1b[\[(]?[0-9;:?]{0,40}\Z")
_ENDS_AN_ESCAPE = re.compile(rb"(?:\\[nrt]|%[0-9A-Fa-f]{2})\Z")


class _Pattern(NamedTuple):
    name: str
    lead: int = 0
    trail: int = 0
    rest: bytes = b""
    """For a fragment, what follows it in its value."""


class _Span(NamedTuple):
    start: int
    end: int
    name: str
    lead: int


class _Patterns:
    def __init__(self, patterns: dict[bytes, _Pattern], whole_words: bool) -> None:
        import ahocorasick_rs

        self._details = list(patterns.values())
        self._whole_words = whole_words
        kind = ahocorasick_rs.MatchKind.LeftmostLongest
        self._automaton: BytesAhoCorasick = ahocorasick_rs.BytesAhoCorasick(list(patterns), matchkind=kind)

    def spans(self, data: bytes) -> Iterator[_Span]:
        for index, start, end in self._automaton.find_matches_as_indexes(data):
            name, lead, trail, rest = self._details[index]
            if self._whole_words and not _stands_alone(data, start, end, bool(lead), bool(trail)):
                continue
            more = len(os.path.commonprefix([rest, data[end : end + len(rest)]])) if rest else 0  # noqa: RUF071
            yield _Span(start + lead, end - trail + more, name, lead)


def _stands_alone(data: bytes, start: int, end: int, has_lead: bool, has_trail: bool) -> bool:
    if data[end : end + 1].isalnum() and not has_trail:
        return False
    before = data[max(start - 3, 0) : start]
    return not (before[-1:].isalnum() or (has_lead and before[-1:] == b"_")) or bool(_ENDS_AN_ESCAPE.search(before))


def _without_noise(data: bytes) -> bytes:
    """Colour codes can stand inside a value, as `grep --color` puts them, and UTF-16 has a zero after each letter."""
    plain = data.replace(b"\0", b"")
    return _COLOUR.sub(b"", plain) if b"\x1b" in plain else plain


class Mask:
    def __init__(
        self, secrets: Collection[Secret], markers: Markers, encodings: bool = False, lower_case: bool = False
    ) -> None:
        self._markers = markers
        anywhere: dict[bytes, _Pattern] = {}
        words: dict[bytes, _Pattern] = {}
        for name, value, lead, trail in sorted(secrets):
            if lead:
                before, after = as_bytes(lead), as_bytes(trail)
                words[before + as_bytes(value) + after] = _Pattern(name, len(before), len(after))
                continue
            could_be_in_a_word = len(value) < 6 or (len(value) < 12 and (value.isalpha() or value.isdigit()))
            (words if could_be_in_a_word else anywhere).update(dict.fromkeys(escaped(value), _Pattern(name)))
            anywhere |= dict.fromkeys(encoded(value) if encodings else (), _Pattern(name))
            if "://" not in value and "-----" not in value and len(anywhere) < _MAX_FRAGMENTS:
                for fragment, rest in _fragments(value):
                    anywhere.setdefault(fragment, _Pattern(name, rest=rest))
        if lower_case:
            anywhere, words = ({text.lower(): each for text, each in kind.items()} for kind in (anywhere, words))
        self._sets = [_Patterns(kind, kind is words) for kind in (anywhere, words) if kind]
        self._sorted = sorted([*anywhere, *words])
        self._longest = min(max(map(len, self._sorted), default=0), _MAX_HELD)

    def __bool__(self) -> bool:
        return bool(self._sets)

    def _spans(self, data: bytes) -> list[_Span]:
        merged: list[_Span] = []
        for span in sorted(span for patterns in self._sets for span in patterns.spans(data)):
            if merged and span.start < merged[-1].end:
                merged[-1] = merged[-1]._replace(end=max(span.end, merged[-1].end))
            else:
                merged.append(span)
        return merged

    def finds(self, text: str) -> bool:
        return bool(self._spans(as_bytes(text)))

    def places(self, data: bytes) -> list[tuple[int, int]]:
        """The start and end of each value, in order."""
        return [(span.start, span.end) for span in self._spans(data)]

    def text(self, text: str) -> str:
        if not self._sets:
            return text
        masked = self.apply(data := as_bytes(text))
        return text if masked is data else masked.decode(errors="replace")

    def apply(self, data: bytes) -> bytes:
        """Returns the same object if there is nothing to hide."""
        if not self._sets:
            return data
        if len(plain := _without_noise(data)) == len(data):
            return self._replace(data)
        if not (spans := self._spans(plain)):
            return data
        # Only the lines that hold a value lose their colours.
        lines, number, position = data.split(b"\n"), 0, 0
        for span in spans:
            number, position = number + plain.count(b"\n", position, span.start), span.start
            lines[number] = _without_noise(lines[number])
        return self._replace(b"\n".join(lines))

    def _replace(self, data: bytes) -> bytes:
        pieces, position = list[bytes](), 0
        for start, end, name, _ in self._spans(data):
            pieces += data[position:start], self._markers.marker_for(name, data[start:end])
            position = end
        return b"".join([*pieces, data[position:]]) if pieces else data

    def settled(self, data: bytes) -> int:
        """How much of a stream's bytes can be masked now. The rest may be the start of a value."""
        if not self._sets:
            return len(data)
        window = max(len(data) - 16 * self._longest, 0)
        start = max(data.rfind(b"\n", window), data.rfind(b"\r", window), window - 1) + 1
        plain, places, position = bytearray(), list[int](), start
        for begin, end in [*(found.span() for found in _NOISE.finditer(data, start)), (len(data), len(data))]:
            plain += data[position:begin]
            places += range(position, begin)
            position = end
        unfinished = data.rfind(b"\x1b", places[-1] if places else start)
        places.append(len(data) if unfinished < 0 or _COLOUR.match(data, unfinished) else unfinished)
        line = bytes(plain)
        cut = next(
            (n for n in range(max(len(line) - self._longest, 0), len(line)) if self._begins(line[n:])), len(line)
        )
        for span in reversed(self._spans(line)):
            if span.start - span.lead < cut < span.end:
                cut = span.start - span.lead
        return places[cut]

    def _begins(self, text: bytes) -> bool:
        place = bisect.bisect_left(self._sorted, text)
        return place < len(self._sorted) and self._sorted[place].startswith(text)


def _fragments(value: str) -> Iterator[tuple[bytes, bytes]]:
    if value.isascii():
        if first := telling_start(value):
            yield first.encode(), value[len(first) : _FRAGMENT].encode()
        for start in range(min(len(value), 4096) - _FRAGMENT + 1):
            if looks_random(fragment := value[start : start + _FRAGMENT]):
                yield fragment.encode(), value[start + _FRAGMENT : start + 2 * _FRAGMENT].encode()
