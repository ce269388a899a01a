"""This version keeps all that each earlier one offered, and opens all that it stored."""

import copy
import json
import shutil
from dataclasses import replace

import pytest

from bridge.hub.keys import known
from bridge.hub.keys.search import Candidates
from bridge.hub.settings.config import load_config
from tests.release import surface
from tests.release.compatibility import breaks
from tests.release.record import RELEASES, answers
from tests.support.api import SessionApi, hub_api

each_release = pytest.mark.parametrize("release", sorted(RELEASES.iterdir()), ids=lambda folder: folder.name)


@each_release
def test_the_api_and_the_command_line_have_lost_nothing(release):
    assert list(breaks(json.loads((release / "openapi.json").read_text()), surface.openapi())) == []
    assert set((release / "commands.txt").read_text().splitlines()) - set(surface.command_lines()) == set()


@pytest.mark.parametrize(
    ("change", "found"),
    [
        (lambda document, models: document["paths"].pop("/api/cards"), "GET /api/cards is gone"),
        (lambda document, models: models["Session"]["properties"].pop("cwd"), ".cwd is gone"),
        (lambda document, models: models["Decided"]["properties"]["rule"].update(type="integer"), "no longer string"),
        (lambda document, models: models["NewSession"]["required"].append("mode"), "body.mode is now required"),
        (lambda document, models: models["Mode"]["enum"].remove("plan"), "has lost values"),
        (lambda document, models: models["NewMessage"]["properties"]["text"].update(maxLength=9), "tighter maxLength"),
    ],
)
def test_the_comparison_notices_a_break(change, found):
    old = surface.openapi()
    new = copy.deepcopy(old)
    change(new, new["components"]["schemas"])
    assert any(found in each for each in breaks(old, new))


def only_known(now, then):
    """A later version may add fields."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: only_known(now[name], then[name]) for name in then if name in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(only_known, now, then))
    return now


@each_release
async def test_a_stored_data_folder_opens_whole(release, context, fake, monkeypatch):
    # The recorded sessions work in the system's folders, and this machine's files are none of the test's business.
    monkeypatch.setattr(known, "search", lambda roots: Candidates())
    shutil.copytree(release / "data", context.data.root)
    then = json.loads((release / "answers.json").read_text())
    async with hub_api(replace(context, config=load_config(context.data.config))) as api:
        assert only_known(await answers(api), then) == then
        for state in api.hub.sessions():
            assert api.hub._log.rebuild(state.id) == state
        last = next(each for each in api.hub.sessions() if each.title == "Goes on")
        await SessionApi(api, last.id).send("again")
        assert (await fake.prompted()).spec.conversation == "the-hosts-own-id"
