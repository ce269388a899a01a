import asyncio

import pytest

from bridge.cli.client import Client, HubGone
from bridge.server.address import Address

OK = b"HTTP/1.1 200 OK\r\n"


async def answered_with(answer, path="sessions"):
    heads = []

    async def reply(reader, writer):
        heads.append(await reader.readuntil(b"\r\n\r\n"))
        writer.write(answer)
        writer.close()

    async with await asyncio.start_server(reply, "127.0.0.1", 0) as server:
        address = Address(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", "token")
        return await Client(address, private=False).download(path), heads[0]


@pytest.mark.parametrize(
    "answer",
    [
        b"",
        b"SSH-2.0\r\n\r\n",
        OK + b"Content-Length: 9\r\n\r\nhalf",
        OK + b"Transfer-Encoding: chunked\r\n\r\n1\r\na\r\n",
    ],
)
async def test_an_answer_that_is_cut_off_is_never_taken_for_a_whole_one(answer):
    with pytest.raises(HubGone):
        await answered_with(answer)


async def test_a_path_stays_one_line_and_keeps_its_escapes():
    chunks = OK + b"Transfer-Encoding: chunked\r\n\r\n1\r\na\r\n1\r\nb\r\n0\r\n\r\n"
    content, head = await answered_with(chunks, "files/a%2Fb é#\r\nX: y?q=1+2&r=%26")
    assert content == b"ab"
    assert head.startswith(b"GET /api/files/a%2Fb%20%C3%A9%23%0D%0AX:%20y?q=1+2&r=%26 HTTP/1.1\r\n")
