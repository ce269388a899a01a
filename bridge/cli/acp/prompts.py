"""What an editor sends, in the hub's terms."""

import base64
import os
import re
from collections.abc import Collection, Sequence
from urllib.parse import unquote, urlsplit

from acp import schema

from bridge.cli.client import Json
from bridge.hub.prompts.mentions import mention_of
from bridge.model.errors import InvalidInput, TooLarge
from bridge.model.validation import check_length

Block = (
    schema.TextContentBlock
    | schema.ImageContentBlock
    | schema.AudioContentBlock
    | schema.ResourceContentBlock
    | schema.EmbeddedResourceContentBlock
)
Server = schema.HttpMcpServer | schema.SseMcpServer | schema.AcpMcpServer | schema.McpServerStdio
_MAX_COUNT = 20
_MAX_MEBIBYTES = 23
"""In base64, more would not fit in a request."""


def embedded_files(blocks: Sequence[Block]) -> list[tuple[str, str]]:
    """The path and the text of each local file that the editor has read."""
    embedded = (each.resource for each in blocks if isinstance(each, schema.EmbeddedResourceContentBlock))
    return [(path, getattr(each, "text", "")) for each in embedded if (path := _file_at(each.uri)[0])]


def message_of(blocks: Sequence[Block], withheld: Collection[str] = ()) -> Json:
    """A link becomes an `@` path, which the hub reads through the gate. What the editor has read is attached, so that
    nothing in it is expanded, unless its path is `withheld`: then it counts as a link.
    """
    text, images, files = "", [], []
    for block in blocks:
        match block:
            case schema.TextContentBlock():
                words = block.text
            case schema.ImageContentBlock():
                images.append({"data": block.data})
                continue
            case schema.ResourceContentBlock():
                path, lines = _file_at(block.uri)
                words = mention_of(path) + lines if path else block.uri
            case schema.EmbeddedResourceContentBlock(resource=resource) if _file_at(resource.uri)[0] in withheld:
                path, lines = _file_at(resource.uri)
                words = mention_of(path) + lines
            case schema.EmbeddedResourceContentBlock(resource=resource):
                path, lines = _file_at(resource.uri)
                if isinstance(resource, schema.TextResourceContents):
                    data = base64.b64encode(resource.text.encode(errors="replace")).decode()
                else:
                    data = resource.blob
                name = os.path.basename(path or resource.uri.partition("?")[0].rstrip("/"))[:200] or "context"
                files.append({"name": name, "data": data})
                words = f"[{path + lines if path else resource.uri}, attached]"
            case _:
                raise InvalidInput("The hosts take no audio. Send text, images or files.")
        text += words if not text or text[-1].isspace() or words[:1].isspace() else f" {words}"
    check_length("prompt", text)
    if max(len(images), len(files)) > _MAX_COUNT:
        raise InvalidInput(f"A message can have at most {_MAX_COUNT} images, and as many files.")
    if sum(len(each["data"]) for each in (*images, *files)) * 3 // 4 > _MAX_MEBIBYTES << 20:
        raise TooLarge(f"The attachments of a message can have at most {_MAX_MEBIBYTES} MiB in all.")
    return {"text": text, "images": images, "files": files}


def _file_at(uri: str) -> tuple[str, str]:
    """The path, which is empty unless it is a local file's, and its lines as they follow an `@` path."""
    if uri.startswith("/"):
        return uri, ""
    if not re.match(r"file:(?://(?:localhost)?)?/(?!/)", uri, re.IGNORECASE):
        return "", ""
    # Not every editor escapes the path.
    if os.path.lexists(plain := uri.partition("//")[2]):
        return plain, ""
    parts = urlsplit(uri)
    lines = re.fullmatch(r"L?(\d+)(?:[:-]L?(\d+))?", parts.fragment)
    if "\0" in (path := unquote(parts.path)):
        raise InvalidInput(f"{uri} is not the address of a file.")
    return path, ":" + "-".join(filter(None, lines.groups())) if lines else ""


def servers_of(servers: Sequence[Server]) -> list[Json]:
    listed: list[Json] = []
    for each in servers:
        if isinstance(each, schema.McpServerStdio):
            variables = {variable.name: variable.value for variable in each.env}
            listed.append({"name": each.name, "command": [each.command, *each.args], "env": variables})
        elif isinstance(each, schema.AcpMcpServer):
            listed.append({"name": each.name})
        else:
            headers = {header.name: header.value for header in each.headers}
            listed.append({"name": each.name, "url": each.url, "headers": headers, "sse": each.type == "sse"})
    return listed
