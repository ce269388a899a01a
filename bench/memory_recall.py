"""Measures how often recall finds a memory from other words, and how long it takes: `python -m bench.memory_recall`.

The weights in `bridge/hub/memory/` were set on the `tuning` questions. Quote the `held-out` ones.
"""

import argparse
import itertools
import random
import re
import statistics
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from bridge.hub.memory.database import transaction
from bridge.hub.memory.notes import MAX_WITH_A_PROMPT
from bridge.hub.memory.store import MemoryStore, insert
from bridge.model.memories import MemoryAuthor

_PROJECT = "/project"
_READABLE = (_PROJECT, None)
_MANY = 10_000
_SETS = {"held-out": "memory_held_out.txt", "tuning": "memory_questions.txt"}
_MANUAL = Path(__file__).parents[1] / "docs"


def labelled(name: str) -> list[list[str]]:
    lines = Path(__file__).with_name(_SETS[name]).read_text("utf-8").splitlines()
    return [line.split(" | ") for line in lines if not line.startswith("#")]


def filled(file: Path, texts: Sequence[str]) -> MemoryStore:
    with transaction(file, writes=True, creates=True) as db:
        for text in texts:
            insert(db, text, _PROJECT, MemoryAuthor(by="person"))
    return MemoryStore(file)


def _prose() -> list[str]:
    pages = (page.read_text("utf-8") for page in sorted(_MANUAL.glob("*.md")) if page.stem != "memory")
    return re.findall(r"[A-Za-z][\w'-]*", " ".join(pages))


def _others(count: int) -> list[str]:
    """Stretches of the manual, which has the skewed word counts of real text about software."""
    words, dice = _prose(), random.Random(0)
    starts = dice.sample(range(len(words) - 40), count)
    return [f"{' '.join(words[start : start + dice.randint(10, 40)])} ({start})" for start in starts]


def _share(outcomes: Sequence[bool]) -> str:
    return f"{sum(outcomes)} of {len(outcomes)} ({statistics.mean(outcomes):.0%})"


def report_hits(store: MemoryStore, lines: Sequence[Sequence[str]]) -> None:
    def found(question: str, unasked: bool) -> list[str]:
        return [each.text for each in store.relevant(question, _READABLE, unasked)[:MAX_WITH_A_PROMPT]]

    for (column, kind), unasked in itertools.product(((1, "reworded"), (2, "main words avoided")), (False, True)):
        hits = [each[0] in found(each[column], unasked) for each in lines if len(each) > column]
        if hits:
            print(f"  {kind}, {'with a prompt' if unasked else 'in the first three of recall'}: {_share(hits)}")
    labels = [note == each[0] for each in lines if len(each) > 1 for note in found(each[1], True)]
    print(f"  notes with a reworded prompt that are the labelled one: {_share(labels)}")
    print(f"  unrelated prompts that get no note: {_share([not found(e[0], True) for e in lines if len(e) == 1])}")


def report_times(store: MemoryStore) -> None:
    words = _prose()
    kinds = {
        "questions": [question for each in labelled("tuning") for question in each[1:]],
        "prompts of 300 words": [" ".join(words[n : n + 300]) for n in range(0, 30_000, 300)],
    }
    for kind, questions in kinds.items():
        times = []  # Of this thread's CPU, so that other work on the machine does not count.
        for question in questions:
            began = time.thread_time()
            store.relevant(question, _READABLE, unasked=True)
            times.append((time.thread_time() - began) * 1000)
        print(f"  {kind}: median {statistics.median(times):.1f} ms, p95 {statistics.quantiles(times, n=20)[-1]:.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("questions", nargs="?", choices=_SETS, default="held-out")
    lines = labelled(parser.parse_args().questions)
    texts = [each[0] for each in lines if len(each) > 1]
    with tempfile.TemporaryDirectory() as folder:
        print(f"Among {len(texts)} memories:")
        report_hits(filled(Path(folder, "few.db"), texts), lines)
        mixed = [*texts, *_others(_MANY - len(texts))]
        random.Random(0).shuffle(mixed)
        print(f"Among {_MANY:,}:")
        report_hits(store := filled(Path(folder, "many.db"), mixed), lines)
        report_times(store)


if __name__ == "__main__":
    main()
