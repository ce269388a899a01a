"""What a table cannot say about a program. An entry in `programs/` names one of these in its `check`."""

from collections.abc import Callable

from bridge.policy.shell.checks import (
    archives,
    awk,
    builtins,
    conditions,
    fd,
    files,
    find,
    git,
    network,
    patches,
    sed,
    tools,
    wrappers,
)
from bridge.policy.shell.invocation import Invocation
from bridge.policy.shell.options import Arguments
from bridge.policy.shell.state import Outcome

CHECKS: dict[str, Callable[[Invocation], Outcome | None]] = {
    "alias": builtins.check_alias,
    "apply_patch": patches.check_apply_patch,
    "awk": awk.check_awk,
    "cd": builtins.check_cd,
    "compress": archives.check_compress,
    "copy": files.check_copy,
    "date": tools.check_date,
    "dd": files.check_dd,
    "declare": builtins.check_declare,
    "env": wrappers.check_env,
    "eval": wrappers.check_eval,
    "fd": fd.check_fd,
    "fetch": network.check_fetch,
    "find": find.check_find,
    "formatter": tools.check_formatter,
    "git_checkout": git.check_checkout,
    "git_clone": git.check_clone,
    "git_config": git.check_config,
    "git_init": git.check_init,
    "git_query": git.check_query,
    "git_reflog": git.check_reflog,
    "jump": builtins.check_jump,
    "local_only": network.check_local_only,
    "mktemp": files.check_mktemp,
    "move": files.check_move,
    "node": tools.check_node,
    "pager": tools.check_pager,
    "pdftotext": tools.check_pdftotext,
    "printf": builtins.check_printf,
    "python": tools.check_python,
    "read": builtins.check_read,
    "remove": files.check_remove,
    "response_files": tools.check_response_files,
    "rpm": tools.check_rpm,
    "rsync": network.check_rsync,
    "same_shell": wrappers.check_same_shell,
    "sed": sed.check_sed,
    "set": builtins.check_set,
    "shell": wrappers.check_shell,
    "sysctl": tools.check_sysctl,
    "tar": archives.check_tar,
    "test": conditions.check_test,
    "tree": tools.check_tree,
    "unset": builtins.check_unset,
    "unzip": archives.check_unzip,
    "watch": wrappers.check_watch,
    "wrapper": wrappers.check_wrapper,
    "xargs": wrappers.check_xargs,
    "yq": tools.check_yq,
}

LEADING_CHECKS: dict[str, Callable[[Invocation, Arguments], None]] = {"git_settings": git.check_settings}
"""For the options in front of a subcommand."""
