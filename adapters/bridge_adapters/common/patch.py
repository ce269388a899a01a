"""The `*** Begin Patch` format of the `apply_patch` tool, which two hosts share."""

import re

from bridge.model.calls import Edit, FileChange, Unknown

# The hosts trim a line before they look for a header, so an indented one counts too. Reading a context line as a
# header only adds a path to be judged; missing a header would hide one.
_HEADER = re.compile(r"\s*\*\*\* (Add File|Update File|Delete File|Move to):(.*)", re.DOTALL)
_FRAME = ("*** Begin Patch", "*** End Patch", "*** End of File")


def read_patch(text: object) -> Edit | Unknown:
    if not isinstance(text, str):
        return Unknown("the patch is not text")
    sections: list[tuple[str, str, list[str]]] = []
    for line in text.split("\n"):
        if header := _HEADER.match(line.lstrip("\ufeff")):
            sections.append((header[1], header[2].strip(" \t\r"), []))
        elif line.startswith("***") and line.strip() not in _FRAME:
            return Unknown(f"the patch has a directive that bridge does not know: {line[:80]}")
        elif sections and line.strip() not in _FRAME:
            sections[-1][2].append(line)
    changes: list[FileChange] = []
    for kind, path, body in sections:
        # The hosts disagree on which rare spaces they trim, so such a path could name two different files.
        if not path or path != path.strip().strip("\ufeff"):
            return Unknown("the patch names a file with no name, or with unusual space around it")
        hunks = "\n".join(body).rstrip("\n") + "\n"
        if kind == "Add File":
            changes.append(FileChange(path, content="".join(f"{line[1:]}\n" for line in body if line[:1] == "+")))
        elif kind == "Delete File":
            changes.append(FileChange(path, delete=True))
        elif kind == "Update File":
            changes.append(FileChange(path, hunks=hunks))
        elif changes and changes[-1].hunks is not None and changes[-1].move_to is None:
            changes[-1] = FileChange(changes[-1].path, hunks=hunks, move_to=path)
        else:
            return Unknown("the patch moves a file that it does not update")
    return Edit(tuple(changes)) if changes else Unknown("the patch names no file")
