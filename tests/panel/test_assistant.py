"""Routing, memory, peers, images and proposals for the style guide."""

import socket
from dataclasses import replace

import pytest
from playwright.async_api import expect

from tests.support.browser import accessible_everywhere, button, field, from_menu, say, shown_session
from tests.support.fake_host import fake_context
from tests.support.images import PNG


@pytest.fixture
def context(tmp_path, fake):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unanswered.getsockname()[1]}"
        context = fake_context(tmp_path, fake, peers={"docs": {"url": url, "description": "Knows the handbook"}})
        yield replace(context, hosts=(replace(context.hosts[0], makes_images=True),))


@pytest.fixture(params=[False, pytest.param(True, marks=pytest.mark.release)], ids=["plain", "with axe"])
def look(request):
    async def look(page, name):
        if request.param:
            await accessible_everywhere(page, name)

    return look


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


@pytest.mark.release
async def test_a_request_is_routed_on_its_card_and_pinned(visit, api, fake, repository, side_of, look):
    await api.session("fake", repository)
    page = await visit(api)
    card, dialog = page.locator(".card"), page.get_by_role("dialog")
    await field(page, "Routed").check()
    await field(page, "What should the agent do?").fill("Make the cart prettier")
    await look(page, "routed-home")
    await button(page, "Start").click()
    session = await shown_session(page, api)
    agent = await side_of(session)
    assert not (await agent.call("ls")).allowed
    await expect(page.locator(".step")).to_contain_text("not routed yet")

    proposed = {"class": "code", "summary": "<b>Restyle</b> the cart", "confidence": 0.4, "direct": True}
    routing = agent.tool("route", **proposed)
    await expect(card).to_contain_text("<b>Restyle</b> the cart 40% sure")
    await field(card, "Class").select_option("design")
    await field(card, "Done by").select_option("fake")
    await field(card, "Effort").select_option("high")
    await field(card, "Always route design this way").check()
    await page.reload()
    await expect(field(card, "Effort")).to_have_value("high")
    await look(page, "route-card")
    await button(card, "Allow").click()
    assert (await routing).accepted
    await expect(page.locator(".routed .facts > *")).to_have_text(
        ["Routed to Fake · high effort", "design", "your choice"]
    )
    worker = await (await session.worker()).state()
    assert (worker["worker"]["task_class"], worker["effort"], worker["mode"]) == ("design", "high", "ask")
    await look(page, "routed")

    await link(page, "routed").click()
    await expect(field(page, "Pins")).to_have_text("design Fake · high effort")
    await field(page, "Ask me about a route").select_option("never")
    await button(page, "Pin a class…").click()
    await field(dialog, "Class").select_option("code")
    await look(page, "pin")
    await button(dialog, "Pin").click()
    await expect(field(page, "Pins")).to_contain_text("code The session itself")
    await look(page, "routing-settings")
    await button(page, "Unpin design").click()
    await expect(field(page, "Pins").locator("li")).to_have_count(1)
    settings = await api.ok("GET", "routing")
    assert (settings["ask"], {name: pin["direct"] for name, pin in settings["pins"].items()}) == (
        "never",
        {"code": True},
    )
    await page.go_back()
    await from_menu(page, "Stop routing requests")
    await expect(link(page, "routed")).to_have_count(0)


@pytest.mark.release
async def test_a_memory_from_its_card_to_its_erasure(visit, api, session, agent, workspace):
    page = await visit(session)
    card, dialog, row = page.locator(".card"), page.get_by_role("dialog"), page.locator(".memory")
    remembered = agent.tool("remember", text="Invoices use\u202e <i>euros</i>,\nnever dollars", scope="user")
    await expect(card.locator("h2")).to_have_text("Remember this for all projects?")
    assert await card.locator(".exact").inner_text() == "Invoices useU+202E <i>euros</i>,\nnever dollars"
    await button(page, "More").click()
    await expect(link(page, "Memory")).to_have_count(0)
    await accessible_everywhere(page, "memory-card")
    await button(card, "Deny").click()
    assert not (await remembered).accepted
    assert (await agent.tool("remember", text="Invoices use <i>euros</i>, never dollars")).accepted
    agent.end()
    await expect(link(page, "Memory")).to_be_visible()

    later = await api.session("fake", workspace)
    await page.goto(f"/sessions/{later.id}")
    await say(page, "Do invoices use euros?")
    await button(page, "Recalled 1 memory").click()
    await expect(page.locator(".request li")).to_contain_text("From an agent on Fake, in begin")
    await accessible_everywhere(page, "recalled")
    await link(page, "Edit or delete").click()
    await button(row, "Edit…").click()
    await field(dialog, "Memory").fill("x" * 1001)
    await expect(button(dialog, "Save")).to_be_disabled()
    await field(dialog, "Memory").fill("Invoices use pounds")
    await field(dialog, "Project").select_option(label="For all projects")
    await accessible_everywhere(page, "memory-dialog")
    await button(dialog, "Save").click()
    await expect(row).to_contain_text("all projects")
    await button(row, "History").click()
    await accessible_everywhere(page, "memory-history")
    await button(row, "Use this text").click()
    await expect(row.locator("> .typed")).to_have_text("Invoices use <i>euros</i>, never dollars")

    await link(page, "All memories").click()
    await button(page, "Add…").click()
    await field(dialog, "Memory").fill("Deploy on Tuesdays")
    await button(dialog, "Save").click()
    await expect(row).to_have_count(2)
    await accessible_everywhere(page, "memories")
    await field(page, "Search").fill('"euros* &x=#')
    await expect(row).to_have_count(1)
    for action in ("Delete", "Restore", "Delete"):
        await button(row, action).press("Enter")
    await expect(row).to_contain_text("Deleted by you")
    await field(page, "Deleted").check()
    await button(row, "Erase for good…").click()
    await button(dialog, "Erase").click()
    await expect(page.get_by_text("Nothing matches.")).to_be_visible()
    assert [each["text"] for each in (await api.ok("GET", "memories"))["memories"]] == ["Deploy on Tuesdays"]
    assert (await api.ok("GET", "memories?deleted=true"))["total"] == 0


@pytest.mark.release
async def test_what_a_worker_made_and_proposed_reaches_its_parent(visit, api, repository, side_of):
    parent = await api.session("fake", repository, "workspace")
    page = await visit(parent)
    side = await side_of(await parent.dispatch("Draw a logo", **{"class": "image"}))
    await expect(link(page, "Style guide")).to_have_count(0)
    side.link.made_image("c1", PNG, "A <b>heron</b>")
    (side.spec.cwd / "logo.svg").write_text("<svg/>")
    proposal = {"changes": {"color": {"accent": "#0f6b62"}}, "reason": "The logo is teal"}
    assert (await side.tool("style_propose", **proposal)).accepted
    side.end()
    await expect(page.locator(".dock .notice")).to_contain_text("The logo is teal")
    await expect(page.get_by_alt_text("A <b>heron</b>")).to_have_count(1)
    await expect(page.get_by_alt_text("Screenshot 1")).to_have_count(0)
    await expect(page.locator(".sentences")).to_contain_text("logo.svg")
    async with page.expect_download() as saving:
        await page.get_by_role("button", name="Save").click()
    saved = await saving.value
    assert (saved.suggested_filename[-4:], (await saved.path()).read_bytes()) == (".png", PNG)
    await accessible_everywhere(page, "made")
    await page.goto("/")
    await expect(link(page, "Style guide 1")).to_be_visible()
    await accessible_everywhere(page, "proposal-home")
    await link(page, "Review").click()
    await page.get_by_role("button", name="Accept").click()
    await expect(link(page, "Style guide")).to_be_visible()
    assert "#0f6b62" in (repository / ".bridge/style/tokens.css").read_text()


@pytest.mark.release
async def test_the_cards_of_peers_the_browser_and_forgetting(visit, api, session, agent):
    page = await visit(session)
    card = page.locator(".card")
    kept = await api.ok("POST", "memories", {"text": "Answer in French", "project": None})
    question = 'Is "this"\nright?' + " More." * 40 + "\u200bEnd"
    for tool, arguments, heading, text in (
        ("peer_ask", {"peer": "docs", "text": question}, "Send this to a peer?", question.replace("\u200b", "U+200B")),
        ("browser", {"action": "evaluate", "text": "a()\nb()"}, "Run this script in the page?", "a()\nb()"),
        ("forget", {"id": kept["id"]}, "Forget this for all projects?", "Answer in French"),
    ):
        asked = agent.tool(tool, **arguments)
        await expect(card.locator("h2")).to_have_text(heading)
        assert await card.locator(".exact").inner_text() == text
        await accessible_everywhere(page, tool)
        await button(card, "Deny").click()
        assert not (await asked).accepted
    await link(page, "Settings").click()
    await button(page, "Check docs").click()
    await expect(page.get_by_role("region", name="Peers").get_by_role("alert")).to_contain_text("be reached")
    await accessible_everywhere(page, "peers")


@pytest.mark.release
async def test_each_real_host_routes_and_remembers(visit, hub, repository):
    """Each host spells the names of the hub's tools in its own way."""
    page = await visit(hub)
    card = page.locator(".card")
    for host in ("claude", "codex", "opencode"):
        session = await hub.session(host, repository, "workspace", routed=True)
        await page.goto(f"/sessions/{session.id}")
        route = {"class": "code", "summary": "Tidy up", "confidence": 0.2}
        note = {"text": "Answer in French", "scope": "user"}
        await say(page, [{"shell": "ls"}, {"mcp": ["bridge", "route", route]}, {"mcp": ["bridge", "remember", note]}])
        await expect(page.get_by_text("not routed yet")).to_be_visible()
        await expect(field(card, "Done by").locator("option")).to_have_count(4)
        await accessible_everywhere(page, f"route-{host}")
        await field(card, "Done by").select_option(label="This session")
        await button(card, "Allow").click()
        await expect(card.locator("h2")).to_have_text("Remember this for all projects?")
        await button(card, "Deny").click()
        await session.completed()
        await expect(page.locator(".routed")).to_contain_text("Routed to this session")
        await accessible_everywhere(page, f"routed-{host}")
