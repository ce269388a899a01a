"""What a call of one of the hub's own tools would do. It goes by the arguments as the model sent them."""

import re
from collections.abc import Iterator

from bridge.model.calls import HUB_SERVER, HubTool
from bridge.model.decisions import Effect
from bridge.policy.facts import Facts, PageFacts, PeerFacts
from bridge.policy.finding import Finding
from bridge.policy.table import Rule

BROWSER_READS = frozenset(("navigate", "tree", "console", "text", "scroll", "screenshot", "axe", "close"))
"""Any other action is taken to act on the page."""

IN_THE_HUB = frozenset(
    (Rule.CONVERSATION, Rule.ROUTE, Rule.STYLE_PROPOSE, Rule.MEMORY_WRITE, Rule.MEMORY_FOR_ALL, Rule.IMAGE)
)
"""The rows of calls that change no file of the project."""
WITH_ARGUMENTS = ("recall", "remember", "forget", "browser", "peer_ask")
"""A ruling on a call of one of these holds only for the arguments that it was made on."""

_PLAIN = {
    "style_guide": (Effect.READ, Rule.STYLE_READ, "it reads the style guide"),
    "contrast": (Effect.READ, Rule.STYLE_READ, "it compares two colours"),
    "style_propose": (Effect.OTHER, Rule.STYLE_PROPOSE, "it proposes a change that only the user can accept"),
    "route": (Effect.OTHER, Rule.ROUTE, "it chooses who does the work, and raises no mode"),
}
_WITHOUT_MEMORY = "Work without it. If something should be kept, say so in your answer."
_LOOK_ONLY = "You can still open the page and read it. Tell the user what you would try on it."
_NO_PEER = "Work without it, and tell the user what you would ask."


def examine_tool(tool: HubTool, facts: Facts) -> tuple[Effect, list[Finding]]:
    """Leaves out the files that it saves, which are judged as any other write is."""
    match tool.name:
        case "recall":
            return Effect.READ, [Finding(Rule.MEMORY_READ, "it reads the memory"), *_kept_from_memory(False, facts)]
        case "remember" | "forget":
            return Effect.WRITE, [*_changes_memory(tool), *_kept_from_memory(True, facts)]
        case "browser" if tool.text("action") in BROWSER_READS:
            effect = Effect.WRITE if saved_by(tool) else Effect.READ
            return effect, [Finding(Rule.BROWSER_READ, "it only looks at a page")]
        case "browser":
            return Effect.EXECUTE, [_acts_on(facts.page)]
        case "peer_ask":
            return Effect.NETWORK, list(_asks_peer(tool, facts))
        case name if name in _PLAIN:
            effect, rule, what = _PLAIN[name]
            return effect, [Finding(rule, what)]
    return Effect.OTHER, [Finding(Rule.CONVERSATION, "it is one of the hub's own tools")]


def name_in_rules(tool: HubTool, facts: Facts) -> str:
    """The narrowest name by which a rule can speak of the call. The tool's own name covers all of these."""
    if tool.name == "peer_ask":
        return f"peer_ask.{tool.text('peer')}"
    if tool.name == "browser" and tool.text("action") not in BROWSER_READS:
        return "browser.unconfined" if facts.page and facts.page.unconfined else "browser.act"
    return tool.name


def tool_behind(host_name: str) -> str | None:
    """For an entry of the log, which has only the host's name for the tool, such as `mcp__bridge__remember`."""
    found = re.fullmatch(rf"(?:mcp__)?{HUB_SERVER}[_.]+(\w+)", host_name)
    return found[1] if found else host_name if host_name in WITH_ARGUMENTS else None


def saved_by(tool: HubTool) -> tuple[str, ...]:
    return (path,) if tool.name == "browser" and (path := tool.text("path")) else ()


def peer_of(tool: HubTool, facts: Facts) -> PeerFacts | None:
    return facts.peers.get(tool.text("peer")) if tool.name == "peer_ask" else None


def _acts_on(page: PageFacts | None) -> Finding:
    where = page.url[:200] if page else "a page"
    if page and page.unconfined:
        what = f"it acts on {where}, and a server that it can reach runs outside the sandbox, with your rights"
        return Finding(Rule.BROWSER_OUT, what, instead=_LOOK_ONLY)
    return Finding(Rule.BROWSER_ACT, f"it acts on {where}, which can change what its server holds", instead=_LOOK_ONLY)


def _changes_memory(tool: HubTool) -> Iterator[Finding]:
    verb = "adds to" if tool.name == "remember" else "takes from"
    yield Finding(Rule.MEMORY_WRITE, f"it {verb} the memory that later sessions are given", instead=_WITHOUT_MEMORY)
    if tool.arguments.get("scope") not in (None, "", "project"):
        yield Finding(Rule.MEMORY_FOR_ALL, f"it {verb} the memory of all your projects")


def _kept_from_memory(changes: bool, facts: Facts) -> Iterator[Finding]:
    """A memory outlives its turn, so text from strangers must not get to write one, nor to carry one off."""
    if facts.research:
        yield Finding(Rule.NO_MEMORY, "a research worker has no memory", instead=_WITHOUT_MEMORY)
    elif facts.stranger:
        yield Finding(Rule.NO_MEMORY, "a session on a stranger's code has no memory", instead=_WITHOUT_MEMORY)
    elif changes and facts.chat_domains is not None:
        yield Finding(Rule.NO_MEMORY, "a session that began in chat cannot change the memory", instead=_WITHOUT_MEMORY)
    elif changes and facts.untrusted:
        what = "this work stems from somebody else's text, so it cannot change the memory"
        yield Finding(Rule.NO_MEMORY, what, instead=_WITHOUT_MEMORY)


def _asks_peer(tool: HubTool, facts: Facts) -> Iterator[Finding]:
    name = tool.text("peer")
    if (peer := peer_of(tool, facts)) is None:
        known = f"The peers are {', '.join(facts.peers)}." if facts.peers else "The user has named none in config.toml."
        yield Finding(Rule.CONVERSATION, "it asks nobody")
        yield Finding(Rule.NO_PEER, f"there is no peer named {name[:100]!r}", instead=known)
        return
    name = f"{name} ({peer.url})"
    if peer.read:
        yield Finding(Rule.PEER_READ, f"it asks the peer {name}, which the user declared a read")
    else:
        yield Finding(Rule.PEER, f"it sends text to the peer {name}, which may act on it", instead=_NO_PEER)
    if facts.stranger:
        yield Finding(Rule.STRANGER, f"a session on a stranger's code would ask {name} in your name")
    elif facts.research:
        yield Finding(Rule.STRANGER, f"a research worker, which reads strangers' text, would ask {name} in your name")
