"""Playbooks: the shipped ones, and the user's overrides."""

from importlib import resources
from typing import Literal

from bridge.hub.data_folder import DataFolder
from bridge.model.errors import NotFound
from bridge.model.records import Record


class Playbook(Record):
    name: str
    text: str
    source: Literal["override", "shipped"]
    note: str | None = None


def load_playbook(name: str, data: DataFolder) -> Playbook:
    shipped = resources.files("bridge_playbooks") / f"{name}.md"
    if not shipped.is_file():
        raise NotFound(f"There is no playbook {name}.")
    return Playbook(name=name, text=shipped.read_text("utf-8"), source="shipped")
