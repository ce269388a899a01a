"""The `browser` tool's arguments."""

from typing import Literal

from pydantic import Field

from bridge.model.errors import InvalidInput
from bridge.model.records import Request

Looking = Literal["navigate", "tree", "text", "console", "scroll", "screenshot", "axe", "close"]
Acting = Literal["click", "hover", "type", "press", "evaluate"]


class BrowserRequest(Request):
    """Use a page in Chromium that stays open between calls, with no internet. Start with navigate, which also reloads
    after an edit. tree is the accessibility tree, with refs; axe checks accessibility. The user sees screenshots.
    click, hover, type, press and evaluate act on the page, so they may need approval."""

    action: Literal[Looking, Acting]
    url: str | None = Field(
        default=None,
        max_length=4000,
        description="For navigate: a file in the workspace, or your own server's http://localhost:PORT/path.",
    )
    ref: str | None = Field(default=None, pattern=r"^(f\d+)?e\d+$", description="An element in the last tree: e12.")
    selector: str | None = Field(default=None, max_length=1000, description="Or an element by CSS.")
    text: str | None = Field(
        default=None,
        max_length=50_000,
        description="type: the field's new value or option. press: a key, as Tab or Control+a. evaluate: JavaScript. "
        "scroll: down, up, top or bottom.",
    )
    accept: bool = Field(default=False, description="Whether to agree to a confirm dialog that the action opens.")
    width: int | None = Field(default=None, ge=200, le=3840, description="Of the window. It stays, as dark does.")
    height: int | None = Field(default=None, ge=200, le=2400)
    dark: bool | None = None
    full_page: bool = False
    path: str | None = Field(default=None, max_length=4096, description="For screenshot: a .png file to save it as.")
    offset: int = Field(default=0, ge=0, description="Where to go on in a result that was cut.")

    def check(self) -> None:
        """Refuses what would be ignored, since the model would take it as done."""
        action, has_element = self.action, bool(self.ref or self.selector)
        problems = (
            (self.ref and self.selector, "Give `ref` or `selector`, not both."),
            (self.url and action != "navigate", f"{action} works on the open page. `url` is for navigate."),
            (self.path is not None and action != "screenshot", "Only screenshot saves a file, so leave `path` out."),
            (action in ("click", "hover") and not has_element, f"{action} needs a `ref` from tree, or a `selector`."),
            (action == "type" and not (has_element or self.text), "type needs `text`, and a `ref` or a `selector`."),
            (action in ("press", "evaluate") and not self.text, f"{action} needs `text`."),
            (action == "axe" and self.ref, "axe takes a `selector` for a part of the page, and no `ref`."),
            (
                action == "scroll" and self.text not in (None, "down", "up", "top", "bottom"),
                "scroll takes down, up, top or bottom as its `text`, or an element.",
            ),
        )
        if problem := next((words for found, words in problems if found), None):
            raise InvalidInput(problem)
