import json

import pytest

from bridge_adapters.common.lines import packets


class Pieces:
    def __init__(self, data, size):
        self.pieces = (data[start : start + size] for start in range(0, len(data), size))

    async def read(self, n):
        return next(self.pieces, b"")


async def read(data, size=1, prefix=b""):
    return [packet async for packet in packets(Pieces(data, size), prefix)]


@pytest.mark.parametrize("size", [1, 2, 3, 1000])
async def test_characters_split_across_reads_arrive_whole(size):
    assert await read('{"a": "é世🌉"}\r\n{"b": "\u2028"}'.encode(), size) == [{"a": "é世🌉"}, {"b": "\u2028"}]


async def test_a_line_of_20_mib_arrives_whole():
    packet = {"text": "🌉" * (5 << 20)}
    assert await read(json.dumps(packet, ensure_ascii=False).encode() + b"\n{}\n", 65_537) == [packet, {}]


async def test_other_lines_are_passed_over():
    assert await read(b'warning\n\n[1]\n{"cut\n{"a": 1}\n') == [{"a": 1}]
    assert await read(b'event: x\ndata: {"a": 1}\n\n', prefix=b"data:") == [{"a": 1}]


async def test_half_a_surrogate_pair_or_a_bad_byte_costs_one_character():
    assert await read(b'{"a": "x\\ud83d", "b": "\xff", "c": "\\ud83c\\udf09"}') == [
        {"a": "x\ufffd", "b": "\ufffd", "c": "🌉"}
    ]
