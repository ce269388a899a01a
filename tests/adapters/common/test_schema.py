import pytest

from bridge.model.calls import Unknown
from bridge.model.errors import HostError
from bridge_adapters.common.schema import Schema


class Part(Schema):
    size: int


class Packet(Schema):
    name: str
    parts: list[Part]


def test_fields_that_a_schema_does_not_list_are_ignored():
    packet = Packet.parse({"name": "a", "parts": [{"size": 1, "new": 2}], "new": 3}, "a packet")
    assert packet == Packet(name="a", parts=[Part(size=1)])


@pytest.mark.parametrize(
    ("value", "fault"),
    [
        ({"parts": []}, "`name`: Field required"),
        ({"name": "a", "parts": [{"size": "1"}]}, "`parts.0.size`: Input should be a valid integer"),
        ({"name": "a", "parts": [{"size": True}]}, "`parts.0.size`: Input should be a valid integer"),
        (None, "Input should be a valid dictionary or instance of Packet"),
    ],
)
def test_a_changed_field_is_an_error_that_names_it(value, fault):
    with pytest.raises(HostError) as caught:
        Packet.parse(value, "a packet")
    assert caught.value.unknown() == Unknown(f"bridge cannot read a packet ({fault})")
