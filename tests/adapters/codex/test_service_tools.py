"""Reading calls of the tools that come with a ChatGPT login."""

import pytest

from bridge.model.calls import Fetch, Mcp, Unknown
from bridge_adapters.codex import HOST
from bridge_adapters.codex.mcp_tools import McpTools

PAGE = "https://a.example/x"


def read(tool, arguments):
    return HOST.read_packet({"tool_name": tool, "tool_input": arguments}).action


@pytest.mark.parametrize(
    ("arguments", "action"),
    [
        ({"image_query": [{"q": "a"}], "literature_search_query": [{"q": "b"}], "open": None}, Fetch(query="a; b")),
        ({"weather": [{"location": "Oslo"}], "response_length": "short"}, Fetch(query="weather")),
        ({"find": [{"ref_id": PAGE}], "screenshot": [{"ref_id": "b.example"}]}, Fetch(PAGE, ("b.example",))),
        ({"click": [{"ref_id": PAGE, "id": 1}]}, Fetch(PAGE, ("",))),
        ({"open": [{"ref_id": "turn3view0"}]}, Fetch("")),
    ],
)
def test_each_operation_of_the_web_tool_is_a_search_or_a_fetch(arguments, action):
    assert read("webrun", arguments) == action


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        *(("webrun", {"open": parts}) for parts in (PAGE, [PAGE], [[PAGE]], [{"url": PAGE}], {"ref_id": PAGE})),
        ("webrun", PAGE),
        ("image_genimagegen", {"prompt": "x", "referenced_image_paths": "/a.png"}),
        ("image_genimagegen", {"prompt": "x", "output_path": "/a.png"}),
    ],
)
def test_a_shape_that_cannot_be_read_is_unknown(tool, arguments):
    assert isinstance(read(tool, arguments), Unknown)


@pytest.mark.parametrize(
    ("listed", "app", "hooked", "name"),
    [
        ("github.search_issues", "GitHub", "github__search_issues", "github__search_issues"),
        ("fetch", "Google Drive", "google_drive__fetch", "google_drive__fetch"),
        ("Team Chat_list-Rooms", "Team Chat", "team_chat__list_rooms", "team_chat__list_rooms"),
        ("c4_go", "Other", "other__go", "other__go"),
        ("github_go", "GitHub", "github_af3706da7a8d__go", "github__go"),
        ("x_a_very_long_name", "X", "x__a_very_lo_0820692b5573", "x__a_very_long_name"),
    ],
)
def test_an_apps_tool_is_found_under_the_name_that_codex_gives_it(listed, app, hooked, name):
    tools = McpTools([], "bridge", [])
    meta = {"connector_id": "c4", "connector_name": app, "openai/fileParams": ["files"]}
    tools.add({"name": "codex_apps", "tools": {listed: {"_meta": meta}, "another": {"_meta": meta}}})
    arguments = {"files": ["/a", "/b"]}
    assert tools.action(f"mcp__codex_apps__{hooked}", arguments) == Mcp(
        "codex_apps", name, arguments, None, ("/a", "/b")
    )
    assert read(f"mcp__codex_apps__{name}", {}) == Mcp("codex_apps", name, {})
