"""The file browser, and the paths in answers."""

import pytest
from playwright.async_api import expect

from bridge.model.events import Message
from tests.support.browser import accessibility_faults, button, field

ANSWER = """See src/app.ts:95, `app.ts:7-9`, [the notes](my%20docs/a.md#L2) and {top}/src/app.ts:3.

Not src/gone.ts:1, /etc/passwd:1 or [this](javascript:alert(1)), but [the web](https://example.com/src/app.ts)."""


@pytest.mark.release
async def test_paths_in_an_answer_open_their_lines_and_files_are_found(visit, session, agent, workspace):
    for name, text in {
        "src/app.ts": "".join(f"const line{number} = '<b>';\n" for number in range(1, 301)),
        "my docs/a.md": "one\n<img src=x> \u202e\n",
        ".env": "A_KEY=s3cr3t-Value\n",
    }.items():
        (workspace / name).parent.mkdir(exist_ok=True)
        (workspace / name).write_text(text)
    agent.link.emit(Message(id="m", role="assistant", text=ANSWER.format(top=workspace)))
    agent.end()
    page = await visit(session)
    links, pane = page.locator(".markdown a[href]"), page.get_by_role("region", name="Files")
    await expect(links).to_have_text(
        ["src/app.ts:95", "app.ts:7-9", "the notes", f"{workspace}/src/app.ts:3", "the web"]
    )
    await links.first.click()
    mark, word = pane.locator(".file-mark"), pane.locator(".hljs-keyword").nth(94)
    await expect(word).to_be_in_viewport()
    assert abs((await mark.bounding_box())["y"] - (await word.bounding_box())["y"]) < 6
    assert await accessibility_faults(page) == []
    await links.nth(2).click()
    await expect(pane.locator(".file-code")).to_have_text("one\n<img src=x> U+202E\n")
    await pane.locator(".file-numbers").click(position={"x": 5, "y": 5}, modifiers=["Shift"])
    await button(pane, "Add to the message").click()
    await expect(field(page, "Message")).to_have_value('@"my docs/a.md":1-2 ')

    await button(pane, "Back to the files").click()
    await button(pane, ".env").click()
    await expect(pane.locator(".file-code")).to_contain_text("A_KEY=[hidden key")
    await button(pane, "Back to the files").click()
    await field(pane, "Search files").fill("LINE123 ")
    await expect(pane.get_by_role("status")).to_contain_text("1 line in 1 file.")
    await field(pane, "Search files").press("Enter")
    await expect(pane.get_by_role("heading", name="src/app.ts:123")).to_be_visible()

    await page.goto(await links.nth(1).get_attribute("href"))
    await expect(pane.get_by_role("heading", name="src/app.ts:7-9")).to_be_visible()
    await page.get_by_role("link", name="Settings").click()
    await field(page, "Editor").select_option(label="Zed")
    await page.go_back()
    await expect(links.nth(2)).to_have_attribute("href", f"zed://file{workspace}/my%20docs/a.md:2")
