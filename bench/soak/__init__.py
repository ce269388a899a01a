"""A night's work on the three real hosts, on a fast clock, with usage limits, dying hosts and a hub that is killed.

Run it as `scripts/offline .venv/bin/python -m bench.soak [--tasks N] [--seed N]`. It exits 1 if anything is amiss.
"""
