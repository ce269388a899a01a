"""Mutates the samples of each parser. Any input must give a result or a clear error, and soon.

For a long run: python -m tests.faults.parser_fuzzing INPUTS [SEED [NAME...]]
"""

import random
import signal
import sys
import tempfile
import traceback
from pathlib import Path

from tests.faults.fuzzing import PIECES, VALUES, Mutator
from tests.faults.parsers import parsers

_MORE_PIECES = [
    "\r\n",
    "\ufeff",
    "\x1b[",
    "<",
    "<!--",
    ",",
    ".",
    "&a ",
    "*a",
    "!!binary ",
    "? ",
    "- ",
    "1e999",
    "nan",
    "\\ud800",
]
_LONG = 60_000
"""At this length, work that grows with the square takes seconds."""


class TooSlow(BaseException):
    """No parser's own `except Exception` may swallow it."""


class ParserMutator(Mutator):
    def __init__(self, parser, seed):
        texts = [each for each in parser.samples if isinstance(each, str)]
        super().__init__(seed, texts or ["a"], [*PIECES, *_MORE_PIECES], [*VALUES, 10**400])
        self.samples = parser.samples

    def next_input(self, long):
        sample, pick = self.random.choice(self.samples), self.random
        if not isinstance(sample, str):
            return self.mutated_value(sample)
        if not long:
            return self.mutated_text(sample)
        start = pick.randrange(len(sample))
        piece = pick.choice((sample[start : start + pick.choice((1, 1, 2, 3, 5, 12))], pick.choice(self.pieces)))
        return sample[:start] + piece * (_LONG // len(piece)) + pick.choice((sample[start:], "", "\0"))


def faults_of(parser, count, seed, seconds=None):
    """One input for each place that fails. With `seconds` of processor time for an input, every third is long."""
    mutator, faults = ParserMutator(parser, seed), {}
    before = signal.signal(signal.SIGVTALRM, _too_slow)
    for number in range(count):
        given = mutator.next_input(long=bool(seconds) and number % 3 == 0)
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, seconds or 0)
            try:
                parser.read(given)
            finally:
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        except parser.refusals:
            pass
        except (Exception, TooSlow) as error:
            frames = traceback.extract_tb(error.__traceback__)
            *_, last = (each for each in frames if "/lib/python" not in each.filename and each.filename != __file__)
            shown = text if len(text := repr(given)) < 400 else f"{text[:200]} ... {text[-100:]}"
            faults.setdefault(f"{last.filename}:{last.lineno}", f"{repr(error)[:120]} on {shown}")
            if isinstance(error, TooSlow):
                break
    signal.signal(signal.SIGVTALRM, before)
    return faults


def _too_slow(*_):
    raise TooSlow


if __name__ == "__main__":
    seed = int(sys.argv[2]) if sys.argv[2:] else random.randrange(1 << 32)
    with tempfile.TemporaryDirectory() as folder:
        for name, parser in parsers(Path(folder)).items():
            if not sys.argv[3:] or any(part in name for part in sys.argv[3:]):
                for place, fault in faults_of(parser, int(sys.argv[1]), seed, seconds=1).items():
                    print(f"{name}, seed {seed}: {place} {fault}", flush=True)
