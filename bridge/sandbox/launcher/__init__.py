"""Starts one confined command. The host runs a wrapper in place of a shell, and the wrapper turns to the
launcher that stands by for it (`standby.py`), or else starts one (`main.py`).

    launcher         relays the output, and says afterwards what the sandbox refused
      ├ witness      hears the command's writes and connections; in the workspace, the supervisor does
      └ child        joins the session's cell, and waits
          └ bwrap    builds the command's own view of the disk

The package is copied out of the agent's reach. It imports as little as it can, since each command waits for it. All
that it knows is in the command's *order*, which `bridge.sandbox.order` makes.
"""
