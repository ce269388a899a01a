"""Home's opening block, and a push message from the hub to Chromium's service worker."""

import json

import pytest
from playwright.async_api import expect

from bridge.model import events
from tests.support.api import TOKEN
from tests.support.browser import accessible_everywhere, button, own_profile
from tests.support.fake_host import fake_context
from tests.support.push_service import push_service
from tests.support.waiting import until

pytestmark = pytest.mark.slow

# Chromium subscribes only with Google's service, so the test's own takes its place.
SUBSCRIBE = """{
  let held = null;
  PushManager.prototype.getSubscription = async () => held;
  PushManager.prototype.subscribe = async (options) => {
    window.subscribedWith = options;
    const given = %s;
    return (held = { ...given, toJSON: () => given, unsubscribe: async () => (held = null) });
  };
}"""
SHOWN = (
    "navigator.serviceWorker.ready.then((w) => w.getNotifications()).then((all) => all.map((n) => [n.body, n.data]))"
)
HANDLED = "async (n) => { while (done.length < n) await new Promise((go) => setTimeout(go, 10)); await done.at(-1) }"


@pytest.fixture
def context(tmp_path, fake):
    return fake_context(tmp_path, fake, push={"private_services": ["127.0.0.1"]})


async def night(api, workspace, side_of):
    for title, ending in (("Update the <b>docs</b>", {}), ("Fix the build", {"status": "failed", "error": "No disk."})):
        session = await api.session("fake", workspace, title=title)
        await session.send("begin", unattended=True)
        agent = await side_of(session)
        await agent.call("npm publish")
        agent.link.emit(events.Usage(input_tokens=9000, cost=0.25))
        agent.end(**ending)
        await session.ended()
    return session


@pytest.mark.release
async def test_home_opens_with_the_night(visit, api, workspace, side_of):
    failed = await night(api, workspace, side_of)
    page = await visit(api)
    block = page.get_by_role("region", name="While you were away")
    await expect(block).to_contain_text("1 failed, 1 finished.")
    await expect(block.get_by_role("listitem")).to_contain_text(["No disk.", "Update the <b>docs</b>"])
    await expect(block.get_by_role("link", name="Fix the build")).to_have_attribute("href", f"/sessions/{failed.id}")
    await until(api.hub.away.attendance.looking_until)
    await button(block, "Dismiss").click()
    await expect(block).to_have_count(0)
    await page.evaluate("dispatchEvent(new Event('blur'))")
    await until(lambda: not api.hub.away.attendance.looking_until())


@pytest.mark.release
async def test_a_device_is_added_notified_and_signed_out(browser, api, workspace, side_of, tmp_path):
    await night(api, workspace, side_of)
    async with push_service() as service, own_profile(browser, tmp_path, permissions=["notifications"]) as page:
        phone, registrations = service.phone(), []
        await page.add_init_script(SUBSCRIBE % json.dumps(phone.subscription))
        await page.goto(f"{api.url}/#token={TOKEN}")
        await expect(button(page, "Dismiss")).to_be_visible()
        await accessible_everywhere(page, "away")
        await page.get_by_role("link", name="Settings").click()
        await button(page, "Turn on for this device").click()
        await button(page, "Send a test").click()
        pushed = await phone.next()
        assert await page.evaluate("subscribedWith") == {"userVisibleOnly": True, "applicationServerKey": pushed.key}
        await button(page, "Send a test").scroll_into_view_if_needed()
        await accessible_everywhere(page, "devices")

        protocol = await page.context.new_cdp_session(page)
        protocol.on("ServiceWorker.workerRegistrationUpdated", lambda news: registrations.extend(news["registrations"]))
        await protocol.send("ServiceWorker.enable")
        target = {"origin": api.url, "registrationId": (await until(lambda: registrations))[0]["registrationId"]}
        (worker,) = await until(lambda: page.context.service_workers)
        await worker.evaluate(
            "self.done = []; self.notify = ((show) => (data) => done[done.push(show(data)) - 1])(notify)"
        )
        message = json.dumps(pushed.message | {"path": "/schedules"})
        for count, data in enumerate((message, "not JSON"), 1):
            await protocol.send("ServiceWorker.deliverPushMessage", target | {"data": data})
            await worker.evaluate(
                HANDLED,
                count,
            )
        assert sorted(await page.evaluate(SHOWN)) == [
            ["There is news.", {"path": "/", "pushed": True}],
            ["This is a test message from bridge.", {"path": "/schedules", "pushed": True}],
        ]

        await button(page, "Sign out").click()
        await until(lambda: not list(api.hub.context.data.push.glob("*.json")))
