"""The model's stream breaks off once, and the host asks again."""

import pytest

ANSWER = "The whole answer is forty-two, and nothing less."


@pytest.mark.one_host
async def test_the_whole_answer_is_the_only_one_and_becomes_a_workers_result(host, start):
    parent = await start("ask")
    worker = await parent.dispatch([{"say": ANSWER, "cut_once": True}], host=host, mode="read-only", wake=False)
    result = await worker.result()
    assert (result["status"], result["summary"], worker.said()) == ("done", ANSWER, [ANSWER])
    first = worker.of("text.delta")[0]
    assert first["text"] != ANSWER
    assert ANSWER.startswith(first["text"])
