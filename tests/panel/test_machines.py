"""One panel for several machines, each behind real sshd in namespaces of its own."""

import contextlib
import re
from urllib.parse import urlsplit

import pytest
from playwright.async_api import expect

from bridge.model.machines import MachineNews
from bridge.scripted import script
from tests.machines.test_link import far as far
from tests.machines.test_previews import serving
from tests.support.api import TOKEN, hub_api
from tests.support.browser import accessible_everywhere, button, field, say, shown_session
from tests.support.remote.machines import remote_machines
from tests.support.waiting import until

WHY_NOT = "What should the agent do instead?"
TASK = "What should the agent do?"


@pytest.fixture
async def linked(tmp_path, context):
    """Gives a hub on the fake host, and the machines of these names. With `added`, the hub has them already."""
    async with contextlib.AsyncExitStack() as stack:

        async def linked(*names, added=True, **options):
            fleet = await stack.enter_async_context(remote_machines(tmp_path, *names, **options))
            api = await stack.enter_async_context(hub_api(fleet.reaching(context)))
            for name in names if added else ():
                await api.ok("POST", "machines", {"name": name, "target": name})
            return api, fleet

        yield linked


async def asking(machine, *steps):
    session = await (await machine.api()).session("light", machine.project, title=f"Work of {machine.name}")
    await session.send([*steps, {"say": "Done."}])
    await session.card()
    return session


def card_on(page, name):
    return page.get_by_role("article", name=f"On {name}: ")


def requests_of(page):
    asked = []
    page.on("request", lambda request: asked.append(urlsplit(request.url).path))
    page.on("websocket", lambda socket: asked.append(urlsplit(socket.url).path))
    return asked


async def mend(api, machine):
    machine.wire.mend()
    assert (await api.ok("POST", f"machines/{machine.name}/connect", {}))["state"] == "up"


async def test_a_remote_card_with_a_local_cards_id_is_neither_taken_for_it_nor_answered_while_down(
    visit, api, session, agent
):
    """The test plays the link, on which a machine sends back this hub's own session and card."""
    agent.call("touch here")
    card = await session.card()
    ada = {"name": "ada", "target": "ada", "since": 0, "sessions": [await session.state()], "cards": [card]}
    page, sockets = await visit(session), []

    def take(socket):
        sockets.append(socket)

    def tell(state):
        sockets[-1].send(MachineNews(names=["ada"], changed=[ada | {"state": state}]).model_dump_json())

    about = await api.ok("GET", "hub") | {"in_use": ["machines"]}
    closed = {"card": card["id"], "by": "user"}
    await page.route("**/api/hub", lambda route: route.fulfill(json=about))
    await page.route("**/api/machines/ada/api/cards/*", lambda route: route.fulfill(json=closed))
    await page.route_web_socket("**/api/machines-stream", take)
    asked = requests_of(page)
    await page.goto("/")
    await until(lambda: sockets)
    tell("down")
    await expect(card_on(page, "ada")).to_contain_text("The link to ada is down")
    await expect(page.locator(".card")).to_have_count(2)
    await button(card_on(page, "ada"), "Allow").click(force=True)
    tell("up")
    await button(card_on(page, "ada"), "Allow").click()
    await expect(card_on(page, "ada")).to_have_count(0)
    await expect(page.locator(".card")).to_have_attribute("aria-label", re.compile("^Allow"))
    assert [path for path in asked if "/cards/" in path] == [f"/api/machines/ada/api/cards/{card['id']}"]
    assert (await session.state())["status"] == "waiting"


@pytest.mark.release
async def test_a_remote_question_is_answered_on_home_and_a_plan_on_its_page(far, visit, api, workspace):
    await api.ok("POST", "machines", {"name": "ada", "target": "ada"})
    session = await far.api.session("fake", workspace, mode="plan")
    await session.send("begin")
    agent = await far.fake.prompted()
    asked = agent.tool("ask_user", question="Which database?", choices=["sqlite", "postgres"], context="It is **big**.")
    page = await visit(api)
    await expect(card_on(page, "ada").get_by_role("group", name="Context").locator("strong")).to_have_text("big")
    await field(page, "postgres").check()
    await button(page, "Send answer").click()
    assert "postgres" in str(await asked)

    planned = agent.tool("plan_exit", plan="# Birds\n\n1. Feed the heron")
    await card_on(page, "ada").get_by_role("link", name="Review on ada").click()
    await button(card_on(page, "ada"), "Edit").click()
    await field(page, "The plan").fill("1. Feed the egret")
    await field(page, "Mode after approval").select_option("ask")
    await button(page, "Approve").click()
    assert "Feed the egret" in str(await planned)
    assert (await session.state())["mode"] == "ask"


@pytest.mark.release
async def test_a_remote_card_is_named_waits_out_a_cut_and_is_answered_there(linked, visit, fake, workspace):
    api, fleet = await linked("ada")
    ada = fleet["ada"]
    remote = await asking(ada, {"shell": "touch first"}, {"write": "second.txt", "text": "from afar\n"})
    local = await api.session("fake", workspace)
    await local.send("begin")
    (await fake.prompted()).call("touch here")
    page = await visit(api)
    card = card_on(page, "ada")
    await expect(page.locator(".card")).to_have_count(2)
    await expect(page.locator(".card .machine")).to_have_text(["ada"])
    await button(card, "Say why not…").click()
    await field(card, WHY_NOT).fill("Not that")

    ada.wire.cut()
    await expect(card).to_contain_text("The link to ada is down")
    asked = requests_of(page)
    await button(card, "Allow").click(force=True)
    await mend(api, ada)
    await card.get_by_role("link", name="Work of ada").click()
    await expect(page).to_have_url(f"{api.url}/machines/ada/sessions/{remote.id}")
    await expect(field(card, WHY_NOT)).to_have_value("Not that")
    assert [path for path in asked if "/cards/" in path] == []
    await button(card, "Deny with message").click()
    await expect(card).to_contain_text("from afar")
    await button(card, "Allow").click()
    await expect(page.locator(".said")).to_have_text("Done.")
    await page.get_by_role("link", name="Changes", exact=True).click()
    await expect(page.locator("main")).to_contain_text("second.txt")

    assert (await remote.first("card.closed"))["message"] == "Not that"
    assert not (ada.project / "first").exists()
    assert (await local.state())["status"] == "waiting"
    await expect(page).to_have_title(re.compile(r"^\(1\) ada · "))
    assert {path.partition("/sessions/")[0] for path in asked if remote.id in path and "/cards/" not in path} == {
        "/machines/ada",
        "/api/machines/ada/api",
    }


@pytest.mark.release
async def test_one_panel_answers_cards_from_three_machines_through_a_cut_link(linked, visit):
    api, fleet = await linked("ada", "bob", "cy")
    fleet["cy"].wire.delay = 0.05
    sessions = {name: await asking(machine, {"shell": "echo ran >> log"}) for name, machine in fleet.items()}
    page = await visit(api)
    await expect(page.locator(".card .machine")).to_have_text(["ada", "bob", "cy"])

    # This cut is silent, so the answer is given while the link still looks up.
    fleet["bob"].wire.stall()
    await button(card_on(page, "bob"), "Allow").click()
    await expect(card_on(page, "bob")).to_contain_text("The link to bob is down")
    await accessible_everywhere(page, "machines-home")
    for name in ("ada", "cy"):
        await button(card_on(page, name), "Allow").click()
        await sessions[name].completed()
    later = await asking(fleet["bob"], {"shell": "echo ran >> later"})

    await mend(api, fleet["bob"])
    await expect(page.locator(".card .exact")).to_have_text(["echo ran >> log", "echo ran >> later"])
    assert not (fleet["bob"].project / "log").exists()
    for session in (sessions["bob"], later):
        await button(card_on(page, "bob").first, "Allow").click()
        await session.completed()
        await expect(page.locator(".card", has_text="echo ran >> log")).to_have_count(0)
    await expect(page.locator(".card")).to_have_count(0)
    assert [(machine.project / "log").read_text() for machine in fleet.values()] == ["ran\n"] * 3


@pytest.mark.release
async def test_a_machine_is_added_worked_on_and_removed(linked, visit, fake, workspace):
    api, fleet = await linked("ada", added=False)
    ada = fleet["ada"]
    page = await visit(api, "/settings")
    await button(page, "Add a machine…").click()
    await field(page, "Name").fill("ada")
    await field(page, "SSH target").fill("-oProxyCommand=x")
    await button(page, "Connect").click()
    await expect(page.get_by_role("alert")).to_contain_text("with no options")
    await accessible_everywhere(page, "machines-add")
    await field(page, "SSH target").fill("ada")
    await button(page, "Connect").click()
    await expect(page.get_by_role("region", name="Machines").locator(".tag")).to_have_text("up")
    await accessible_everywhere(page, "machines-settings")

    await page.get_by_role("link", name="Home").click()
    await field(page, TASK).fill("Hello from here")
    await button(page, "Machine: this machine").click()
    await page.get_by_role("combobox", name="Machine").fill("ada")
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("heading", name="New session on ada")).to_be_visible()
    await expect(field(page, TASK)).to_have_value("Hello from here")
    await field(page, "Host").select_option("light")
    await button(page, "Start").click()
    await field(page, "Path").fill(str(ada.project))
    await button(page, "Use this folder").click()
    session = await shown_session(page, await ada.api())
    await expect(page.locator(".said")).to_contain_text("Hello from here")

    await page.get_by_role("link", name="Workers").click()
    await button(page, "Dispatch a worker…").click()
    await field(page, "Task").fill(script.prompt([{"say": "Worked."}]))
    await page.get_by_role("checkbox", name="Light").check()
    await button(page, "Dispatch").click()
    await session.worker()
    assert (await api.ok("GET", "sessions"))["sessions"] == []

    # A local card reaches the person on a remote machine's page too.
    local = await api.session("fake", workspace)
    await local.send("begin")
    verdict = (await fake.prompted()).call("touch here")
    await page.get_by_role("link", name="Home").click()
    await expect(card_on(page, "this machine")).to_be_visible()
    await accessible_everywhere(page, "machines-remote-home")
    await button(card_on(page, "this machine"), "Allow").click()
    assert (await verdict).allowed

    await page.get_by_role("link", name="Back to this machine").click()
    await expect(field(page, TASK)).to_have_value("")
    await page.get_by_role("link", name="Settings").click()
    await button(page, "Remove ada").click()
    await button(page, "Remove").click()
    await expect(page.get_by_text("ada", exact=True)).to_have_count(0)
    await page.goto("/machines/ada/")
    await expect(page.get_by_text("There is no machine ada.")).to_be_visible()


@pytest.mark.release
async def test_a_session_keeps_its_text_and_catches_up_once(linked, visit):
    api, fleet = await linked("ada")
    ada = fleet["ada"]
    session = await asking(ada, {"shell": "touch made"})
    page = await visit(api, f"/machines/ada/sessions/{session.id}")
    await button(page, "Say why not…").click()
    await field(page, WHY_NOT).fill("Too late")
    await accessible_everywhere(page, "machines-session")

    ada.wire.cut()
    await expect(page.locator(".banner.urgent")).to_contain_text("The link to ada is down")
    await field(page, "Message").fill("Kept")
    await field(page, "Message").press("Enter")
    await expect(page.get_by_role("alert")).to_contain_text("Not sent.")
    await accessible_everywhere(page, "machines-session-down")
    await session.answer(session.of("card.opened")[0]["details"])
    await session.completed()
    await page.reload()
    await expect(page.get_by_role("heading", name="ada cannot be reached")).to_be_visible()
    await accessible_everywhere(page, "machines-last-known")

    await mend(api, ada)
    await expect(page.locator(".said")).to_have_text(["Done."])
    await expect(field(page, "Your unsent text")).to_have_value("Too late")
    await expect(field(page, "Message")).to_have_value("Kept")
    await field(page, "Message").press("Enter")
    await expect(page.locator(".said")).to_have_text(["Done.", re.compile("Kept")])

    await ada.stop_hub()
    await expect(page.locator(".banner.urgent")).to_be_visible()
    await button(page, "Try now to reach ada").click()
    await expect(page.locator(".banner.urgent")).to_have_count(0)
    await say(page, [{"say": "Back."}])
    await expect(page.locator(".said")).to_have_text(["Done.", re.compile("Kept"), "Back."])


@pytest.mark.release
async def test_each_page_of_a_machine_opens_and_asks_only_that_machine(linked, visit):
    api, fleet = await linked("ada")
    await asking(fleet["ada"], {"shell": "touch made"})
    page = await visit(api, "/machines/ada/")
    await expect(card_on(page, "ada")).to_be_visible()
    asked, failures = requests_of(page), []
    page.on("response", lambda reply: reply.ok or failures.append(reply.url))
    await button(page, "More").click()
    await expect(page.get_by_role("link", name="Storage")).to_be_visible()
    links = page.locator(".sidebar .pages a")
    paths = await links.evaluate_all("(all) => all.map((link) => link.pathname)")
    assert len(paths) > 8
    for path in [*paths, "/machines/ada/memory", "/machines/ada/style"]:
        await page.goto(path)
        await expect(page.locator("main h1").first).to_be_visible()
        await page.wait_for_load_state("networkidle")
    await until(lambda: "/api/machines/ada/api/rules" in asked)
    assert failures == []
    local = {path for path in asked if path.startswith("/api/") and not path.startswith("/api/machines/ada/api/")}
    assert local - {"/api/presence"} == {"/api/sessions", "/api/cards", "/api/stream", "/api/machines-stream"}


@pytest.mark.release
async def test_a_remote_sessions_server_and_files_show_beside_it(linked, browser):
    api, fleet = await linked("ada", config="")
    session = await (await fleet["ada"].api()).session("light", fleet["ada"].project, "workspace")
    port, _ = await serving(fleet["ada"], session)
    async with await browser.new_context(reduced_motion="reduce") as profile:
        await profile.add_init_script("""localStorage["bridge.editor"] = '"zed://file{path}:{line}"'""")
        page = await profile.new_page()
        await page.goto(f"{api.url}/machines/ada/sessions/{session.id}?file=log#token={TOKEN}")
        await expect(page.locator(".file-code")).to_contain_text(str(port))
        await expect(page.get_by_role("link", name="Open in editor")).to_have_count(0)
        await page.locator(".pane-header").get_by_role("button", name="Preview").click()
        await field(page, "Server").select_option(str(port))
        await expect(page.frame_locator("iframe").frame_locator("iframe").get_by_role("heading")).to_have_text("Served")
