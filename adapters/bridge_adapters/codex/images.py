"""Whether Codex offers its image tool, and the images that the tool makes."""

import base64
import binascii

from bridge_adapters.codex.app_server import AppServer
from bridge_adapters.common.schema import Json, as_object, as_text, as_texts


async def why_not_offered(server: AppServer, model: str | None) -> str | None:
    """These are Codex's own conditions. It has no call that lists a model's tools."""
    account = await server.request("account/read", {})
    login = as_object(account.get("account"))
    if login.get("type") != "chatgpt" or not account.get("requiresOpenaiAuth"):
        return "Codex makes images only with a ChatGPT login (`codex login`), not with an API key or another provider."
    if login.get("planType") == "free":
        return "Codex makes no images on ChatGPT's free plan."
    if not (await server.request("modelProvider/capabilities/read", {})).get("imageGeneration"):
        return "Codex's provider makes no images."
    features = await server.pages("experimentalFeature/list", {})
    if any(each.get("name") == "image_generation" and not each.get("enabled") for each in features):
        return "Codex's settings turn `features.image_generation` off."
    model = model or as_text(as_object((await server.request("config/read", {})).get("config")).get("model"))
    for listed in await server.pages("model/list", {}):
        is_meant = listed.get("id") == model if model else listed.get("isDefault")
        if is_meant and "image" not in as_texts(listed.get("inputModalities", ["image"])):
            return f"Codex's model {listed.get('id')} cannot see images, so it makes none. Choose another."
    return None


def image_in(item: Json) -> bytes | None:
    """From the item itself, since a command could have replaced the saved file."""
    if item.get("type") != "imageGeneration" or item.get("status") != "completed":
        return None
    try:
        return base64.b64decode(as_text(item.get("result"))) or None
    except (binascii.Error, ValueError):
        return None
