"""`bridge files` and `bridge open`."""

from bridge.server.address import Address, announce, sole_server
from tests.support.api import TOKEN
from tests.support.cli import bridge


async def test_files_are_listed_printed_searched_and_opened(api, context, session, workspace, tmp_path):
    (workspace / "src").mkdir()
    (workspace / "src/my app.ts").write_text("one\ntwo \x1b[2J\n")
    (editor := tmp_path / "code").write_text('#!/bin/sh\nprintf "%s|" "$@"\n')
    editor.chmod(0o755)
    whole = workspace / "src/my app.ts"

    async def run(command, *arguments, **env):
        result = await bridge(
            {**context.env, "BRIDGE_HOME": str(context.data.root), **env}, command, session.id, *arguments
        )
        return result.code, result.out or result.err

    with sole_server(context.data):
        announce(context.data, Address(api.url, TOKEN))
        assert await run("files") == (0, "src/\n")
        assert await run("files", "src/my app.ts") == (0, "one\ntwo \x1b[2J\n")
        assert await run("files", "--name", "app") == (0, "src/my app.ts\n")
        assert await run("files", "--search", "TWO") == (0, "src/my app.ts:2: two \\x1b[2J\n")
        assert await run("files", "--search", "TWO", "--case") == (1, "")
        assert await run("open", "my app.ts:2:5", EDITOR=f"{editor} -w") == (0, f"-w|--goto|{whole}:2|")
        assert await run("open", "src/my app.ts#L2", VISUAL="/bin/echo") == (0, f"+2 {whole}\n")
        assert await run("open", "/etc/passwd:1") == (2, "bridge: /etc/passwd lies outside the session's folders.\n")
