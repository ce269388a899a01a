"""pnpm needs a store that it can write, and refuses to change packages that were installed from another one.

So a script in front of it has `node_modules` name the session's store during an install, and the user's afterwards.
"""

import json
import os
import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from bridge.model.textfiles import write_atomically

STORE = re.compile(r'(^store-dir=|"storeDir": )("[^"]*"|.*)', re.MULTILINE)
_SCRIPT = r"""
PATH=:$PATH:
while case $PATH in *":$here:"*) true ;; *) false ;; esac; do PATH=${PATH%%":$here:"*}:${PATH#*":$here:"}; done
PATH=${PATH#:}; PATH=${PATH%:}
start=$PWD installs= last=
for word; do
    case $last in -C | --dir) start=$word ;; esac
    case $word in
        --dir=*) start=${word#*=} ;;
        add | i | install | it | install-test | rm | remove | un | uninstall | up | update | upgrade) installs=1 ;;
        dedupe | prune | link | unlink | rebuild | fetch | patch* | approve-builds) installs=1 ;;
    esac
    last=$word
done
[ "$installs" ] || exec pnpm "$@"
rename() (
    cd "$start" || exit
    until [ -f node_modules/.modules.yaml ]; do [ "$PWD" != / ] && cd .. || exit; done
    text=$(cat node_modules/.modules.yaml) || exit
    case $text in *"$1/"*)
        printf '%s\n' "${text%%"$1/"*}$2/${text#*"$1/"}" > node_modules/.modules.$$ &&
            mv node_modules/.modules.$$ node_modules/.modules.yaml
    esac
) 2> /dev/null
trap 'rename "$ours" "$theirs"' EXIT
trap 'exit 130' INT
trap 'exit 143' TERM
rename "$theirs" "$ours"
pnpm "$@"
"""


def store_in(folder: str) -> str:
    return f"{folder}/pnpm-store"


def put_in_front(folder: str, copies: Mapping[str, str], store: str) -> list[str]:
    """Writes the script in a folder of its own below `folder`, and returns what goes first on PATH. Blocks."""
    texts = (os.fsdecode(Path(copy).read_bytes()) for path, copy in copies.items() if "/pnpm/" in path)
    if not (named := next((found[2] for text in texts if (found := STORE.search(text))), "")):
        return []
    here, theirs = f"{folder}/pnpm", json.loads(named) if named.startswith('"') else named
    values = {"here": here, "theirs": theirs.rstrip("/"), "ours": store}
    os.makedirs(here, exist_ok=True)
    start = "#!/bin/sh\n" + " ".join(f"{name}={shlex.quote(value)}" for name, value in values.items())
    write_atomically(Path(here, "pnpm"), os.fsencode(start + _SCRIPT), mode=0o700)
    return [here]
