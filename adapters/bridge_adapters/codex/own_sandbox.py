"""Codex's own sandbox, as a second layer under proven reads where the hub has none."""

import json
import logging
import shlex

from bridge.model.adapter import HostContext
from bridge.model.errors import HostError
from bridge.model.events import Notice
from bridge.model.tasks import Job, TaskScope
from bridge.sandbox.processes import run_briefly

log = logging.getLogger(__name__)

HOLDS = Notice(
    text="bridge has no sandbox here, so commands that only read run in Codex's own, where they cannot write or reach "
    "the network. Every other command has the gate alone."
)
FAILS = Notice(
    level="warning", text="bridge has no sandbox here, and Codex's own does not work, so commands have the gate alone."
)

_CONFIG = """\
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false
[permissions.reads.filesystem]
":root" = "read"
{temporary} = "write"
"""


class OwnSandbox:
    """It has a CODEX_HOME of its own, so that no settings of the user's or the project's widen it."""

    def __init__(self, context: HostContext) -> None:
        self._context = context
        self._folder = context.folder / "own-sandbox"
        self._home, self._temporary = self._folder / "home", self._folder / "tmp"
        self._tasks = TaskScope()
        self._trial: Job | None = None
        self._works = False

    async def works(self) -> bool:
        self._trial = self._trial or self._tasks.spawn(self._try())
        await self._trial.wait()
        return self._works

    async def close(self) -> None:
        await self._tasks.close()

    def line(self, argv: list[str]) -> str:
        """What a shell must `exec` to run `argv` confined, in the shell's folder."""
        context = self._context
        outer = ["/usr/bin/env", f"CODEX_HOME={self._home}", f"TMPDIR={self._temporary}", context.executable]
        users_home = [f"CODEX_HOME={home}"] if (home := context.env.get("CODEX_HOME")) else ["-u", "CODEX_HOME"]
        inner = f'/usr/bin/env {shlex.join(users_home)} "PATH=$PATH" {shlex.join(argv)}'
        return f"{shlex.join(outer)} sandbox -P reads -C . -- {inner}"

    async def _try(self) -> None:
        """Of two writes, the one that it should permit must land and the other must not."""
        permitted, forbidden = self._temporary / "trial", self._folder / "trial"
        line = self.line(["/bin/sh", "-c", 'echo >"$1"; echo >"$2"', "sh", str(permitted), str(forbidden)])
        try:
            self._home.mkdir(parents=True, exist_ok=True)
            self._temporary.mkdir(exist_ok=True)
            config = _CONFIG.format(temporary=json.dumps(str(self._temporary), ensure_ascii=False))
            (self._home / "config.toml").write_text(config, encoding="utf-8")
            await run_briefly(["/bin/sh", "-c", f"exec {line}"], self._context.env, self._folder)
        except (OSError, HostError) as error:
            log.warning("Could not try Codex's sandbox: %s", error)
            return
        self._works = permitted.exists() and not forbidden.exists()
