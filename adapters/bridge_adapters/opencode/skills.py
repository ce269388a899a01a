"""Taking out of OpenCode's system prompt what the hub gives the model in its place, or withholds."""

import html
import re
from pathlib import Path

from bridge.model.library import Provided
from bridge_adapters.common.instructions import texts_of

_LISTED = re.compile(r"[ \t]*<skill>\n.*?</skill>\n?", re.DOTALL)
_NAME = re.compile(r"<(name|id)>(.*?)</\1>")


def without_provided(text: str, library: Provided) -> str:
    """OpenCode has no setting that leaves one skill or instruction file out for one session."""
    names = {name for each in library.skills if not each.is_command for name in each.names}

    def unless_provided(listed: re.Match[str]) -> str:
        return "" if any(html.unescape(name) in names for _, name in _NAME.findall(listed[0])) else listed[0]

    for refused in texts_of(map(Path, library.refused_files)).values():
        if (content := refused.strip()) in text:
            text = re.sub(rf"(Instructions from: .*\n)[\s\ufeff]*{re.escape(content)}", r"\1", text)
    return _LISTED.sub(unless_provided, text)
