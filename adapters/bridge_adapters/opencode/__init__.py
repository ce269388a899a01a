"""OpenCode, version 1 or 2, driven through `opencode serve`."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bridge.model.adapter import Adapter, Host, HostContext, Release
from bridge_adapters.opencode.locations import CONTROL_FILES, LOAN_MARK, host_paths

if TYPE_CHECKING:
    from bridge.model.calls import Call


def _read_packet(packet: Mapping[str, Any]) -> Call:
    from bridge_adapters.opencode.packets import read_packet

    return read_packet(packet)


def _major_in_use(env: Mapping[str, str]) -> str | None:
    from bridge_adapters.opencode.releases import major_in_use

    return major_in_use(env)


def _recover_store(store: Path, env: Mapping[str, str]) -> None:
    for mark in store.glob(f"*/{LOAN_MARK}"):
        from bridge_adapters.opencode.v2.loans import end_if_abandoned

        end_if_abandoned(mark.parent, env)


def _wipe_copy(file: Path) -> None:
    from bridge_adapters.opencode.v2.logins import wipe_copy

    wipe_copy(file)


def _adapter(context: HostContext) -> Adapter:
    from bridge_adapters.opencode.switch import VersionSwitch

    return VersionSwitch(context)


HOST = Host(
    name="opencode",
    title="OpenCode",
    npm_package="opencode-ai",
    tested_version="1.19.5",
    later_releases=(Release("@opencode/cli", "2.2.5"),),
    major_in_use=_major_in_use,
    login_command="opencode auth login",
    control_files=CONTROL_FILES,
    paths=host_paths,
    read_packet=_read_packet,
    adapter=_adapter,
    scripted_module="bridge_adapters.opencode.scripted",
    history_module="bridge_adapters.opencode.both_histories",
    rules_module="bridge_adapters.opencode.rules",
    library_module="bridge_adapters.opencode.library",
    servers_module="bridge_adapters.opencode.servers",
    recover_store=_recover_store,
    wipe_copy=_wipe_copy,
    forks=True,
    makes_images=True,
)
