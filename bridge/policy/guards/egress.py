"""Which machines a call may talk to: the allowlist, and the user's rules for domains."""

import itertools
import posixpath
import re
from collections.abc import Iterator, Sequence

from bridge.model import calls
from bridge.model.decisions import Effect, Ruling
from bridge.policy import mcp
from bridge.policy.facts import Facts
from bridge.policy.findings import Finding, declared_kind, file_at, report_on
from bridge.policy.hub_tools import peer_of
from bridge.policy.network import shipped
from bridge.policy.rules.domains import host_of, is_listed
from bridge.policy.rules.restrictions import matched
from bridge.policy.shell.parts import take_apart
from bridge.policy.shell.values import shown
from bridge.policy.table import Rule
from bridge.policy.touches import command_in
from bridge.policy.web.addresses import read_address
from bridge.policy.web.visits import visit_of

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_URL = re.compile(r"\b(?!file:)[a-z][a-z0-9+.-]{0,30}://[^\s\"'<>]*", re.IGNORECASE)
_REMOTE_PATH = re.compile(r"(?:[\w.-]+@)?([\w.-]+):(?!//)")
_TAKE_REMOTE_PATHS = frozenset(("git", "scp", "sftp", "rsync"))
_TAKES_HOSTS = re.compile(r"curl|wget|https?|xh|ssh|s?ftp|mosh|nc|ncat|netcat|telnet|ping|dig|host|nslookup|traceroute")
_TAKE_URLS = frozenset(("curl", "wget"))
_HOST_LIKE = re.compile(r"(?:[^/@\s]+@)?(?:[\w-]+(?:\.[\w-]+)+\.?|\d{7,})(?::\d+)?(?:/.*)?")
_REROUTING = re.compile(r"-[a-zA-Z]*[xK]$|--(?:proxy|preproxy|socks|resolve|connect-to|config|input-file)")
_BEFORE_A_VALUE = re.compile(r"-[a-zA-Z]*[oOdHFTuAP]|--(?:output|data|header|form|upload|user|cacert|json)[\w-]*")


def egress(action: calls.Action, facts: Facts) -> Iterator[Finding]:
    rules = [rule for rule in facts.rules if rule.kind == "domain"]
    restricting = [rule for rule in rules if rule.decision is not Ruling.ALLOW]
    if facts.domains is None and facts.chat_domains is None and not restricting:
        return
    visit = visit_of(action, facts)
    if facts.chat_domains is not None and visit and visit.searches:
        yield Finding(Rule.CHAT_EGRESS, "a session that began in chat has no web search")
    pages = filter(None, map(read_address, visit.urls if visit else ()))
    # Of some sites the shipped list has only a part. The proxy holds a command to that, and this holds a fetch.
    beyond_its_part = {each.host for each in pages if not shipped.has_path(each.host, each.path or "/")}

    def is_among(host: str, entries: Sequence[str]) -> bool:
        on_shipped = shipped.DEFAULT in entries and host in shipped.HOSTS and host not in beyond_its_part
        return on_shipped or is_listed(host, (each for each in entries if each != shipped.DEFAULT))

    allowed = [*(facts.domains or ()), *(rule.pattern for rule in rules if rule.decision is Ruling.ALLOW)]
    for host, held in dict.fromkeys(hosts_named(action, facts)):
        local = host in _LOOPBACK
        own_server = local and command_in(action) is not None
        for_chat = host and is_among(host, facts.chat_domains or ())
        if facts.chat_domains is not None and not (own_server or for_chat):
            listed = ", ".join(facts.chat_domains) or "none"
            what = f"{host or 'its address'} is not among the domains for a session that began in chat ({listed})"
            yield Finding(Rule.CHAT_EGRESS, what, hidden_by_sandbox=held)
        if host is None:
            yield Finding(Rule.RULE_UNSURE, "it contacts an address that cannot be read", hidden_by_sandbox=held)
            continue
        yield from (matched(rule, facts, host, held) for rule in restricting if is_listed(host, [rule.pattern]))
        if facts.domains is not None and not local and not is_among(host, allowed):
            what = f"it contacts {host}, which is not on the allowlist"
            yield Finding(Rule.EGRESS, what, hidden_by_sandbox=held, host=host)


def hosts_named(action: calls.Action, facts: Facts) -> Iterator[tuple[str | None, bool]]:
    """Each host, or None for one that cannot be read, and whether a confined run would have no network anyway."""
    if isinstance(action, calls.Fetch):
        yield from ((host_of(url), False) for url in action.urls if not file_at(url))
    elif isinstance(action, calls.HubTool) and (peer := peer_of(action, facts)):
        yield host_of(peer.url), False
    elif isinstance(action, calls.Mcp):
        yield from ((host_of(url), False) for url in mcp.classify(action, declared_kind(action, facts)).urls)
        visit = visit_of(action, facts)
        yield from ((host_of(url), False) for url in (visit.urls if visit else ()))
    elif command := command_in(action):
        report = report_on(command, facts)
        if not report.effects & {Effect.NETWORK, Effect.EXECUTE}:
            return
        held = Effect.NETWORK not in report.effects
        parts = take_apart(command.command, "", frozenset())
        # Without commit messages. Code that a program reads from the line's own text counts too.
        words = [shown(word) for part in parts.commands for word in part.open_words] if parts else []
        text = " ".join(words) if parts and "<<" not in command.command else command.command
        yield from ((host_of(url), held) for url in _URL.findall(text))
        yield from ((host, held) for argv in report.commands for host in _bare_hosts(argv))
        if not report.understood:
            yield None, held


def _bare_hosts(argv: Sequence[str]) -> Iterator[str | None]:
    program = posixpath.basename(argv[0])
    if program in _TAKE_REMOTE_PATHS:
        remotes = (found[1] for found in map(_REMOTE_PATH.match, argv[1:]) if found)
        # To git, `HEAD:main` is a refspec.
        yield from (host_of(remote) for remote in remotes if program != "git" or re.search(r"\.[a-z]{2,}$", remote))
    if not _TAKES_HOSTS.fullmatch(program):
        return
    operands = [
        word
        for before, word in itertools.pairwise(argv)
        if word[:1] != "-" and not (_BEFORE_A_VALUE.fullmatch(before) and not _is_flag(program, before))
    ]
    if program not in _TAKE_URLS:  # after the host may come a port, or a command for it
        operands = [word for word in operands if _HOST_LIKE.fullmatch(word) or "$?" in word][:1] or operands[:1]
    hosts = (word for word in operands if "://" not in word and (_HOST_LIKE.fullmatch(word) or "$?" in word))
    yield from map(host_of, hosts)
    if not operands or (program in _TAKE_URLS and any(map(_REROUTING.match, argv))):
        yield None


def _is_flag(program: str, option: str) -> bool:
    """`-O` takes a file for wget and none for curl."""
    return program == "curl" and option.endswith("O")
