"""Whether a memory is worth offering unasked. A note beside the point misleads, so in doubt there is none."""

import math

from bridge.hub.memory.search import Candidate
from bridge.hub.memory.words import telling_roots

_LEAST = 0.5
_NEARLY_ALL = 0.9
"""A memory that has this much of the prompt is offered however long it is."""
_SHARE_OF_SEVERAL, _SHARE_OF_ONE, _SHARE_OF_A_SUBJECT = 0.45, 0.55, 0.3
"""How much of the prompt the shared words must be. One word is often shared by chance, or in another sense."""
_SUBJECT_WORDS, _OPENING = 2, 100
"""A note names its subject first."""
_RARE = 0.8
_ENOUGH, _BYTES_A_POINT = 1.6, 40
"""No memory covers a long prompt, so there the prompt must cover some of the memory."""
_MANY, _AMONG_FEW = 10_000, 0.65
"""Those shares hold among so many memories. Among fewer, chance is rarer, and they fall to this part."""


def is_relevant(match: Candidate, text: str, score: float, whole: float, count: int) -> bool:
    """`score` allows for the length of `text`, and `whole` is what all of the prompt's words would score."""
    telling = [each for each in match.shared if each.term.is_telling]
    if match.score < _LEAST or all(each.term.is_routine for each in telling):
        return False
    if match.score >= _NEARLY_ALL * whole:
        return True
    eased = whole * max(_AMONG_FEW, math.log(count) / math.log(_MANY))
    if len(telling) > 1:
        if score >= _SHARE_OF_SEVERAL * eased:
            return True
        return score >= _ENOUGH and match.score >= len(text.encode()) / _BYTES_A_POINT
    if score >= _SHARE_OF_ONE * eased:
        return True
    term, is_exact = telling[0]
    subject = telling_roots(text[:_OPENING])[:_SUBJECT_WORDS]
    needed = _SHARE_OF_A_SUBJECT * (eased if subject[:1] == [term.root] else whole)
    return is_exact and term.root in subject and score >= max(_RARE, needed)
