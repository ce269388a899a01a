"""Bad input on every route gets a short error in plain words, which still names the field for programs."""

import re

import pytest

from bridge.server.routes import ROUTES

RAW = re.compile(r"^`\S+`(?! is not a known)|(Input|String|Tuple) should|Value error|\\[sSwd]|\^\[|sys\.")
BAD_VALUES = ["x" * 300_000, "a b " * 75_000, " ", "-a b", "9" * 5000, 10**19, -1, ["\0"], {"a": 1}]
GOOD_FIELDS = {"host": "fake", "text": "a", "task": "a", "message": "a", "answer": "allow", "decision": "deny"}


async def refusal(api, method, path, body=None, **options):
    status, answer = await api.request(method, path, body, **options)
    assert 400 <= status < 500, answer
    return answer["error"]


async def test_no_route_fails_or_answers_in_raw_or_endless_words(api, workspace):
    session, wrong = await api.session("fake", workspace), []
    good = GOOD_FIELDS | {"cwd": str(workspace), "kind": "prefix", "pattern": "a"}
    for route in ROUTES:
        # No channel has the name x, so no setting that is sent here can start one.
        path = re.sub(r"\{(\w+)[^}]*\}", lambda name: session.id if name[1] == "id" else "x", route.path)
        for part, option in (("body", "json"), ("query", "params")):
            fields = route.hints[part].model_fields if part in route.hints else {}
            required = {name: good.get(name, "a") for name, field in fields.items() if field.is_required()}
            for name in [*(field.alias or name for name, field in fields.items()), "z" * 5000] if fields else ():
                for value in BAD_VALUES:
                    sent = required | {name: value if part == "body" else str(value)[: 7000 - len(name)]}
                    async with api.http.request(route.method, api.url + path, **{option: sent}) as response:
                        error = {"message": ""} if response.ok else (await response.json())["error"]
                    words = error.get("plain") or error["message"]
                    if response.status == 500 or RAW.search(words) or len(error["message"]) > 2000:
                        wrong.append((route.path, name[:20], str(value)[:10], words[:200]))
    assert wrong == []


@pytest.mark.parametrize(
    ("change", "field", "plain"),
    [
        ({"model": "big one"}, "model", "The model must be an id from the host's list, with no spaces."),
        ({"cwd": "/no/such"}, "cwd", "There is no folder /no/such. Check the path, or create the folder first."),
        ({"cwd": "shop"}, "cwd", "Give the folder's whole path, starting with / or ~, not 'shop'."),
        ({"title": ""}, "title", "The title cannot be blank. Type something."),
        ({"title": "a" * 201}, "title", "The title can have at most 200 characters."),
        ({"host": "x"}, "host", "The host must be one of fake, not 'x'."),
        ({"worktree": "yes"}, "worktree", "The worktree option must be true or false."),
    ],
)
async def test_a_person_gets_plain_words_and_a_program_the_field(api, workspace, change, field, plain):
    error = await refusal(api, "POST", "sessions", {"host": "fake", "cwd": str(workspace)} | change)
    assert error["plain"] == plain
    assert error["message"].startswith(f"`{field}`")


async def test_a_flood_of_fields_or_entries_is_refused_unread(api, workspace):
    error = await refusal(api, "POST", "sessions", {f"f{number}": 1 for number in range(200_000)})
    assert error["message"].startswith("The body has more than 50,000 values. `f0` is not a known field.")
    session = await api.session("fake", workspace)
    error = await refusal(api, "PATCH", f"sessions/{session.id}", {"title": "a", "ports": ["x"] * 200_000})
    assert error["message"] == "The body has more than 50,000 values, most of them in `ports`."
    error = await refusal(api, "PATCH", f"sessions/{session.id}", data=f'{{"ports": [{"9" * 5000}]}}')
    assert error["message"] == "The body is not JSON: a number has too many digits."
