"""A host's tested releases: which one a version belongs to, where its copy lies, and which one a person gets."""

import contextlib
from collections.abc import Mapping
from pathlib import Path

from bridge.hub.settings.data_folder import DataFolder
from bridge.model.adapter import Host, Release
from bridge.model.errors import InvalidInput
from bridge.model.textfiles import write_atomically


def releases_of(host: Host) -> tuple[Release, ...]:
    """The oldest first."""
    return (Release(host.npm_package, host.tested_version), *host.later_releases)


def release_for(host: Host, version: str | None) -> Release:
    """The one to compare a program of this version with. With no version, the newest."""
    releases, major = releases_of(host), (version or "").partition(".")[0]
    reached = [each for each in releases if not major.isdecimal() or int(each.major) <= int(major)]
    return reached[-1] if reached else releases[0]


def release_named(host: Host, name: str) -> Release:
    """Takes a major version, or a whole one."""
    for release in releases_of(host):
        if name in (release.major, release.version):
            return release
    tested = " and ".join(f"{each.version} (`{host.name}@{each.major}`)" for each in releases_of(host))
    raise InvalidInput(f"bridge has no tested {host.title} {name!r}. It is tested with {tested}.")


def npm_prefix(host: Host, release: Release, data: DataFolder) -> Path:
    """A later release has one of its own, since its program has the same name."""
    return data.hosts / f"{host.name}-{release.major}" if release in host.later_releases else data.hosts


def copy_of(host: Host, release: Release, data: DataFolder) -> Path:
    return npm_prefix(host, release, data) / "node_modules" / ".bin" / host.name


def installed_releases(host: Host, data: DataFolder) -> list[Release]:
    """Those that have a copy: the one that was installed last, then the others from the oldest."""
    chosen = ""
    with contextlib.suppress(OSError, ValueError):
        chosen = _choice(host, data).read_text().strip()
    installed = [release for release in releases_of(host) if copy_of(host, release, data).exists()]
    return sorted(installed, key=lambda release: release.major != chosen)


def prefer(host: Host, release: Release, data: DataFolder) -> None:
    if host.later_releases:
        write_atomically(_choice(host, data), f"{release.major}\n")


def usual_release(host: Host, env: Mapping[str, str], data: DataFolder) -> Release:
    """Nobody is moved to another major version unasked, and someone new gets the newest."""
    if installed := installed_releases(host, data):
        return installed[0]
    return release_for(host, host.major_in_use(env) if host.major_in_use else None)


def _choice(host: Host, data: DataFolder) -> Path:
    return data.hosts / f"{host.name}.version"
