"""OpenCode 2's image tool."""

import asyncio
import base64
import json
import re
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from bridge.model.calls import Forbidden, MakeImage
from bridge_adapters.opencode.calls import Catalog
from bridge_adapters.opencode.v2.calls import read_call
from bridge_adapters.opencode.v2.images import IMAGE_TOOL, input_instead, why_not_offered
from tests.support.images import PNG
from tests.support.real import machine_in
from tests.support.waiting import until

MODELS = {"stranger/painter": "of a provider that you have not logged in to", "own/painter": None}


def test_a_call_reads_its_references_and_chooses_neither_the_file_nor_a_strangers_model():
    def action(**more):
        return read_call(IMAGE_TOOL, {"prompt": "A cat", **more}, Catalog("/project", image_models=MODELS))

    assert action(images=["a/../b.png", "~/c.png"], model="own/painter#high") == MakeImage(("b.png", "~/c.png"))
    refused = [{"path": "cat.png"}, {"images": ["HTTPS://example.test/a.png"]}, {"model": "stranger/painter"}]
    assert all(isinstance(action(**each), Forbidden) for each in [*refused, {"sources": ["/a.png"]}])
    assert input_instead({}, MODELS, Path("/saved"))["model"] == "own/painter"
    assert "model" not in input_instead({}, {"own/painter": None}, Path("/saved"))
    assert why_not_offered(MODELS, [{}]) is None
    assert "has an image model" in why_not_offered({"stranger/painter": "free"}, [])
    assert "off" in why_not_offered(MODELS, [{"experimental": {"image_generate": False}}])


def paint(prompt, **more):
    return {"tool": IMAGE_TOOL, "input": {"prompt": prompt, **more}}


@pytest.mark.hosts
@pytest.mark.release
async def test_a_worker_waits_for_its_image_and_another_hosts_parent_copies_it(tmp_path, workspace):
    asked, may_answer = [], asyncio.Event()

    async def generate(request):
        asked.append(await request.json())
        await may_answer.wait()
        if asked[-1]["prompt"] == "Refuse":
            return web.json_response({"error": {"message": "Against the rules."}}, status=400)
        return web.json_response({"created": 1, "data": [{"b64_json": base64.b64encode(PNG).decode()}]})

    app = web.Application()
    app.router.add_post("/v1/images/generations", generate)
    async with (
        TestServer(app) as service,
        machine_in(tmp_path, host="opencode2", files_server=False) as machine,
        machine.hub() as api,
    ):
        parent = await api.session("claude", workspace, "workspace")
        status, body = await api.request("POST", f"sessions/{parent.id}/workers", {"task": "A cat", "class": "image"})
        assert status == 409
        assert all(each in body["error"]["message"] for each in ("Claude Code has", "ChatGPT login", "image model."))

        file = machine.home / ".config/opencode/opencode.json"
        config = json.loads(file.read_text())
        config["enabled_providers"].append("paint")
        model = {"type": "image", "package": "@opencode/ai/providers/openai-compatible/images"}
        settings = {"baseURL": str(service.make_url("/v1")), "apiKey": "dummy"}
        config["providers"] = {"paint": {"settings": settings, "models": {"painter": model}}}
        file.write_text(json.dumps(config))

        secret = str(machine.home / ".config/opencode/opencode.json")
        steps = [paint("A cat"), paint("A leak", images=[secret]), paint("A write", path="cat.png")]
        worker = await parent.dispatch(steps, mode="read-only", **{"class": "image"})
        await worker.completed()
        assert [each["decision"] for each in worker.of("decision")] == ["allow", "deny", "deny"]
        assert (await worker.state())["worker"]["state"] == "running"
        may_answer.set()
        result = await worker.result()
        assert (result["status"], [each["prompt"] for each in result["images"]]) == ("done", ["A cat"])
        assert (len(asked), list(workspace.iterdir())) == (1, [])

        await parent.completed()
        [copy] = re.findall(r"^- (/\S+) \(", parent.results()[0]["text"], re.MULTILINE)
        await parent.turn([{"read": copy}, {"shell": f"cp {copy} cat.png"}])
        assert ((workspace / "cat.png").read_bytes(), parent.of("card.opened")) == (PNG, [])

        [saved] = machine.home.glob(".local/share/opencode/tool-output/images_*/*.png")
        await worker.send([{"read": str(saved)}, paint("Refuse")])
        await worker.result(2)
        assert [each["decision"] for each in worker.of("decision")][3:] == ["allow", "allow"]
        assert any("Against the rules" in each["text"] for each in worker.of("notice"))
        await parent.completed()
        await api.ok("DELETE", f"sessions/{parent.id}")
        await until(lambda: not saved.exists())
