"""What all of a hub's sessions share about the machine, and the facts that the policy needs from it."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from bridge.hub.config import Config, load_config
from bridge.hub.data_folder import DataFolder
from bridge.hub.disk import RealDisk
from bridge.hub.places import find_places, home_of
from bridge.hub.registry import installed_hosts
from bridge.hub.rules.book import RuleBook
from bridge.model.adapter import Host
from bridge.model.decisions import Ruling
from bridge.model.modes import Mode
from bridge.model.places import Places, is_within
from bridge.model.sessions import Session
from bridge.policy.facts import Facts
from bridge.sandbox.probe import SandboxStatus, probe_sandbox


@dataclass(frozen=True)
class Surroundings:
    env: Mapping[str, str]
    """The hosts' environment."""
    data: DataFolder
    config: Config
    hosts: Sequence[Host]
    demo: bool = False

    @classmethod
    def of(cls, env: Mapping[str, str]) -> "Surroundings":
        data = DataFolder.locate(env)
        return cls(dict(env), data, load_config(data.config), installed_hosts())

    @functools.cached_property
    def sandbox(self) -> SandboxStatus:
        return probe_sandbox(self.config.sandbox, self.env)

    @functools.cached_property
    def rules(self) -> RuleBook:
        return RuleBook(self.data.rules, str(home_of(self.env)))

    def places(self, cwd: str, session: str, folders: Sequence[str] = ()) -> Places:
        return find_places(cwd, session, folders, self.hosts, self.env, self.data, self.config.readable)

    def places_of(self, session: Session) -> Places:
        places = self.places(session.cwd, session.id, session.folders)
        if session.worker and session.worker.isolated and not is_within(session.cwd, session.project):
            # Being outside the workspace is not enough: the project can lie in a folder that all may read.
            return replace(places, secrets=(*places.secrets, session.project))
        return places

    def facts_of(self, session: Session, places: Places) -> Facts:
        facts = self.facts(places, session.return_mode, session.project)
        return replace(facts, external_directory=Ruling.DENY) if session.worker and session.worker.isolated else facts

    def facts(self, places: Places, return_mode: Mode = Mode.ASK, project: str | None = None) -> Facts:
        """`project` is the folder whose rules hold, where that is not the workspace."""
        return Facts(
            places=places,
            disk=RealDisk(),
            return_mode=return_mode,
            sandboxed=self.sandbox.available,
            external_directory=self.config.external_directory,
            mcp_declarations=self.config.mcp,
            rules=self.rules.for_project(project or places.workspace),
        )
