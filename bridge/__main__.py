import sys

# `python -m` puts the working folder on the path. Libraries load as they are needed, by when an agent may have written
# a module of the same name there.
if not sys.flags.safe_path:
    del sys.path[0]

from bridge.cli.main import main

main()
