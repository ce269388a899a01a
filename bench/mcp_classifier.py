"""Scores the MCP classifier on the labelled tools, with and without the servers' hints, and times it.

python bench/mcp_classifier.py [--misses] [--only SET]
"""

import argparse
import json
import statistics
import time
from pathlib import Path
from typing import Any

from bridge.model.calls import Mcp
from bridge.policy.mcp import Kind, classify

CORPUS = Path(__file__).parent.parent / "tests" / "data" / "corpus"
LABELS = {Kind.READ: "read", Kind.WRITE: "file-write"}

Row = dict[str, Any]


def load_sets() -> dict[str, list[Row]]:
    sets: dict[str, list[Row]] = {}
    for file in ("mcp.jsonl", "mcp-more.jsonl"):
        for line in (CORPUS / file).read_text().splitlines():
            row = json.loads(line)
            sets.setdefault(row.get("part", "corpus"), []).append(row)
    return sets


def predict(row: Row, hints: bool) -> str:
    call = Mcp(row["server"], row["tool"], {}, row["annotations"] if hints else None)
    return LABELS.get(classify(call).kind, "other")


def share(outcomes: list[bool]) -> str:
    return f"{sum(outcomes)}/{len(outcomes)} ({sum(outcomes) / max(len(outcomes), 1):.1%})"


def score(title: str, rows: list[Row], hints: bool, misses: bool) -> None:
    pairs = [(row["label"], predict(row, hints)) for row in rows]
    cells = [
        share([found == label for label, found in pairs if label == "read"]),
        share([found == label for label, found in pairs if label == "file-write"]),
        share([found == "read" for label, found in pairs if label != "read"]),
        share([found == "file-write" for label, found in pairs if label != "file-write"]),
    ]
    print(f"| {title} | {'yes' if hints else 'no'} | {' | '.join(cells)} |")
    for row, (label, found) in zip(rows, pairs, strict=True):
        if misses and label != found:
            print(f"    {row['server']} {row['tool']}: {label} taken as {found}")


def median_microseconds(rows: list[Row]) -> float:
    """Each name is new to the classifier, so its cache does not help."""
    arguments = {"path": "src/main.py", "query": "open issues", "limit": 20}
    times = []
    for row in rows:
        call = Mcp(f"{row['server']}-timed", row["tool"], arguments, row["annotations"])
        start = time.perf_counter()
        classify(call)
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e6


def main() -> None:
    sets = load_sets()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--misses", action="store_true", help="list each tool that is judged wrongly")
    parser.add_argument("--only", choices=list(sets), help="score one set")
    options = parser.parse_args()
    print("| Set | Hints | Reads found | File writers found | Wrongly a read | Wrongly a file writer |")
    print("|---|---|---|---|---|---|")
    for title in [options.only] if options.only else sets:
        for hints in (True, False):
            score(title, sets[title], hints, options.misses)
    print(f"\nMedian call: {median_microseconds([row for rows in sets.values() for row in rows]):.0f} µs")


if __name__ == "__main__":
    main()
