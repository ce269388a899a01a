"""The user's standing rules, of which `restrictions` has those that deny or ask. An allow turns a card into an allow.

`needs` lists what a call needs leave for. A call is covered when each need is met by some rule, and "always allow"
offers the narrowest rule for each need that is not.
"""

from bridge.policy.rules.coverage import covering, offer

__all__ = ["covering", "offer"]
