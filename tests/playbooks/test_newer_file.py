"""A save never loses a file that its author has not seen."""

from pathlib import Path


async def test_a_save_over_a_newer_file_is_refused_or_backed_up(api, file):
    start = (await api.ok("GET", "playbooks/code"))["text"]
    file.write_text("theirs\n")
    status, body = await api.request("PUT", "playbooks/code", {"text": "mine\n", "base": start})
    assert (status, body["error"]["code"], file.read_text()) == (409, "conflict", "theirs\n")
    saved = await api.ok("PUT", "playbooks/code", {"text": "mine\n"})
    assert (file.read_text(), Path(saved["backup"]).read_text()) == ("mine\n", "theirs\n")
    for _ in ("the save", "its retry"):
        assert (await api.ok("PUT", "playbooks/code", {"text": "more\n", "base": "mine\n"}))["backup"] is None
