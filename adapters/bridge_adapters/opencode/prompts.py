"""A prompt as the parts of one of OpenCode's messages."""

import asyncio
import base64

from bridge.model.adapter import Prompt
from bridge.model.errors import HostError, Problem


async def parts_of(prompt: Prompt) -> list[dict[str, str]]:
    parts = [{"type": "text", "text": words} for words in (prompt.note, prompt.text) if words]
    for image in prompt.images:
        try:
            data = base64.b64encode(await asyncio.to_thread(image.path.read_bytes)).decode()
        except OSError as error:
            raise HostError(Problem.HUB_FAILED, f"Could not read an attached image: {error}") from None
        parts.append({"type": "file", "mime": image.media_type, "url": f"data:{image.media_type};base64,{data}"})
    return parts
