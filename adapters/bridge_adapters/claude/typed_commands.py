"""The host's own commands that only a person can start, and that bridge types for them."""

from bridge.model.adapter import Prompt

SKILLS = {
    "verify": "Check that a change works, by running it",
    "batch": "Make one large change with many subagents",
    "deep-research": "Research a question on the web",
    "run-skill-generator": "Write a skill that starts the project's app",
}
"""Each only gives the model a text. `/debug` and `/doctor` are left out, since they read files past the gate."""

AS_TYPED = {"client_composed": False, "initiator": "bridge"}
"""The fields of such a message. With an `initiator`, the host's own command answers, not a project's of that name."""


def is_typed(prompt: Prompt) -> bool:
    return prompt.command is not None and prompt.text.split(maxsplit=1)[:1] in ([f"/{name}"] for name in SKILLS)


def without_mentions(text: str) -> str:
    """The host reads the text as a person's, so a word joiner keeps each `@path` from being a mention."""
    return text.replace("@", "\u2060@")
