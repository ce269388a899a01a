"""From `bridge dispatch --class image` to a file on the disk."""

import base64
import json
import os

import pytest

from bridge.cli.images import _save
from bridge.scripted import script
from tests.support.accounts.codex import login
from tests.support.cli import bridge
from tests.support.images import PNG
from tests.support.real import subscribed_machine_in
from tests.support.repository import make_repository


def test_saving_stays_in_the_folder_and_replaces_nothing(tmp_path):
    image = {"id": "0.png", "file": None, "prompt": "../../A cat's\n$(hat)"}
    (tmp_path / "a-cat-s-hat.png").write_text("mine")
    (tmp_path / "a-cat-s-hat-2.png").symlink_to(tmp_path / "nowhere")
    assert _save(PNG, tmp_path, image) == _save(PNG, tmp_path, image) == tmp_path / "a-cat-s-hat-3.png"
    assert ((tmp_path / "a-cat-s-hat.png").read_text(), (tmp_path / "nowhere").exists()) == ("mine", False)
    assert _save(PNG, tmp_path, image | {"file": "a/.bashrc"}).name == "bashrc.png"


def painting(prompt):
    return {"tool": "exec", "input": f"await tools.image_gen__imagegen({json.dumps({'prompt': prompt})})"}


def on_the_free_plan():
    stored = login()
    head, claims, signature = stored["tokens"]["id_token"].split(".")
    free = base64.urlsafe_b64decode(claims + "==").replace(b'"plus"', b'"free"')
    token = ".".join([head, base64.urlsafe_b64encode(free).decode().rstrip("="), signature])
    stored["tokens"] |= {"id_token": token, "access_token": token}
    return json.dumps(stored)


@pytest.mark.hosts
@pytest.mark.release
async def test_codex_makes_one_and_is_declined_just_when_it_has_no_tool_for_it(tmp_path, workspace):
    make_repository(workspace)
    async with subscribed_machine_in(tmp_path, "codex", permissive=False) as machine:
        machine.vendor.image_data = picture = PNG + os.urandom(6 << 20)

        def run(*arguments):
            return bridge(machine.env, *arguments, cwd=workspace)

        copying = {"shell": "cp $CODEX_HOME/generated_images/*/*.png fox.png; echo '<svg/>' > fox.svg"}
        steps = [painting("refuse this"), painting("A red fox"), copying]
        made = await run("dispatch", "--class", "image", "--wait", script.prompt(steps))
        assert (made.code, "on codex: done" in made.out) == (0, True), made
        assert "Image: fox.png: A red fox\n  Not collected: fox.svg: SVG can hold scripts." in made.out
        worker = made.out.split()[0]
        assert (await run("discard", "--force", worker)).code == 0
        saved = await run("images", worker, "--save", "assets")
        assert (saved.out, (workspace / "assets/fox.png").read_bytes() == picture) == ("assets/fox.png\n", True)

        config, auth = (machine.home / ".codex" / name for name in ("config.toml", "auth.json"))
        off = config.read_text().replace("[features]", "[features]\nimage_generation = false")
        for file, text, reason in ((config, off, "image_generation` off"), (auth, on_the_free_plan(), "free plan")):
            before = file.read_text()
            file.write_text(text)
            declined = await run("dispatch", "--class", "image", "A fox")
            assert (declined.code != 0, reason in declined.err) == (True, True), declined
            await run("run", "--host", "codex", "--mode", "read-only", "Hello")
            assert "image_gen__imagegen" not in machine.last_request()
            file.write_text(before)
        direct = await run("run", "--host", "codex", "--mode", "read-only", script.prompt([painting("An owl")]))
        assert "Made an image." in direct.err
