"""The hub serves events as they were stored, so the panel must draw those of earlier releases."""

import shutil
from pathlib import Path

import pytest
from playwright.async_api import expect

from bridge.hub.keys import known
from bridge.hub.keys.search import Candidates
from tests.support.api import SessionApi, hub_api


@pytest.mark.release
async def test_a_session_that_0_1_0_stored_is_shown(visit, context, monkeypatch):
    # The recorded sessions work in `/`, and this machine's files are none of the test's business.
    monkeypatch.setattr(known, "search", lambda roots: Candidates())
    shutil.copytree(Path(__file__).parents[1] / "data/releases/0.1.0/data", context.data.root)
    async with hub_api(context) as api:
        page = await visit(api)
        for state in api.hub.sessions():
            asked = [each for each in await SessionApi(api, state.id).stored() if each["type"] == "turn.started"]
            await page.goto(f"/sessions/{state.id}")
            await page.locator(".asked" if asked else ".transcript").first.wait_for()
            await expect(page.get_by_text("This page failed")).to_have_count(0)
