"""Having the host summarise the conversation, and what the model is told afterwards."""

from bridge.model.events import Compacted
from bridge_adapters.claude.typed_commands import without_mentions
from bridge_adapters.common.schema import Json, as_count, as_object

REMINDER, BEFORE = "reminder", "before_compaction"
"""The ids of the hooks' callbacks."""
HOOKS = {
    "SessionStart": [{"matcher": "compact", "hookCallbackIds": [REMINDER]}],
    "PreCompact": [{"hookCallbackIds": [BEFORE]}],
}


def command(focus: str) -> list[Json]:
    return [{"type": "text", "text": without_mentions(f"/compact {focus}").rstrip()}]


def reminding(text: str) -> Json:
    return {"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": text}}


def compacted(frame: Json) -> Compacted:
    sizes = as_object(frame.get("compact_metadata"))
    # The host's size for afterwards leaves out the system prompt and the tools.
    return Compacted(tokens_before=as_count(sizes.get("pre_tokens")) or None)
