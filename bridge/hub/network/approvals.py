"""What one command has been allowed, and asking the gate for more."""

from collections.abc import Hashable
from dataclasses import replace

from bridge.hub.network.notes import RefusalNotes
from bridge.hub.network.questions import Questions
from bridge.hub.network.surroundings import Surroundings
from bridge.model.adapter import Verdict
from bridge.model.calls import Call, Connect
from bridge.model.decisions import Ruling
from bridge.policy.facts import Facts
from bridge.policy.guards.egress import hosts_named
from bridge.policy.network.addresses import LINK_LOCAL, as_address, authority, is_localhost, kind_of
from bridge.policy.network.connections import decide_connection
from bridge.policy.rules.domains import is_listed
from bridge.policy.touches import command_in
from bridge.proxy.warden import Blocked
from bridge.sandbox.provision import AllowedCommand

TOOL = "Network"
_MAX_SHOWN = 1000
_MAX_QUESTIONS = 500


class CommandApprovals:
    def __init__(
        self, command: AllowedCommand, around: Surroundings, questions: Questions, notes: RefusalNotes
    ) -> None:
        self._command = command
        self._around = around
        self._questions = questions
        self._notes = notes
        self._approved: set[Hashable] = set()
        self._asked: set[Hashable] = set()

    @property
    def any(self) -> bool:
        """Whether it has more than its neighbours do."""
        return bool(self._approved or self._command.plan.domains)

    def has(self, connect: Connect) -> bool:
        return _subject(connect) in self._approved or self._is_in_the_plan(connect)

    def expects_a_card(self) -> bool:
        """Whether the line names a host that will ask, or may be the second try of one that waited in vain."""
        facts = self._around.facts()
        hosts = {host for host, _ in hosts_named(self._command.call.action, facts) if host and not is_localhost(host)}
        connects = (each for each in (Connect(host, 443) for host in hosts) if not self.has(each))
        rulings = (decide_connection(each, self._command.mode, facts).ruling for each in connects)
        return self._around.card_unanswered or Ruling.ASK in rulings

    async def require(self, connect: Connect, facts: Facts) -> None:
        """Raises `Blocked` unless the gate allows it. The gate is asked again only if its ruling would differ."""
        subject = _subject(connect)
        connect = replace(connect, approved=self.has(connect))
        ruling = decide_connection(connect, self._around.mode, facts).ruling
        if ruling is Ruling.ALLOW and subject in self._approved:
            return
        self._asked.add(key := (subject, ruling))
        if len(self._asked) > _MAX_QUESTIONS:
            self._asked.remove(key)
            raise Blocked(f"This command has asked for more than {_MAX_QUESTIONS} hosts.")

        async def ask() -> Verdict:
            command = self._command.call
            shell = command_in(command.action)
            shown = {"host": connect.host, "port": connect.port, "made_by": shell.command[:_MAX_SHOWN] if shell else ""}
            # A program that gives up can end its command before the proxy hears of it, so this is noted beforehand.
            unanswered = f"{_refused(connect, Ruling.ASK)} The user had not answered its card when the command ended."
            if ruling is Ruling.ASK:
                self._notes.add(unanswered)
                self._around.card_unanswered = True
            verdict = await self._around.pass_request(Call(command.id, TOOL, connect, shown, command.agent))
            if ruling is Ruling.ASK:
                self._notes.remove(unanswered)
                self._around.card_unanswered = False
                self._approved |= {subject} if verdict.allowed else set()
            return verdict

        verdict = await self._questions.answer(key, ask, needs_card=ruling is Ruling.ASK)
        if not verdict.allowed:
            raise Blocked(f"{_refused(connect, ruling)} {verdict.reason}")

    def _is_in_the_plan(self, connect: Connect) -> bool:
        """The command's own card showed a host, but not where a name leads, nor that a registry is sent to."""
        is_plain = as_address(connect.host) and not is_localhost(connect.host) and kind_of(connect.host) != LINK_LOCAL
        shown = not connect.private or bool(is_plain) or connect.given
        return shown and not (connect.sends or connect.lends) and is_listed(connect.host, self._command.plan.domains)


def _subject(connect: Connect) -> Hashable:
    """What one answer covers. On a private address, each port is a service of its own."""
    kind = bool(connect.sends), connect.only_credentials, connect.lends
    return connect.host, kind, connect.private and (connect.private, connect.port)


def _refused(connect: Connect, ruling: Ruling) -> str:
    place = authority(connect.host, connect.port)
    if connect.lends:
        return f"No login was sent to {place}. It needs approval that {connect.lends}."
    if connect.sends:
        return f"{connect.host} is listed for download only, and {connect.sends}."
    if connect.private:
        return f"{place} needs approval: it leads to {connect.private[0]}, a {kind_of(connect.private[0])} address."
    return f"A connection to {place} {'needs approval' if ruling is Ruling.ASK else 'was not made'}."
