"""`bridge images`."""

import json
import os
import re
import sys
from pathlib import Path

from bridge.cli.client import Client, Json, connect
from bridge.cli.machine_choice import qualified
from bridge.cli.terminal import Terminal, one_line
from bridge.hub.journal.attachments import kind_of_image
from bridge.model.errors import BridgeError, InvalidInput

_NAME_CHARACTERS = 40


async def images(name: str, save_in: str | None, as_json: bool) -> int:
    async with connect() as client:
        session = await client.session_named(name)
        found = await _made_by(client, session["id"], (await client.call("GET", "sessions"))["sessions"])
        for image in found if save_in is not None else ():
            data = await client.download(f"sessions/{image['session']}/images/{image['id']}")
            image["saved"] = str(_save(data, Path(save_in or ".").expanduser(), image))
    if as_json:
        print(json.dumps({"images": found}))
    elif not found:
        Terminal(sys.stderr).line("Neither this session nor its workers made an image.")
    for image in () if as_json else found:
        Terminal(sys.stdout).line(
            image.get("saved") or f"{qualified(image['session'])}  {image['id']}  {label_of(image)}"
        )
    return 0 if found else 1


def label_of(image: Json) -> str:
    return one_line(": ".join(filter(None, (image["file"], image["prompt"]))))


async def _made_by(client: Client, session: str, sessions: list[Json]) -> list[Json]:
    """Its own in the order in which they were made, and then its workers'."""
    found: dict[str, Json] = {}
    for event in await client.history(session):
        if event["type"] == "picture" and event.get("generated"):
            found.setdefault(event["image"]["id"], event["image"] | {"prompt": event["caption"], "file": None})
        elif event["type"] == "worker.changed" and (result := event["worker"]["result"]):
            for image in result.get("images", ()):
                known = found.setdefault(image["id"], {key: image[key] for key in image.keys() - {"size"}})
                known["file"] = image["file"] or known["file"]
    images = [image | {"session": session} for image in found.values()]
    for worker in sorted((each for each in sessions if each["parent"] == session), key=lambda each: each["created_at"]):
        images += await _made_by(client, worker["id"], sessions)
    return images


def _save(data: bytes, folder: Path, image: Json) -> Path:
    """Replaces no file. The ending goes by the content, and the rest of the name is only words of the agent's."""
    words = Path(image["file"]).stem if image["file"] else image["prompt"]
    stem = "-".join(re.findall(r"\w+", words.lower()))[:_NAME_CHARACTERS].rstrip("-") or "image"
    if (kind := kind_of_image(data)) is None:
        raise BridgeError(f"What the hub gave for {one_line(image['id'])} is no image, so it was not saved.")
    ending, number = f".{kind}", 1
    try:
        folder.mkdir(parents=True, exist_ok=True)
        while os.path.lexists(path := folder / f"{stem}{f'-{number}' * (number > 1)}{ending}"):
            if path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data:
                return path
            number += 1
        with path.open("xb") as file:
            file.write(data)
    except OSError as error:
        raise InvalidInput(f"Cannot save an image in {folder}: {error.strerror}.") from None
    return path
