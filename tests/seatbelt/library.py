"""Stands in for nono's extension. It leaves the rules for `kernel.py`, which the confined program is started by."""

import os


class CapabilitySet:
    def __init__(self):
        self.is_open, self.rules = True, []
        self.platform_rule = self.rules.append

    def block_network(self):
        self.is_open = False


def apply(capabilities):
    os.environ["RULES"] = repr((capabilities.rules, capabilities.is_open))
