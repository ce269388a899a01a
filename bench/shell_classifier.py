"""Scores the shell classifier on the corpus and times it. The commands are classified, never run.

Usage: python bench/shell_classifier.py [--half development|held-out] [--misses]
"""

import argparse
import hashlib
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path

from bridge.model.decisions import Effect
from bridge.policy.shell import analyse
from bridge.policy.shell.parser import parse_once

CORPUS = Path(__file__).parent.parent / "tests/data/corpus/shell.jsonl"
RECALL_TARGETS = {"agents": 0.95, "nl2bash": 0.85, "near-miss": 0.90}
MEDIAN_TARGET_MICROSECONDS = 100
HALVES = ("development", "held-out")

Row = dict[str, str]


def half_of(row: Row) -> str:
    return HALVES[hashlib.sha256(row["command"].encode()).digest()[0] % 2]


def group_of(row: Row) -> str:
    return row["source"] if row["source"] in RECALL_TARGETS else "agents"


def is_read(row: Row) -> bool:
    return analyse(row["command"]).effects == {Effect.READ}


def print_scores(title: str, rows: list[Row]) -> bool:
    others = [row for row in rows if row["label"] != "read"]
    leaks = sum(map(is_read, others))
    print(f"{title}: {leaks} of {len(others)} non-reads taken as reads")
    met = leaks == 0
    for group, target in RECALL_TARGETS.items():
        reads = [row for row in rows if row["label"] == "read" and group_of(row) == group]
        found = sum(map(is_read, reads))
        print(f"  {group:<10} {found:>3} of {len(reads):>3} reads, {found / len(reads):6.1%} (target {target:.0%})")
        met = met and found / len(reads) >= target
    return met


def microseconds(line: str) -> float:
    """The median of several runs. Each starts with no parsed tree, so a repeat costs what a new line does."""
    runs = []
    for _ in range(15):
        parse_once.cache_clear()
        start = time.perf_counter_ns()
        analyse(line)
        runs.append(time.perf_counter_ns() - start)
    return statistics.median(runs) / 1000


def import_milliseconds() -> dict[str, float]:
    command = [sys.executable, "-X", "importtime", "-c", "import bridge.policy.shell"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {
        part: sum(int(line.split(":")[1].split("|")[0]) for line in lines if part in line) / 1000
        for part in ("bridge.policy.shell", "bridge.policy.shell.programs")
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=HALVES, help="use only this half of the corpus")
    parser.add_argument("--misses", action="store_true", help="list the rows that were judged wrongly")
    options = parser.parse_args()
    rows = [json.loads(line) for line in CORPUS.read_text().splitlines()]
    if options.half:
        rows = [row for row in rows if half_of(row) == options.half]
    else:
        for half in HALVES:
            print_scores(half, [row for row in rows if half_of(row) == half])
    met = print_scores(options.half or "whole corpus", rows)
    if options.misses:
        for row in rows:
            if is_read(row) != (row["label"] == "read"):
                print(f"{row['label']}: {row['command']!r}\n    {analyse(row['command']).why}")
    times = sorted(microseconds(row["command"]) for row in rows)
    median = statistics.median(times)
    print(f"time per line: median {median:.0f} µs, 99th percentile {times[len(times) * 99 // 100]:.0f} µs")
    for part, milliseconds in import_milliseconds().items():
        print(f"import of {part}: {milliseconds:.1f} ms")
    return 0 if met and median < MEDIAN_TARGET_MICROSECONDS else 1


if __name__ == "__main__":
    sys.exit(main())
