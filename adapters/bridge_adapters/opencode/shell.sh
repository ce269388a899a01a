#!/bin/sh
# OpenCode's `shell`, run as `bash -c COMMAND`. The gate plugin sets these variables for each command that was allowed.
if [ "$#" -ne 2 ] || [ -z "$BRIDGE_GATE_SHELL" ] || [ "$2" != "$BRIDGE_GATE_COMMAND" ]; then
    echo "Refused: bridge's gate has not allowed this command." >&2
    exit 126
fi
if [ -n "$BRIDGE_GATE_WRAPPER" ]; then
    set -- "$BRIDGE_GATE_WRAPPER" "$2"
else
    set -- "$BRIDGE_GATE_SHELL" -c "$2"
fi
unset BRIDGE_GATE_COMMAND BRIDGE_GATE_WRAPPER BRIDGE_GATE_SHELL OPENCODE_SERVER_PASSWORD OPENCODE_CONFIG_CONTENT
exec "$@"
