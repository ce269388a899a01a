# Sourced by the host's shell (bash or zsh) after a wrapped command that may have changed folder.
# $1 is its exit status. $2 is a file with the wrapper's stderr, in which a line that starts with $3 names the folder.
bridge_folder=
while IFS= read -r bridge_line || [ -n "$bridge_line" ]; do
    case $bridge_line in
        "$3"*) bridge_folder=${bridge_line#"$3"} ;;
        ?*) printf '%s\n' "$bridge_line" >&2 ;;
    esac
done <"$2"
# The user's hooks on a change of folder would run what they find there, outside the sandbox.
[ -z "${ZSH_VERSION-}" ] || { unset chpwd_functions; unset -f chpwd; } 2>/dev/null
case $bridge_folder in /*)
    \builtin cd -- "$bridge_folder" 2>/dev/null ||
        printf 'The next command starts in %s, because %s exists only in the sandbox.\n' "$PWD" "$bridge_folder" >&2
esac
return "$1"
