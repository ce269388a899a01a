"""The `image` class: where it goes, and what its result holds."""

import os
import re
from dataclasses import replace
from pathlib import Path

import pytest

from bridge.hub.journal import attachments
from bridge.model.calls import Read
from tests.support.fake_host import FakeAdapter
from tests.support.images import PNG

IMAGE = {"class": "image"}
SVG = b'<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'


@pytest.fixture
def context(context, tmp_path):
    """`fake` can make images, and `plain` never can."""
    [host], adapter = context.hosts, FakeAdapter()
    (tmp_path / "bin" / "plain").symlink_to("fake")
    plain = replace(host, name="plain", title="Plain", adapter=lambda context: adapter)
    return replace(context, hosts=(plain, replace(host, makes_images=True)))


async def test_it_goes_to_a_host_that_makes_images_or_is_declined_with_each_reason(api, workspace, fake):
    parent = await api.session("plain", workspace, "read-only")

    async def refusal(**more):
        status, body = await api.request("POST", f"sessions/{parent.id}/workers", {"task": "a cat", **IMAGE, **more})
        assert status == 409
        return body["error"]["message"]

    assert await refusal(host="plain") == "Plain has no model that makes images. Try the host fake."
    fake.no_images = "Fake has the wrong login."
    assert await refusal() == (
        "No host here can make images. Plain has no model that makes images. Fake has the wrong login."
    )
    assert await refusal(host="fake") == "Fake has the wrong login."
    assert not parent.of("dispatched")
    fake.no_images = None
    assert (await (await parent.dispatch("a cat", **IMAGE)).state())["host"] == "fake"


async def test_a_card_stays_open_if_it_is_changed_to_a_host_that_makes_none(session, agent):
    dispatching = agent.tool("dispatch", task="a cat", **IMAGE)
    card = await session.card()
    status, _ = await session.api.request(
        "POST", f"cards/{card['id']}", {"answer": "allow", "route": {"host": "plain"}}
    )
    await session.answer(card)
    assert (status, (await dispatching).accepted) == (409, True)


async def test_the_result_holds_real_images_only_and_the_parent_can_read_them(
    parent, side_of, finish, workspace, tmp_path, monkeypatch
):
    monkeypatch.setattr(attachments, "MAX_BYTES", 1 << 20)
    (workspace / "users-own.png").write_bytes(PNG + b"the user's")
    (tmp_path / "private.png").write_bytes(PNG + b"private")
    worker = await parent.dispatch("a cat", **IMAGE)
    side = await side_of(worker)
    side.link.made_image("c1", PNG, "A cat")
    side.link.made_image("c2", SVG, "A script")
    folder = side.spec.cwd
    files = {"cat.png": PNG, "no ending": PNG + b"2", "logo.svg": SVG, "posing.png": SVG, "notes.txt": b"x"}
    for name, data in (files | {"huge.png": PNG + bytes(1 << 20)}).items():
        (folder / name).write_bytes(data)
    (folder / "soft.png").symlink_to(tmp_path / "private.png")
    os.link(tmp_path / "private.png", folder / "hard.png")
    result = await finish(worker)

    assert result["status"] == "done"
    assert [(each["prompt"], each["file"]) for each in result["images"]] == [("A cat", "cat.png"), (None, "no ending")]
    assert [each["id"] for each in result["media"]] == [each["id"] for each in result["images"]]
    assert sorted(result["left_out"]) == [
        "hard.png: It is a link.",
        "huge.png: It has more than 1 MiB.",
        "logo.svg: SVG can hold scripts.",
        "posing.png: It is not a PNG, JPEG, GIF or WebP image.",
        "soft.png: It is a link.",
    ]
    assert any("is not kept" in each["text"] for each in worker.of("notice"))
    await parent.set_mode("read-only")
    above = await side_of(parent)
    paths = re.findall(r"^- (/\S+) \(", above.prompts[0].text, re.MULTILINE)
    assert [Path(path).read_bytes() for path in paths] == [PNG, PNG + b"2"]
    assert (await above.call(Read(tuple(paths)))).allowed


async def test_an_image_is_paid_for_and_is_collected_from_a_folder_that_git_ignores(parent, side_of, finish, workspace):
    (workspace / ".git/info/exclude").write_text("out/\nnode_modules/\n")
    worker = await parent.dispatch("a cat", **IMAGE)
    side = await side_of(worker)
    side.link.made_image("c1", PNG, "A cat")
    side.link.made_image("c2", SVG, "Not kept, but made")
    for name in ("out/deep/dog.png", "node_modules/icons/icon.png"):
        (side.spec.cwd / name).parent.mkdir(parents=True)
        (side.spec.cwd / name).write_bytes(PNG + name.encode())

    assert [each["file"] for each in (await finish(worker))["images"]] == [None, "out/deep/dog.png"]
    spent = (await parent.api.ok("GET", f"sessions/{parent.id}/spending"))["spent"]
    assert spent == {"dollars": 0.4, "estimated": 0.4, "tokens": 0}


async def test_done_with_no_image_is_a_failure_and_a_result_has_a_limit(parent, side_of, finish):
    worker = await parent.dispatch("cats", mode="read-only", **IMAGE)
    result = await finish(worker)
    assert (result["status"], result["cause"]) == ("failed", "It said that it was done, but made no image.")
    await worker.send("again")
    side = await side_of(worker, 2)
    for number in range(21):
        side.link.made_image(f"c{number}", PNG + bytes([number]), f"Cat {number}")
    result = await finish(worker, run=2)
    assert (len(result["images"]), result["left_out"]) == (20, ["Cat 20: A result holds at most 20 images."])
    await worker.send("Which do you like best?")
    result = await finish(worker, run=3)
    assert (result["status"], result["images"]) == ("done", [])
