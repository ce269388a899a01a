"""What all of a hub's sessions share about the machine, and the facts that the policy needs from it."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from bridge.hub.machine.places import find_places
from bridge.hub.machine.saved_work import with_own_work
from bridge.hub.machine.worktree_variables import moved_paths
from bridge.hub.settings.config import Config, load_config
from bridge.hub.settings.data_folder import DataFolder
from bridge.hub.settings.home import home_of
from bridge.hub.settings.registry import installed_hosts
from bridge.model.adapter import Host
from bridge.model.capabilities import Capability
from bridge.model.clock import Clock
from bridge.model.decisions import Ruling
from bridge.model.errors import InvalidInput
from bridge.model.modes import Mode
from bridge.model.places import Places, is_within
from bridge.model.sessions import Session
from bridge.sandbox.back_end import BackEnd
from bridge.sandbox.probe import SandboxStatus, probe_sandbox

if TYPE_CHECKING:
    from bridge.hub.checkpoints.store import CheckpointStore
    from bridge.hub.rules.book import InForce, RuleBook
    from bridge.hub.rules.personal import PersonalRules
    from bridge.policy.facts import Facts


def _is_in_a_copy(session: Session) -> bool:
    """It has a worktree, or shares that of a session above it."""
    return session.cwd != session.project and not (session.worker and session.worker.isolated)


@dataclass(frozen=True)
class Context:
    env: Mapping[str, str]
    """The hosts' environment."""
    data: DataFolder
    config: Config
    hosts: Sequence[Host]
    demo: bool = False
    clock: Clock = field(default_factory=Clock)

    @classmethod
    def of(cls, env: Mapping[str, str]) -> Context:
        data = DataFolder.locate(env)
        config, names = load_config(data.config), [host.name for host in installed_hosts()]
        if unknown := [name for name in config.fallback_hosts if name not in names]:
            raise InvalidInput(f"{data.config}: `fallback_hosts` takes {', '.join(names)}, not {unknown[0]!r}.")
        return cls(dict(env), data, config, installed_hosts())

    @functools.cached_property
    def sandbox(self) -> SandboxStatus:
        return probe_sandbox(self.config.sandbox, self.env)

    @functools.cached_property
    def rules(self) -> RuleBook:
        from bridge.hub.rules.book import RuleBook

        return RuleBook(self.data.rules, str(home_of(self.env)), self.config.blocklist)

    @functools.cached_property
    def checkpoints(self) -> CheckpointStore:
        from bridge.hub.checkpoints.store import CheckpointStore  # `bridge check` must start without it

        return CheckpointStore(self.data.checkpoints, self.env, private=[self.data.root])

    @functools.cached_property
    def _personal_rules(self) -> PersonalRules:
        from bridge.hub.rules.personal import PersonalRules

        return PersonalRules(self.env)

    def places(self, cwd: str, session: str, folders: Sequence[str] = ()) -> Places:
        from bridge.hub.rules.blocklist import with_blocklist

        places = find_places(cwd, session, folders, self.hosts, self.env, self.data, self.config.readable)
        return with_blocklist(places, self.rules.blocklist, (places.workspace, *folders))

    def places_of(self, session: Session) -> Places:
        from bridge.hub.rules.blocklist import with_blocklist

        places = self.places(session.cwd, session.id, session.folders)
        places = with_own_work(places, [session], self.hosts, self.env, self.data)
        places = replace(places, stranger=True) if session.stranger else places
        if session.worker and session.worker.isolated and not is_within(session.cwd, session.project):
            # Being outside the workspace is not enough: the project can lie in a folder that all may read.
            return replace(places, secrets=(*places.secrets, session.project))
        if not _is_in_a_copy(session):
            return places
        return with_blocklist(replace(places, origin=session.project), self.rules.blocklist, [session.project])

    def rules_of(self, session: Session) -> InForce:
        sessions = (session.id, *session.earlier, *(session.worker.above if session.worker else ()))
        hosts = (host for host in self.hosts if host.name == session.host and _is_in_a_copy(session))
        personal = [rule for host in hosts for rule in self._personal_rules.missing(session.cwd, session.project, host)]
        for host in self.hosts:
            if host.name in session.earlier_hosts and host.name != session.host:
                personal += self._personal_rules.left_behind(session.id, session.project, host)
        return self.rules.in_force(session.project, sessions, personal, session.planned_in)

    def facts_of(self, session: Session, places: Places, rules: InForce | None = None) -> Facts:
        facts, worker = self.facts(places, session.return_mode, rules or self.rules_of(session)), session.worker
        if path := moved_paths(session, self.env).get("PATH"):
            facts = replace(facts, search_path=path.split(":"))
        facts = replace(facts, stranger=bool(session.stranger), untrusted=session.untrusted)
        if worker and (worker.isolated or worker.task_class == "research"):
            facts = replace(facts, research=True)
        if session.channel:
            grants = (r for r in facts.rules if r.session and r.kind == "domain" and r.decision is Ruling.ALLOW)
            facts = replace(facts, chat_domains=(*self.config.chat.domains, *(rule.pattern for rule in grants)))
        if worker and self.config.guards.scope:
            facts = replace(facts, scope=worker.scope, scope_fixed=worker.scope_fixed)
        # A stolen phone must not be able to read the whole disk.
        closed = (worker and worker.isolated) or (session.channel and facts.external_directory is Ruling.ALLOW)
        return replace(facts, external_directory=Ruling.DENY) if closed else facts

    def facts(self, places: Places, return_mode: Mode = Mode.ASK, rules: InForce | None = None) -> Facts:
        from bridge.hub.machine.disk import RealDisk
        from bridge.policy.facts import Facts, PeerFacts

        config, rules = self.config, rules or self.rules.in_force(places.workspace)
        return Facts(
            places=places,
            disk=RealDisk(),
            return_mode=return_mode,
            sandboxed=self.sandbox.available,
            lacks=frozenset(Capability if self.sandbox.available else ()).difference(self.sandbox.capabilities),
            lists_writes=self.sandbox.back_end is not BackEnd.SEATBELT,
            search_path=self.env.get("PATH", "/bin").split(":"),
            external_directory=config.external_directory if config.guards.outside_workspace else Ruling.ALLOW,
            mcp_declarations=config.mcp,
            peers={name: PeerFacts(peer.url, peer.read_only) for name, peer in config.peers.items()},
            rules=rules.rules,
            tool_rules=rules.on_tools,
            rules_unknown=rules.unknown,
            guards=config.guards,
            domains=config.domains if config.guards.egress else None,
        )
