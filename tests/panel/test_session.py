"""Talking to an agent."""

import base64
import re

import pytest
from playwright.async_api import expect

from tests.support.browser import button, field, from_menu, say
from tests.support.images import PNG

GIVE_FILE = """(box, [how, data, type]) => {
  const files = new DataTransfer();
  files.items.add(new File([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], "given", {type}));
  const init = {bubbles: true, cancelable: true, clipboardData: files, dataTransfer: files};
  box.dispatchEvent(how === "paste" ? new ClipboardEvent(how, init) : new DragEvent(how, init));
}"""
HOSTILE = """\
<script>window.hit = 1</script> <img src=x onerror="window.hit = 1"> <iframe src="/settings"></iframe>

[a](javascript:window.hit=1) [b](/settings) [c](data:text/html,x) ![d](/picture.png) [e](https://example.invalid/)

<form><button>Allow</button></form><style>* {display: none}</style>

```html"><img src=x>
</code><img src=x onerror="window.hit = 1">
```
"""


@pytest.fixture
async def session(hub, workspace):
    return await hub.session("codex", workspace)


async def give_file(page, how, type="image/png"):
    await field(page, "Message").evaluate(GIVE_FILE, [how, base64.b64encode(PNG).decode(), type])


async def test_a_reload_keeps_the_stream_the_queue_and_the_draft(visit, session):
    page = await visit(session)
    await expect(field(page, "Message")).to_be_focused()
    await say(page, [{"say": " ".join(f"w{n}" for n in range(3000)), "gap_ms": 30}])
    await expect(page.locator(".said")).to_contain_text("w5 ")
    await say(page, [{"say": "The queued one."}])
    await give_file(page, "paste")
    await expect(page.get_by_alt_text("Image 1 to send")).to_be_visible()
    await say(page, "Second thoughts")
    await field(page, "Message").fill("Half a thought")
    await page.reload()
    await expect(field(page, "Queued messages").get_by_role("listitem")).to_have_count(2)
    await button(page, "Take back").last.click()
    await expect(field(page, "Message")).to_have_value("Half a thought\n\nSecond thoughts")
    await expect(page.get_by_alt_text("Image 1 to send")).to_be_visible()
    so_far = len((await page.locator(".said").inner_text()).split())
    await expect(page.locator(".said")).to_contain_text(f"w{so_far + 5} ")
    words = (await page.locator(".said").inner_text()).split()
    assert words == [f"w{n}" for n in range(len(words))]
    await button(page, "Stop").click()
    await expect(page.locator(".remark")).to_have_text("Stopped")
    await expect(page.locator(".said").first).to_contain_text("cut short")
    await expect(page.locator(".said").last).to_have_text("The queued one.")


async def test_pasted_and_dropped_images_reach_the_model(visit, session, machine):
    page = await visit(session)
    await give_file(page, "drop", "application/pdf")
    await button(page, "Remove given").click()
    await give_file(page, "paste")
    await give_file(page, "drop")
    await expect(page.locator(".thumbnail")).to_have_count(2)
    await say(page, [{"say": "Two red squares."}])
    await session.completed()
    assert machine.last_request().count("data:image/png") == 2
    await expect(page.get_by_alt_text("Attached image").nth(1)).to_have_js_property("naturalWidth", 8)
    await expect(page.locator(".thumbnail")).to_have_count(0)


async def test_modes_a_refusal_and_its_evidence(visit, hub, workspace):
    session = await hub.session("claude", workspace)
    page = await visit(session)
    await button(page, "Read-only").click()
    await expect(page.locator(".mode-line")).to_contain_text(re.compile("Sandboxed.*changes nothing"))
    write = {"write": str(workspace / "new.txt"), "text": "one\n"}
    await say(page, [{"todos": [["Look", "completed"], ["Write", "pending"]]}, {"subagent": [write]}])
    refusal = page.locator(".subagent .refusal")
    await expect(refusal).to_contain_text(re.compile(r"^Refused in read-only mode: it changes new\.txt\..* write$"))
    await expect(page.locator(".todos")).to_contain_text("Todos 1/2")
    await expect(page.locator(".facts")).to_contain_text("Idle")
    assert not (workspace / "new.txt").exists()
    await page.keyboard.press("Alt+5")
    await expect(button(page, "Full")).to_have_attribute("aria-pressed", "true")
    await expect(page.locator(".mode-line")).to_contain_text("No sandbox")
    await say(page, [write])
    await expect(page.locator(".line.added")).to_contain_text("one")
    assert (workspace / "new.txt").exists()

    await from_menu(page, "Show its decisions")
    await field(page, "Outcome").select_option("deny")
    await expect(page.locator(".decisions .fold")).to_have_text([re.compile(r"Refused\s*Write.*new\.txt")])
    await field(page, "Text").press_sequentially("no such call")
    await expect(page.get_by_text("No decisions match.")).to_be_visible()
    await field(page, "Command").fill("touch x")
    for mode, verdict in (("read-only", "Refused"), ("ask", "Asks first"), ("full", "Allowed")):
        await field(page, "Mode to try").select_option(mode)
        await button(page, "Check").click()
        await expect(page.locator("form [role=status] .tag")).to_have_text(verdict)


@pytest.mark.release
async def test_rename_search_archive_and_side_by_side(visit, hub, session, workspace):
    other = await hub.session("codex", workspace, title="The other one")
    await session.turn([{"say": "A kingfisher."}])
    page = await visit(session)
    await from_menu(page, "Rename")
    await field(page, "Title").fill("Birds")
    await page.keyboard.press("Enter")
    await expect(page).to_have_title("Birds · bridge")
    await from_menu(page, "Open another beside it")
    await page.keyboard.type("other one")
    await page.keyboard.press("Enter")
    left, right = (page.get_by_role("region", name=name) for name in ("Birds", "The other one"))
    await field(right, "Message").click()
    await page.keyboard.press("Alt+2")
    await expect(button(right, "Plan")).to_have_attribute("aria-pressed", "true")
    assert [(await each.state())["mode"] for each in (session, other)] == ["ask", "plan"]
    await from_menu(left, "Archive")
    await button(left, "Close pane").click()
    await expect(page).to_have_url(f"/sessions/{other.id}")

    await page.get_by_role("link", name="Home").click()
    await expect(page.locator(".session-row")).to_have_text([re.compile("The other one")])
    await field(page, "Search sessions").fill("kingfisher")
    await page.get_by_role("link", name="Birds archived").click()
    await expect(page.locator(".find")).to_contain_text("1 result")
    await page.keyboard.press("Escape")
    await expect(page.locator(".asked")).to_be_visible()


async def test_hostile_markdown_output_and_file_names(visit, hub, repository):
    name = "<img src=x onerror=hit=1>\u202etxt.sh"
    shown = "<img src=x onerror=hit=1>U+202Etxt.sh"
    (repository / "page").write_text(HOSTILE)
    session = await hub.session("codex", repository, "full", title="<img src=x onerror=hit=1>")
    await session.turn([{"shell": f"tee '{name}' < page"}, {"say": HOSTILE}])
    page = await visit(session)
    await page.locator(".step .fold-summary").click()
    await expect(page.locator(".output").last).to_contain_text("<script>")
    await expect(page.locator(".said")).to_contain_text("<script>")
    links = await page.locator(".said a[href]").evaluate_all("(all) => all.map((a) => [a.href, a.rel])")
    assert links == [["https://example.invalid/", "noopener noreferrer"]]
    injected = page.locator("main :is(img, script, iframe, style), .said form")
    await expect(injected).to_have_count(0)
    await page.locator(".turn-changes").get_by_text(shown).click()
    await expect(page.locator(".file .subject")).to_have_text(shown)
    await expect(injected).to_have_count(0)
    assert await page.evaluate("window.hit") is None
