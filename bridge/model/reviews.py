"""The reviewer of `auto` mode: its settings, and what it says about a card."""

from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, StringConstraints, model_validator

from bridge.model.records import Record, Request

ReviewOutcome = Literal["allow", "deny", "unreadable", "ask", "unavailable"]
"""`deny` and `unreadable` refuse the call. With `ask` or `unavailable`, the card goes to a person."""
REFUSING: tuple[ReviewOutcome, ...] = ("deny", "unreadable")


def _as_api_url(url: str) -> str:
    parts = urlsplit(url := url.strip())
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or parts.query or parts.fragment:
        raise ValueError("Give the API's address, such as http://127.0.0.1:11434/v1")
    if "@" in parts.netloc:
        raise ValueError("Leave the login out of the address, and name the key's variable in `api_key_env`")
    return url.rstrip("/").removesuffix("/chat/completions")


class ReviewerSettings(Request):
    api_url: Annotated[str, AfterValidator(_as_api_url)] | None = None
    """An OpenAI-compatible API. Without one, the session's own host answers."""
    model: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)] | None = None
    api_key_env: Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")] | None = None
    """The name of the variable that holds the API's key."""
    seconds: float = Field(default=30, gt=0, le=300)
    """How long an answer may take before a person is asked."""

    @model_validator(mode="after")
    def _whole(self) -> Self:
        if (self.api_url is None) != (self.model is None):
            raise ValueError("Give both `api_url` and `model`, or neither for the small model of the session's host")
        if self.api_key_env and not self.api_url:
            raise ValueError("`api_key_env` goes with `api_url`")
        return self


class Review(Record):
    outcome: ReviewOutcome
    reason: str
    model: str | None = None
    input_tokens: int = Field(default=0, description="Cached ones included.")
    cached_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = Field(default=None, description="In US dollars. Null where no price is given.")
    seconds: float = 0
