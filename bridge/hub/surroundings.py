"""What all of a hub's sessions share about the machine, and the facts that the policy needs from it."""

import functools
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from bridge.hub.config import Config, load_config
from bridge.hub.data_folder import DataFolder
from bridge.hub.disk import RealDisk
from bridge.hub.places import find_places, home_of, in_home, with_real
from bridge.hub.registry import installed_hosts
from bridge.hub.rules.book import InForce, RuleBook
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
        places = find_places(cwd, session, folders, self.hosts, self.env, self.data, self.config.readable)
        return self._with_blocklist(places, (places.workspace, *folders))

    def _with_blocklist(self, places: Places, roots: Sequence[str]) -> Places:
        blocked = (os.path.join(root, in_home(each, self.env)) for each in self.config.blocklist for root in roots)
        return replace(places, secrets=(*places.secrets, *with_real(blocked)))

    def places_of(self, session: Session) -> Places:
        places = self.places(session.cwd, session.id, session.folders)
        if session.worker and session.worker.isolated and not is_within(session.cwd, session.project):
            # Being outside the workspace is not enough: the project can lie in a folder that all may read.
            return replace(places, secrets=(*places.secrets, session.project))
        return self._with_blocklist(places, [session.project]) if session.worktree else places

    def rules_of(self, session: Session) -> InForce:
        return self.rules.in_force(session.project, (session.id, *(session.worker.above if session.worker else ())))

    def facts_of(self, session: Session, places: Places) -> Facts:
        facts, worker = self.facts(places, session.return_mode, self.rules_of(session)), session.worker
        if session.channel:
            grants = (r for r in facts.rules if r.session and r.kind == "domain" and r.decision is Ruling.ALLOW)
            facts = replace(facts, chat_domains=(*self.config.chat.domains, *(rule.pattern for rule in grants)))
        if worker and self.config.guards.scope:
            facts = replace(facts, scope=worker.scope, scope_fixed=worker.scope_fixed)
        # A stolen phone must not be able to read the whole disk.
        closed = (worker and worker.isolated) or (session.channel and facts.external_directory is Ruling.ALLOW)
        return replace(facts, external_directory=Ruling.DENY) if closed else facts

    def facts(self, places: Places, return_mode: Mode = Mode.ASK, rules: InForce | None = None) -> Facts:
        config, rules = self.config, rules or self.rules.in_force(places.workspace)
        return Facts(
            places=places,
            disk=RealDisk(),
            return_mode=return_mode,
            sandboxed=self.sandbox.available,
            external_directory=config.external_directory if config.guards.outside_workspace else Ruling.ALLOW,
            mcp_declarations=config.mcp,
            rules=rules.rules,
            rules_unknown=rules.unknown,
            guards=config.guards,
            domains=config.domains if config.guards.egress else None,
        )
