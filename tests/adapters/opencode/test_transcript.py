from bridge.model.events import Message, TextDelta, Usage
from bridge_adapters.opencode.v1.gate import OpenCodeGate
from bridge_adapters.opencode.v1.transcript import PartTranslator


def test_an_answer_that_a_lagging_stream_shows_as_completed_from_the_start_arrives_once():
    events = []
    transcript = PartTranslator(events.append, OpenCodeGate(None, None), {}, lambda *_: None, lambda _: None)

    def announce(message, session="ses_1"):
        info = {"id": message, "sessionID": session, "role": "assistant", "time": {"created": 1, "completed": 2}}
        transcript.read("message.updated", {"info": info}, None)

    def part(**details):
        transcript.read("message.part.updated", {"part": {"messageID": "msg_1", **details}}, None)

    announce("msg_1")
    announce("msg_2", "ses_subagent")
    part(id="prt_1", type="text", text="", time={"start": 1})
    transcript.read(
        "message.part.delta", {"messageID": "msg_1", "partID": "prt_1", "field": "text", "delta": "Hi"}, None
    )
    part(id="prt_1", type="text", text="Hi", time={"start": 1, "end": 2})
    tokens = {"input": 1, "output": 1, "reasoning": 0, "cache": {"read": 0, "write": 0}}
    part(id="prt_2", type="step-finish", cost=0, tokens=tokens)
    # OpenCode sends old parts again when it prunes.
    for latest in ("msg_1", "msg_3"):
        announce(latest)
        part(id="prt_1", type="text", text="Hi", time={"start": 1, "end": 2})
    assert list(map(type, events)) == [TextDelta, Message, Usage]
    assert events[1].text == "Hi"
