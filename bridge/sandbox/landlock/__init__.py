"""Confines a command with Landlock and seccomp, which take neither namespaces nor privileges.

    launcher          relays the output, and says afterwards what was refused
      └ supervisor    in a Landlock domain that has the command's paths; makes each call that names a path or a socket
          └ command   in a domain inside that one, in which it can only run programs

Landlock only allows, and knows nothing of modes, dates, addresses or signals. So the supervisor of control files is
given those calls too. As the command's ancestor it may read the command's memory under Yama, and as a subreaper it
knows the command's processes. The command can neither trace nor signal it, and without it can open nothing.

All but `confiner` and `trial` runs from a copy, for each command, and imports as little as it can.
"""
