"""Bad input on every route gets a short error in plain words, which still names the field for programs."""

import re

import pytest

from bridge.server.routes import all_routes

RAW = re.compile(r"^`\S+`(?! is not a known)|(Input|String|Tuple) should|Value error|\\[sSwd]|\^\[|sys\.")
BAD_VALUES = ["x" * 300_000, "a b " * 75_000, " ", "-a b", "9" * 5000, 10**19, -1, ["\0"], {"a": 1}]
PLAIN = {"Prefer": "plain-errors"}
GOOD_FIELDS = {"host": "fake", "text": "a", "task": "a", "message": "a", "answer": "allow", "decision": "deny"}


async def refusal(api, method, path, body=None, **options):
    status, answer = await api.request(method, path, body, **options)
    assert 400 <= status < 500, answer
    return answer["error"]


async def test_no_route_fails_or_answers_in_raw_or_endless_words(api, workspace, tmp_path):
    # Adding a machine runs ssh, which must not look for a host of that name.
    (tmp_path / "bin/ssh").write_text("#!/bin/sh\nexit 255\n")
    (tmp_path / "bin/ssh").chmod(0o755)
    session, wrong = await api.session("fake", workspace), []
    good = GOOD_FIELDS | {"cwd": str(workspace), "kind": "prefix", "pattern": "a"}
    for route in all_routes():
        # No channel has the name x, so no setting that is sent here can start one.
        path = re.sub(r"\{(\w+)[^}]*\}", lambda name: session.id if name[1] == "id" else "x", route.path)
        for part, option in (("body", "json"), ("query", "params")):
            fields = route.hints[part].model_fields if part in route.hints else {}
            required = {name: good.get(name, "a") for name, field in fields.items() if field.is_required()}
            for name in [*(field.alias or name for name, field in fields.items()), "z" * 5000] if fields else ():
                for value in BAD_VALUES:
                    sent = required | {name: value if part == "body" else str(value)[: 7000 - len(name)]}
                    options = {option: sent, "headers": PLAIN}
                    async with api.http.request(route.method, api.url + path, **options) as response:
                        error = {"message": ""} if response.ok else (await response.json())["error"]
                    words = error["message"]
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
    body = {"host": "fake", "cwd": str(workspace)} | change
    assert await refusal(api, "POST", "sessions", body, headers=PLAIN) == {"code": "invalid_input", "message": plain}
    error = await refusal(api, "POST", "sessions", body)
    assert set(error) == {"code", "message"}
    assert error["message"].startswith(f"`{field}`")


async def test_an_address_or_a_header_that_is_too_long_gets_the_usual_error_and_no_traceback(api, caplog):
    assert (await api.request("GET", "sessions", headers={"Cookie": "a=" + "b" * 20_000}))[0] == 200
    for path, headers in (("sessions/" + "a" * 70_000, {}), ("sessions", {"Cookie": "a" * 70_000})):
        assert (await refusal(api, "GET", path, headers=headers))["code"] == "too_large"
    assert caplog.records == []


async def test_a_flood_of_fields_or_entries_is_refused_unread(api, workspace):
    error = await refusal(api, "POST", "sessions", {f"f{number}": 1 for number in range(200_000)})
    assert error["message"].startswith("The body has more than 50,000 values. `f0` is not a known field.")
    session = await api.session("fake", workspace)
    error = await refusal(api, "PATCH", f"sessions/{session.id}", {"title": "a", "ports": ["x"] * 200_000})
    assert error["message"] == "The body has more than 50,000 values, most of them in `ports`."
    error = await refusal(api, "PATCH", f"sessions/{session.id}", data=f'{{"ports": [{"9" * 5000}]}}')
    assert error["message"] == "The body is not JSON: a number has too many digits."
