"""The commands by name. Each one's module is imported when it is asked for, so a command loads no other."""

import importlib
from collections import UserDict
from collections.abc import Mapping, Sequence
from typing import Any

import click

from bridge.cli.commands.remote import offer_machines


class CommandIndex(UserDict[str, Any]):
    def __init__(self, by_module: Mapping[str, Sequence[str]]) -> None:
        super().__init__({name: module for module, names in by_module.items() for name in names})

    def __getitem__(self, name: str) -> click.Command:
        found = vars(importlib.import_module(f"bridge.cli.commands.{self.data[name]}")).values()
        commands = [each for each in found if isinstance(each, click.Command)]
        below = [sub for each in commands if isinstance(each, click.Group) for sub in each.commands.values()]
        return offer_machines(next(each for each in commands if each.name == name and each not in below))
