"""The program that confines itself and becomes the command: `enter.py ORDER COMMAND...`.

It runs from a copy, and imports nothing of bridge's.
"""

import importlib.util
import marshal
import os
import signal
import sys


def _confine(library: str, rules: list[str], is_open: bool) -> None:
    # The package around the extension imports pydantic, which would take each command ten times as long.
    spec = importlib.util.spec_from_file_location("_nono_py", library)
    assert spec
    assert spec.loader
    nono = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(nono)
    capabilities = nono.CapabilitySet()
    if not is_open:
        capabilities.block_network()
    for rule in rules:
        capabilities.platform_rule(rule)
    nono.apply(capabilities)


def main() -> None:
    order, *command = sys.argv[1:]
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these, and the command would inherit that.
        signal.signal(number, signal.SIG_DFL)
    try:
        with open(order, "rb") as file:
            _confine(*marshal.load(file))
        os.execv(command[0], command)
    except Exception as error:
        os.write(
            2, f"[bridge] The command did not run, as Seatbelt could not confine it: {error}\n".encode(errors="replace")
        )
        os._exit(126)


if __name__ == "__main__":
    main()
