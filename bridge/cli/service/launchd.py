"""A launchd agent."""

import os
import plistlib
import time
from collections.abc import Mapping

from bridge.cli.service.manager import MARK, RESTART_SECONDS, STOP_SECONDS, ServiceSpec, call
from bridge.hub.settings.home import home_of

_LABEL = "local.bridge.hub"


class Launchd:
    name = "launchd"

    def __init__(self, env: Mapping[str, str]) -> None:
        self._home, self._domain = home_of(env), f"gui/{os.getuid()}"
        self._target = f"{self._domain}/{_LABEL}"
        self._log = self._home / "Library/Logs/bridge.log"
        self.file = self._home / "Library/LaunchAgents" / f"{_LABEL}.plist"

    def render(self, definition: ServiceSpec) -> bytes:
        agent = {
            "Comment": MARK,
            "Label": _LABEL,
            "ProgramArguments": list(definition.argv),
            "EnvironmentVariables": dict(definition.env),
            "WorkingDirectory": str(self._home),
            "RunAtLoad": True,
            "KeepAlive": {"SuccessfulExit": False},
            "ThrottleInterval": RESTART_SECONDS,
            "ExitTimeOut": STOP_SECONDS,
            "ProcessType": "Interactive",  # Any other kind has its builds and tests throttled.
            "SoftResourceLimits": {"NumberOfFiles": 10240},  # An agent otherwise gets 256.
            "StandardOutPath": str(self._log),
            "StandardErrorPath": str(self._log),
        }
        return plistlib.dumps(agent, sort_keys=False)

    def parse(self, content: bytes) -> ServiceSpec:
        agent = plistlib.loads(content)
        return ServiceSpec(tuple(agent.get("ProgramArguments", ())), agent.get("EnvironmentVariables", {}))

    def enable(self) -> None:
        self._log.parent.mkdir(parents=True, exist_ok=True)
        call("launchctl", "enable", self._target)

    def disable(self) -> None:
        self.stop()

    def start(self) -> None:
        if self._is_loaded():
            call("launchctl", "kickstart", self._target)
        else:
            call("launchctl", "bootstrap", self._domain, str(self.file))

    def stop(self) -> None:
        """`bootout` can return while the hub is still ending, and a `bootstrap` would then fail."""
        call("launchctl", "bootout", self._target, check=False)
        deadline = time.monotonic() + STOP_SECONDS + 5
        while self._is_loaded():
            if time.monotonic() > deadline:
                call("launchctl", "bootout", self._target)
                return
            time.sleep(0.2)

    def restart(self) -> None:
        self.stop()
        self.start()

    def _is_loaded(self) -> bool:
        return call("launchctl", "print", self._target, check=False).returncode == 0

    def is_running(self) -> bool:
        return "state = running" in call("launchctl", "print", self._target, check=False).stdout

    def advice(self) -> str | None:
        return "It runs while you are logged in, also with the screen locked."

    def log_command(self, follow: bool) -> list[str]:
        return ["tail", "-n", "100", *["-F"] * follow, str(self._log)]
