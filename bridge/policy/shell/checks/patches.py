"""`apply_patch`, whose files are named in the patch that it is given."""

import re

from bridge.policy.shell.invocation import Invocation
from bridge.policy.shell.values import ANY, find_mark

# The program trims a line before it looks for a header, so an indented one counts too.
_header = re.compile(r"[\s\ufeff]*+\*\*\* (?:Add File|Update File|Delete File|Move to):(.*)", re.DOTALL).match


def check_apply_patch(call: Invocation) -> None:
    patch = call.words[0] if call.words else call.shell.standard_input
    headers = filter(None, map(_header, patch.split("\n")))
    paths = [header[1].strip() for header in headers]
    for path in paths:
        call.write(path or ANY)
    # Text that is known only at run time can hold more headers.
    if not paths or find_mark(patch):
        call.write(ANY)
