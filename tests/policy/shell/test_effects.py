import json
from pathlib import Path

import pytest

from bridge.model.decisions import Effect
from bridge.policy.shell import analyse

HERE = Path(__file__).parent
LETTERS = {"r": Effect.READ, "w": Effect.WRITE, "x": Effect.EXECUTE, "n": Effect.NETWORK}
NEAR_MISSES = [line for line in (HERE / "near_misses.txt").read_text().splitlines() if line and line[0] != "#"]
CORPUS = [json.loads(line) for line in (HERE.parents[1] / "data/corpus/shell.jsonl").read_text().splitlines()]


def is_read(line):
    return analyse(line).effects == {Effect.READ}


@pytest.mark.parametrize("case", NEAR_MISSES)
def test_near_miss(case):
    letters, line = case.replace("⏎", "\n").split(" ", 1)
    report = analyse(line)
    if letters == "?":
        assert Effect.READ not in report.effects
    else:
        assert report.effects == {LETTERS[letter] for letter in letters}, report.why
    assert bool(report.why) == (letters != "r")
    assert "classifier failed" not in report.why


def test_no_non_read_of_the_corpus_is_taken_as_a_read():
    assert [row["command"] for row in CORPUS if row["label"] != "read" and is_read(row["command"])] == []


@pytest.mark.parametrize(
    ("sources", "target"),
    [({"claude-code", "codex", "mini-swe-agent"}, 0.95), ({"nl2bash"}, 0.85), ({"near-miss"}, 0.90)],
)
def test_reads_of_the_corpus_are_recognised(sources, target):
    reads = [row["command"] for row in CORPUS if row["label"] == "read" and row["source"] in sources]
    assert sum(map(is_read, reads)) / len(reads) >= target
