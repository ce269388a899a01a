"""The hosts' programs and adapters, and whether each can be driven."""
