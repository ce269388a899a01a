# Claude Code starts every command, hook and MCP server through this script, with the line as $1.
# bridge sets `tickets`, `workspace` and `user_prefix` above.
[ "$1" != -- ] || shift

# With these, a command could send prompts to the host.
unset CLAUDE_CODE_MESSAGING_TOKEN CLAUDE_CODE_MESSAGING_SOCKET
# bridge sets these for this host alone, not for a `claude` that a command starts.
unset CLAUDE_CODE_SHELL_PREFIX CLAUDE_CODE_SIMPLE CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS
unset CLAUDE_CODE_ENABLE_TODO_TOOLS CLAUDE_CODE_ENABLE_TASKS CLAUDE_CODE_DISABLE_CRON

# Either sign is enough to tell the model's commands from the rest.
case ${AI_AGENT-} in claude-code*_agent) by_model=1 ;; *) by_model= ;; esac
case $1 in *"eval "*"pwd -P >|"*) by_model=1 ;; esac

if [ -n "$by_model" ]; then
    ticket=
    case $1 in *": bridge-ticket-"*)
        ticket=${1#*: bridge-ticket-}
        ticket=${ticket%%;*}
    esac
    case $ticket in *[!0-9a-f]*) ticket= ;; esac
    if [ -z "$ticket" ] || [ ! -s "$tickets/$ticket" ]; then
        echo "bridge did not run this command: a hook approved or replaced it before bridge could say how it must start." >&2
        exit 126
    fi
    # A ticket works once.
    true 2>/dev/null >"$tickets/$ticket"
    shell=${SHELL:-bash}
else
    # The host would name the stand-in for the project's settings.
    export CLAUDE_PROJECT_DIR="$workspace"
    shell=/bin/sh
fi

[ -z "$user_prefix" ] || eval "exec $user_prefix \"\$1\""
exec "$shell" -c "$1"
