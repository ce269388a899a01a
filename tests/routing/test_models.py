"""What the hosts' listings say of a model's strength and sight."""

from bridge_adapters.common.strength import strength_of
from bridge_adapters.opencode.models import read_models


def test_a_name_gives_a_strength_by_its_whole_words():
    names = ("claude-haiku-5-5", "gemini-3-pro-mini", "minimax-m3", "pro/sonnet", "opus[1m]", "gpt-6.3-astra")
    assert [strength_of(name) for name in names] == [1, 1, 2, 2, 3, 3]


def test_a_model_sees_images_unless_its_listing_says_otherwise():
    inputs = {"sees": {"text": True, "image": True}, "blind": {"text": True, "image": False}, "unknown": {}}
    models = {name: {"capabilities": {"input": taken}} for name, taken in inputs.items()}
    listed = read_models({"providers": [{"id": "p", "models": models}]})
    assert [model.sees_images for model in listed.values()] == [True, False, True]
