"""The prompt box: completion, history, files and the built-in commands."""

import asyncio
import re

import pytest
from playwright.async_api import expect

from bridge.model.cards import Question
from bridge.model.events import Compacted, Todo, Todos, Usage
from tests.support.browser import accessibility_faults, button, field, from_menu, say, shown_session

COMMAND = "---\ndescription: Fix an issue\nargument-hint: NUMBER\n---\nFix $ARGUMENTS. !`touch made` See @notes.txt\n"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def options(page):
    return field(page, "Suggestions").get_by_role("option")


@pytest.mark.release
async def test_completion_history_and_built_in_commands(visit, api, session, agent, workspace):
    write(workspace, {"my notes/to do.txt": "", "src/cart.py": "", "src/card.py": ""})
    agent.link.emit(Usage(input_tokens=900, output_tokens=10, context_tokens=900, context_window=1000))
    agent.link.emit(Todos(todos=(Todo(text="Pay", priority="high"),)))
    agent.link.emit(Compacted(tokens_before=9000, tokens_after=900))
    asking = asyncio.create_task(agent.link.ask([Question(id="q", text="Which?", context="It is **slow**.")], "c"))
    page = await visit(session, width=375)
    box, keys = field(page, "Message"), page.keyboard
    await expect(page.locator(".remark")).to_have_text("Compacted to make room, from 9K to 900 tokens")
    await expect(field(page, "Context").locator("strong")).to_have_text("slow")
    await page.locator(".todos button").click()
    await expect(page.locator(".todos li")).to_have_text(re.compile(r"Pay\s*high priority"))

    await box.press_sequentially("/cont")
    await expect(options(page).first).to_contain_text("/context")
    await keys.press("Enter")
    await expect(box).to_have_value("/context ")
    await keys.press("Enter")
    await expect(field(page, "Context in use")).to_have_attribute("value", "900")
    await box.press_sequentially("see @my")
    await options(page).filter(has_text=re.compile(r"^my notes/\s*$")).click()
    await expect(options(page)).to_have_text(["my notes/to do.txt"])
    assert await accessibility_faults(page) == []
    await keys.press("Tab")
    await keys.type("and @src/car")
    await expect(options(page)).to_have_text(["src/card.py", "src/cart.py"])
    await keys.press("ArrowUp")
    await keys.press("Enter")
    await keys.type("or me@src")
    first = 'see @"my notes/to do.txt" and @src/cart.py or me@src'
    await expect(box).to_have_value(first)
    await keys.press("Enter")
    await expect(box).to_have_value("")
    await say(page, "two\nlines")

    for key, text in (("Up", "two\nlines"), ("Up", first), ("Down", "two\nlines"), ("Down", "")):
        await keys.press(f"Arrow{key}")
        await expect(box).to_have_value(text)
    await keys.type("/compcat it")
    await keys.press("ArrowUp")
    await keys.press("Enter")
    await expect(page.get_by_role("alert")).to_contain_text(re.compile("Not sent.*/compact"))
    await expect(box).to_have_value("/compcat it")

    await say(page, "/new")
    begun = await shown_session(page, api, besides=session)
    await expect(box).to_be_focused()
    await page.locator("[type=file]").set_input_files({"name": "empty", "mimeType": "text/plain", "buffer": b""})
    await say(page, "Afresh")
    assert [(each["name"], each["size"]) for each in (await begun.first("message"))["files"]] == [("empty", 0)]
    asking.cancel()


@pytest.mark.release
async def test_a_command_from_home_to_the_terminal(visit, hub, workspace):
    write(workspace, {".opencode/commands/fixissue.md": COMMAND, "notes.txt": "A kingfisher.\n"})
    write(workspace, {".claude/agents/birder.md": "---\nname: birder\ndescription: Knows birds\n---\nName herons.\n"})
    await hub.trust(workspace)
    await hub.session("claude", workspace)
    page = await visit(hub)
    await field(page, "Host").select_option("claude")
    await field(page, "Mode").select_option("read-only")
    await button(page, "Effort and agent").click()
    await field(page, "Effort").select_option("low")
    given = {"name": "süß <b>.pdf", "mimeType": "application/pdf", "buffer": b"%PDF\0\xff"}
    await page.locator("[type=file]").set_input_files(given)
    await field(page, "What should the agent do?").press_sequentially("/fixi")
    await expect(options(page)).to_have_text([re.compile("/fixissue NUMBER.*Fix an issue.*OpenCode command")])
    await page.keyboard.press("Tab")
    await page.keyboard.type("42")
    await page.keyboard.press("Enter")
    session = await shown_session(page, hub)
    await expect(page.locator(".said")).to_be_visible()
    await expect(page.locator(".asked")).to_contain_text("/fixissue 42")
    await expect(page.locator(".notice.warning", has_text="touch made")).to_be_visible()
    await button(page, "What the model got for /fixissue").click()
    await expect(page.locator(".as-sent .output")).to_contain_text(re.compile("Fix 42.*A kingfisher", re.DOTALL))
    assert (await session.state())["effort"] == "low"
    async with page.expect_download() as download:
        await page.locator(".asked .chip").click()
    assert (await (await download.value).path()).read_bytes() == given["buffer"]

    await page.get_by_title("Change model, effort or agent").click()
    await field(page, "Effort").select_option("high")
    await field(page, "Agent").fill("nobody")
    await expect(page.locator("dialog option[value=birder]")).to_be_attached()
    await button(page, "Change").click()
    await expect(page.get_by_role("alert")).to_contain_text("nobody")
    await field(page, "Agent").fill("birder")
    await button(page, "Change").click()
    await expect(page.locator(".facts")).to_contain_text("high effort · agent birder")
    await session.set_mode("workspace")
    await say(page, [{"shell": "printf '1%%\\r99%%\\nwaiting\\n'; until [ -e go ]; do sleep 0.1; done; echo over"}])
    await expect(field(page, "Live output")).to_have_text("99%\nwaiting")
    await page.reload()
    await expect(field(page, "Live output")).to_have_text("99%\nwaiting")

    await say(page, "Not yet sent")
    await from_menu(page, "Hand back to the terminal")
    await page.get_by_role("checkbox").check()
    await button(page, "Hand back").click()
    conversation = (await session.state())["conversation"]
    await expect(page.locator("dialog pre")).to_contain_text(re.compile(f"^cd {workspace} && .*resume.*{conversation}"))
    await expect(page.locator("dialog .notice")).to_contain_text("gate does not go with it")
    await expect(page.locator(".live")).to_contain_text("It has ended.")
    await expect(field(page, "Message")).to_have_value("Not yet sent")
