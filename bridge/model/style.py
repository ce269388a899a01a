"""A project's style guide, the changes that agents propose to it, and its revisions."""

from typing import Any, Literal

from pydantic import Field

from bridge.model.records import Record, Request

Document = dict[str, Any]
"""W3C design tokens, with a list of `principles` beside them."""


class StyleToken(Record):
    name: str = Field(description="Its path, such as `color.accent`.")
    type: str
    variable: str = Field(description="Its custom property in tokens.css.")
    value: str = Field(description="As CSS, with aliases resolved.")
    declared: str = Field(description="As tokens.css has it, with `var()` for aliases.")
    parts: dict[str, str] = Field(default={}, description="For typography: each CSS property with its value.")
    description: str = ""
    deprecated: bool = False


class TokenChange(Record):
    name: str
    before: StyleToken | None
    after: StyleToken | None


class StyleChange(Record):
    """What would happen to the guide as it is now."""

    tokens: tuple[TokenChange, ...] = Field(default=(), description="Those that follow by an alias too.")
    principles_added: tuple[str, ...] = ()
    principles_removed: tuple[str, ...] = ()
    diff: str = Field(default="", description="Of tokens.json, as unified hunks.")


class StyleProposal(Record):
    id: str
    project: str
    session: str
    host: str
    created_at: float
    reason: str
    changes: Document = Field(description="A JSON merge patch.")
    untrusted: bool = Field(default=False, description="The session's work stems from somebody else's text.")
    state: Literal["open", "accepted", "rejected"] = "open"
    message: str | None = Field(default=None, description="What the person said with their answer.")


class ProposalDetail(StyleProposal):
    """A proposal beside the guide as it is now. One that has been answered has an empty `change`."""

    change: StyleChange
    conflicts: tuple[str, ...] = Field(description="What it changes that has been changed since it was made.")
    problem: str | None = Field(description="Why it cannot be applied any more.")
    digest: str = Field(description="Of the guide that `change` starts from.")


class StyleProposals(Record):
    proposals: tuple[StyleProposal, ...]


class StyleRevision(Record):
    number: int
    created_at: float
    source: Literal["saved", "accepted", "restored", "outside"]
    note: str = ""


class StyleGuide(Record):
    project: str
    folder: str = Field(description="Where its files are written.")
    guide: Document | None = Field(description="The tokens and `principles`. Null until one is saved.")
    digest: str = Field(description="Send it back with a change, which is then refused if the guide is another by now.")
    tokens: tuple[StyleToken, ...]
    principles: tuple[str, ...]
    hand_written: str | None = Field(description="The project's own DESIGN.md, while that serves as the guide.")
    problem: str | None = Field(description="Why the guide cannot be read.")
    notes: tuple[str, ...] = Field(description="What to know about its files.")
    proposals: tuple[ProposalDetail, ...] = Field(description="The open ones, oldest first.")
    revisions: tuple[StyleRevision, ...] = Field(description="Newest first.")


class StyleQuery(Request):
    project: str = Field(max_length=4096)


class StyleUpdate(StyleQuery):
    digest: str | None = Field(default=None, max_length=64, description="Of the guide that you looked at.")


class StyleSave(StyleUpdate):
    guide: Document


class StylePatch(StyleUpdate):
    changes: Document = Field(description="A JSON merge patch. An empty one writes the files again.")


class StyleAnswer(Request):
    answer: Literal["allow", "deny"]
    message: str | None = Field(default=None, max_length=2000, description="For the agent.")
    digest: str | None = Field(
        default=None, max_length=64, description="Of the guide that you looked at. One with `conflicts` needs it."
    )
