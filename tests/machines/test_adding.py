"""`bridge machines` over real SSH, through all that can go wrong before a link is up."""

import json

import pytest

from tests.support.cli import bridge, served
from tests.support.remote.machines import remote_machines

pytestmark = pytest.mark.release


async def test_each_obstacle_is_named_and_a_hung_hub_gets_no_answer(tmp_path):
    async with remote_machines(tmp_path, "ada", config='sandbox = "off"\nport = 2222\n') as fleet:
        ada = fleet["ada"]
        env = fleet.env({"HOME": str(tmp_path), "BRIDGE_HOME": str(tmp_path / "data"), "PATH": "/usr/bin:/bin"})

        async def refusal(file, text):
            before = file.read_text()
            file.write_text(text)
            result = await bridge(env, "machines", "add", "ada", "ada")
            file.write_text(before)
            assert (result.code, (tmp_path / "data/machines").exists()) == (1, False), result
            return result.err

        async with served(env) as api:
            assert "host key is not known yet. Run `ssh ada`" in await refusal(fleet.known_hosts, "")
            other_key = f"remote {(fleet.folder / 'key.pub').read_text()}"
            assert "is not the one that you know" in await refusal(fleet.known_hosts, other_key)
            assert "ssh-add" in await refusal(ada.folder / "authorized", "")
            assert "was not found there" in await refusal(ada.program, "#!/bin/sh\necho bridge utility, 6.1.0\n")
            old = '#!/bin/sh\n[ $1 = --version ] && echo bridge, version 0.0.9 || echo "No such command" >&2\n'
            assert "Its bridge 0.0.9 cannot link" in await refusal(ada.program, old)
            assert "config.toml" in await refusal(ada.data.config, "prot = 1\n")
            by_agent = await bridge(env | {"BRIDGE_COMMAND": "x"}, "machines", "add", "ada", "ada")
            assert "An agent cannot" in by_agent.err

            # sshd has the port of that hub's config, and the user's shell has a key and a greeting.
            (ada.home / ".profile").write_text("echo Welcome\nexport FROM_PROFILE=1\n")
            added = await bridge(env, "machines", "add", "ada", "ada")
            assert (added.code, added.out.startswith("ada (ada): up since")) == (0, True), added
            lock = ada.data.runs / "serve.lock"
            pid = (await ada.run(f"find /proc/[0-9]*/fd -lname {lock} 2>/dev/null | cut -d/ -f3")).split()[0]
            assert "FROM_PROFILE=1" in await ada.run(f"cat /proc/{pid}/environ")
            assert (await bridge(env, "machines", "list")).out.splitlines()[1].split()[:2] == ["ada", "up"]

            await ada.run(f"kill -STOP {pid}")
            _, held = await api.request("POST", "machines/ada/api/sessions", {"host": "light", "cwd": str(ada.project)})
            await ada.run(f"kill -CONT {pid}")
            assert held["error"]["code"] == "link_down"
            assert (await api.ok("GET", "machines/ada/api/sessions"))["sessions"] == []

        ada.wire.cut()
        down = await bridge(env, "machines", "status", "ada", "--json")
        assert (down.code, json.loads(down.out)["fault"]) == (1, "unreachable")
        assert (await bridge(env, "machines", "remove", "ada")).code == 0
        assert (await bridge(env, "machines", "status", "ada")).code == 1
        await ada.run(f"kill -0 {pid}")
