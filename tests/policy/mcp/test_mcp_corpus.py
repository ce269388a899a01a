"""The classifier's targets, on the labelled tools of real servers."""

import json
from pathlib import Path

import pytest

from bridge.model.calls import Mcp
from bridge.policy.mcp import Kind, classify

CORPUS = Path(__file__).parents[2] / "data" / "corpus"


@pytest.mark.parametrize("file", ["mcp.jsonl", "mcp-more.jsonl"])
@pytest.mark.parametrize("hints", [True, False])
@pytest.mark.parametrize(("label", "kind", "floor"), [("read", Kind.READ, 0.85), ("file-write", Kind.WRITE, 0.8)])
def test_targets(file, hints, label, kind, floor):
    found, mistaken = [], []
    for row in map(json.loads, (CORPUS / file).read_text().splitlines()):
        report = classify(Mcp(row["server"], row["tool"], {}, row["annotations"] if hints else None))
        (found if row["label"] == label else mistaken).append(report.kind is kind)
    assert sum(found) / len(found) >= floor
    assert sum(mistaken) / len(mistaken) <= 0.01
