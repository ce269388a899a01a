"""The mode table: what each kind of act gets in each mode."""

from enum import StrEnum

from bridge.model.decisions import Ruling
from bridge.model.modes import Mode
from bridge.policy.facts import Facts


class Rule(StrEnum):
    """Among equally strict findings, the first listed explains the decision."""

    SECRET = "secret"
    FORBIDDEN = "forbidden"
    WRITE_RULES = "write-rules"
    WRITE_STYLE = "write-style-guide"
    TOO_WIDE = "read-too-wide"
    UNCONFINED = "unconfined"
    UNKNOWN = "unknown"
    WRITE_CONTROL = "write-control-file"
    WRITE_OUTSIDE = "write-outside"
    NETWORK = "network"
    GRANT_NETWORK = "grant-network"
    PEER = "peer"
    EXECUTE = "execute"
    BROWSER_OUT = "browser-unconfined"
    BROWSER_ACT = "browser-act"
    WRITE = "write"
    WRITE_UNCHECKED = "write-unchecked"
    REPOSITORY = "run-or-change-repository"
    MCP_OTHER = "mcp-other"
    READ_OUTSIDE = "read-outside"
    WRITE_SCRATCH = "write-scratch"
    MEMORY_WRITE = "memory-write"
    PEER_READ = "peer-read"
    IMAGE = "image"
    STYLE_PROPOSE = "style-propose"
    ROUTE = "route"
    MEMORY_READ = "memory-read"
    STYLE_READ = "style-read"
    BROWSER_READ = "browser-read"
    WEB = "web"
    CONVERSATION = "conversation"
    READ = "read"

    # Not the mode's. These hold whatever it is, and explain a decision only where it alone would be milder.
    USER_DENY = "user-deny"
    CHAT_EGRESS = "chat-egress"
    NO_MEMORY = "no-memory"
    NO_PEER = "no-peer"
    SCOPE = "scope"
    UNREAD = "read-before-write"
    STALE = "stale-write"
    MISSING = "missing-path"
    UNSAVED = "no-checkpoint"
    COMMIT = "sensitive-commit"
    STRANGER = "strangers-code"
    MEMORY_FOR_ALL = "memory-for-all"
    USER_ASK = "user-ask"
    RULE_UNSURE = "rule-unreadable"
    RULES_BROKEN = "rules-broken"
    PRIVATE_ADDRESS = "private-address"
    EGRESS = "egress"
    MADE_UP = "made-up-address"


_ALLOW, _ASK, _DENY = Ruling.ALLOW, Ruling.ASK, Ruling.DENY
_AS_RETURN_MODE = None
_COLUMN = {Mode.READ_ONLY: 0, Mode.PLAN: 1, Mode.ASK: 2, Mode.WORKSPACE: 3, Mode.AUTO: 3, Mode.FULL: 4}

# fmt: off
_TABLE: dict[Rule, tuple[Ruling | None, ...]] = {
    #                      read-only plan             ask     workspace full
    Rule.SECRET:          (_DENY,    _DENY,           _DENY,  _DENY,    _DENY),
    Rule.FORBIDDEN:       (_DENY,    _DENY,           _DENY,  _DENY,    _DENY),
    Rule.WRITE_RULES:     (_DENY,    _DENY,           _DENY,  _DENY,    _DENY),
    Rule.WRITE_STYLE:     (_DENY,    _DENY,           _DENY,  _DENY,    _DENY),
    Rule.TOO_WIDE:        (_DENY,    _DENY,           _DENY,  _DENY,    _ALLOW),
    Rule.UNCONFINED:      (_DENY,    _DENY,           _ASK,   _ASK,     _ALLOW),
    Rule.UNKNOWN:         (_DENY,    _DENY,           _ASK,   _ASK,     _ALLOW),
    Rule.WRITE_CONTROL:   (_DENY,    _DENY,           _ASK,   _ASK,     _ALLOW),
    Rule.WRITE_OUTSIDE:   (_DENY,    _DENY,           _ASK,   _ASK,     _ALLOW),
    Rule.NETWORK:         (_DENY,    _ALLOW,          _ASK,   _ALLOW,   _ALLOW),
    Rule.GRANT_NETWORK:   (_DENY,    _AS_RETURN_MODE, _ASK,   _ASK,     _ALLOW),
    Rule.PEER:            (_DENY,     _DENY,           _ASK,   _ASK,     _ALLOW),
    Rule.EXECUTE:         (_DENY,    _ALLOW,          _ASK,   _ALLOW,   _ALLOW),
    Rule.BROWSER_OUT:     (_DENY,    _DENY,           _ASK,   _ASK,     _ALLOW),
    Rule.BROWSER_ACT:     (_DENY,     _DENY,           _ASK,   _ALLOW,   _ALLOW),
    Rule.WRITE:           (_DENY,    _DENY,           _ASK,   _ALLOW,   _ALLOW),
    Rule.WRITE_UNCHECKED: (_DENY,    _DENY,           _ASK,   _ASK,     _ALLOW),
    Rule.REPOSITORY:      (_DENY,    _DENY,           _ASK,   _ASK,     _ALLOW),
    Rule.MCP_OTHER:       (_DENY,    _AS_RETURN_MODE, _ASK,   _ASK,     _ALLOW),
    Rule.READ_OUTSIDE:    (_DENY,    _ASK,            _ASK,   _ASK,     _ALLOW),
    Rule.WRITE_SCRATCH:   (_DENY,    _ALLOW,          _ALLOW, _ALLOW,   _ALLOW),
    Rule.MEMORY_WRITE:    (_DENY,     _DENY,           _ALLOW, _ALLOW,   _ALLOW),
    Rule.PEER_READ:       (_ALLOW,    _ALLOW,          _ALLOW, _ALLOW,   _ALLOW),
    Rule.IMAGE:           (_ALLOW,    _ALLOW,          _ALLOW, _ALLOW,   _ALLOW),
    Rule.STYLE_PROPOSE:   (_ALLOW,    _ALLOW,          _ALLOW, _ALLOW,   _ALLOW),
    Rule.ROUTE:           (_ALLOW,    _ALLOW,          _ALLOW, _ALLOW,   _ALLOW),
    Rule.MEMORY_READ:     (_ALLOW,    _ALLOW,          _ALLOW, _ALLOW,   _ALLOW),
    Rule.STYLE_READ:      (_ALLOW,    _ALLOW,          _ALLOW, _ALLOW,   _ALLOW),
    Rule.BROWSER_READ:    (_ALLOW,    _ALLOW,          _ALLOW, _ALLOW,   _ALLOW),
    Rule.WEB:             (_ALLOW,   _ALLOW,          _ALLOW, _ALLOW,   _ALLOW),
    Rule.CONVERSATION:    (_ALLOW,   _ALLOW,          _ALLOW, _ALLOW,   _ALLOW),
    Rule.READ:            (_ALLOW,   _ALLOW,          _ALLOW, _ALLOW,   _ALLOW),
}
# fmt: on

BEYOND_THE_MODE = {
    **dict.fromkeys((Rule.USER_DENY, Rule.CHAT_EGRESS, Rule.SCOPE, Rule.UNREAD, Rule.STALE, Rule.MISSING), _DENY),
    **dict.fromkeys((Rule.COMMIT, Rule.USER_ASK, Rule.RULE_UNSURE, Rule.RULES_BROKEN, Rule.EGRESS), _ASK),
    **dict.fromkeys((Rule.PRIVATE_ADDRESS, Rule.MADE_UP, Rule.UNSAVED, Rule.STRANGER, Rule.MEMORY_FOR_ALL), _ASK),
    **dict.fromkeys((Rule.NO_MEMORY, Rule.NO_PEER), _DENY),
}


def look_up(rule: Rule, mode: Mode, facts: Facts) -> Ruling:
    if rule in BEYOND_THE_MODE:
        return BEYOND_THE_MODE[rule]
    ruling = _TABLE[rule][_COLUMN[mode]] or _TABLE[rule][_COLUMN[facts.return_mode]] or _ASK
    if mode is Mode.FULL:
        return ruling
    if rule is Rule.READ_OUTSIDE and facts.external_directory is not _ASK:
        return facts.external_directory
    # Below `full`, these are allowed only on the strength of the sandbox.
    if ruling is _ALLOW and rule in (Rule.EXECUTE, Rule.NETWORK) and not facts.sandboxed:
        return _ASK
    return ruling
