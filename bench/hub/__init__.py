"""What the hub costs. Run it with `.venv/bin/python -m bench.hub [PART...]`."""
