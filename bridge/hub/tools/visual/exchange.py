"""The hub's side of an order to the process that holds Chromium. That process is never given a key."""

import asyncio
import json
from collections.abc import Mapping
from typing import Any

from bridge.hub.keys.mask import Mask
from bridge.hub.keys.session_keys import SessionKeys
from bridge.sandbox.processes import Child

_MAX_ANSWER_BYTES = 64 << 20


async def exchange(child: Child, order: Mapping[str, Any], keys: SessionKeys) -> dict[str, Any]:
    """Raises EOFError or ValueError if the process fails. Before a picture, it asks which text must be covered."""
    if order.get("action") == "screenshot":
        await keys.refresh()
        order = {**order, "has_keys": bool(keys.known.masks.for_model)}
    while True:
        child.stdin.write(json.dumps(order).encode() + b"\n")
        if (size := int.from_bytes(await child.stdout.readexactly(4))) > _MAX_ANSWER_BYTES:
            raise ValueError(size)
        report: dict[str, Any] = json.loads(await child.stdout.readexactly(size))
        if "readings" not in report:
            return report
        mask = keys.known.masks.for_model
        order = {"spans": [await asyncio.to_thread(_spans, mask, text) for text in report["readings"]]}


def _spans(mask: Mask, text: str) -> list[tuple[int, int]]:
    """In UTF-16 units, as a page counts."""
    data, spans, position, units = text.encode(errors="replace"), [], 0, 0

    def units_to(end: int) -> int:
        nonlocal position, units
        units += len(data[position:end].decode(errors="ignore").encode("utf-16-le")) // 2
        position = end
        return units

    for start, end in mask.places(data):
        spans.append((units_to(start), units_to(end)))
    return spans
