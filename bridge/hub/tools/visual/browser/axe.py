"""Running axe-core in a page, in a world of its own, where the page's scripts and its CSP cannot get in the way."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from playwright.async_api import CDPSession, Error

_MAX_FRAMES = 10
_MAX_ELEMENTS = 5
_IMPACTS = ("critical", "serious", "moderate", "minor", None)
_RUN = """async function (selector, most) {
  const tags = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa", "best-practice"]
  const found = await axe.run(selector ?? document, {runOnly: tags, resultTypes: ["violations", "incomplete"]})
  const why = (node) => [...node.any, ...node.all, ...node.none].map((check) => check.message).join("; ")
  const brief = ({id, impact, help, tags, nodes}) => ({
    id, impact, help, tags, count: nodes.length,
    nodes: nodes.slice(0, most).map((node) => `${node.target.flat().join(" >> ")}: ${why(node)}`),
  })
  return {
    version: axe.version, passed: found.passes.length,
    violations: found.violations.map(brief), incomplete: found.incomplete.map(brief),
  }
}"""


async def audit(cdp: CDPSession, script: str, selector: str | None) -> str:
    source = Path(script).read_text(encoding="utf-8")
    top, *inner = _frames((await cdp.send("Page.getFrameTree"))["frameTree"])
    for frame in inner[:_MAX_FRAMES]:
        with contextlib.suppress(Error):  # axe itself lists a frame that it could not test.
            await _world_with(cdp, frame, source)
    call = {
        "functionDeclaration": _RUN,
        "executionContextId": await _world_with(cdp, top, source),
        "arguments": [{"value": selector}, {"value": _MAX_ELEMENTS}],
        "awaitPromise": True,
        "returnByValue": True,
    }
    answer = await cdp.send("Runtime.callFunctionOn", call)
    if "exceptionDetails" in answer:
        raise ValueError(f"axe did not run. {answer['result'].get('description', '')}".partition("\n")[0])
    found = answer["result"]["value"]
    violations, open_points = found["violations"], found["incomplete"]
    counts = f"rules violated: {len(violations)}, to check by eye: {len(open_points)}, passed: {found['passed']}"
    head = f"axe-core {found['version']}, WCAG 2.2 AA and best practices; {counts}."
    return "\n".join([head, *_listed("Violation", violations), *_listed("To check", open_points)])


def _frames(tree: dict[str, Any]) -> Iterator[str]:
    yield tree["frame"]["id"]
    for child in tree.get("childFrames", ()):
        yield from _frames(child)


async def _world_with(cdp: CDPSession, frame: str, source: str) -> int:
    world = await cdp.send("Page.createIsolatedWorld", {"frameId": frame, "worldName": "axe"})
    # An element whose id is `axe` is a global too.
    if_absent = f"if (typeof globalThis.axe?.run !== 'function') {{\n{source}\n}}; 0"
    await cdp.send("Runtime.evaluate", {"expression": if_absent, "contextId": world["executionContextId"]})
    return int(world["executionContextId"])


def _listed(title: str, rules: list[dict[str, Any]]) -> Iterator[str]:
    for rule in sorted(rules, key=lambda rule: _IMPACTS.index(rule["impact"])):
        numbers = [tag[4:] for tag in rule["tags"] if tag.startswith("wcag") and tag[4:].isdigit()]
        basis = ", ".join(f"WCAG {each[0]}.{each[1]}.{each[2:]}" for each in numbers) or "best practice"
        yield f"{title}: {rule['id']} ({rule['impact']}, {basis}). {rule['help']}."
        yield from (f"  - {node}" for node in rule["nodes"])
        if more := rule["count"] - len(rule["nodes"]):
            yield f"  - and {more} more"
