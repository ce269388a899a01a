"""The script that a prompt carries, which tells the scripted model what to do.

A prompt holds `@@SCRIPT <base64 of a JSON list> @@END`. The model plays one step a request:

    {"shell": "cmd"}                         the host's shell tool
    {"write": "/abs/path", "text": "..."}    the host's own file-writing tool
    {"edit": "/abs/path", "old": "line", "new": "line"}    its tool that changes a whole line of a file
    {"read": "/abs/path"}                    its file-reading tool (shell `cat` where it has none)
    {"search": "query"}                      its web search
    {"todos": [["text", "pending"]]}         its todo list
    {"mcp": ["server", "tool", {args}]}      an MCP tool, under the name this host gives it
    {"subagent": [steps]}                    its subagent tool, the prompt carrying these steps
    {"tool": "name", "input": {...}}         any tool by its native name
    {"say": "text", "repeat": 1}             a final answer
    {"stream": 500, "gap_ms": 2}             a final answer of N deltas, each "t<time.time_ns()> "
    {"say": "text", "cut_once": true}        the first request's stream breaks off halfway, and the retry is whole
    {"http": 429}                            fail the model request with this status

Any step but the last kind may have `"think": "text"`, which is streamed as reasoning first.
Past the last step it says "done".
"""

import asyncio
import base64
import json
import re
import time
from collections.abc import AsyncIterator, Sequence
from typing import Any

Step = dict[str, Any]

_MARK = re.compile(r"@@SCRIPT ([A-Za-z0-9+/=]+) @@END")


def prompt(steps: Sequence[Step]) -> str:
    return f"@@SCRIPT {base64.b64encode(json.dumps(steps).encode()).decode()} @@END"


def find(text: str) -> list[Step] | None:
    """The last script in `text`, if any."""
    found = _MARK.findall(text)
    steps: list[Step] | None = json.loads(base64.b64decode(found[-1])) if found else None
    return steps


def step(steps: Sequence[Step], calls_made: int) -> Step:
    return steps[calls_made] if calls_made < len(steps) else {"say": "done"}


def is_answer(step: Step) -> bool:
    return "say" in step or "stream" in step


async def pieces(step: Step) -> AsyncIterator[str]:
    """The deltas of a final answer. With `gap_ms`, `say` comes word by word."""
    gap = step.get("gap_ms", 0) / 1000
    if "say" in step:
        text = step["say"] * step.get("repeat", 1)
        for word in re.findall(r"\s*\S+|\s+", text) if gap else [text]:
            yield word
            await asyncio.sleep(gap)
    for _ in range(step.get("stream", 0)):
        yield f"t{time.time_ns()} "
        await asyncio.sleep(gap)
