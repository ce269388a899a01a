"""Naming paths in Seatbelt's profile language, on disks that ignore case and Unicode's normal forms."""

import os
import unicodedata

_SPECIAL = frozenset("\\.+*?()[]{}|^$")


def quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()


def escaped(text: str) -> str:
    return "".join(f"\\{each}" if each in _SPECIAL else each for each in text)


def in_any_case(text: str) -> str:
    return "".join(
        f"[{each.upper()}{each.lower()}]" if each.isascii() and each.isalpha() else escaped(each) for each in text
    )


class StoredNames:
    """Seatbelt compares a rule with the name that the disk stores, which need not be the one that was typed."""

    def __init__(self) -> None:
        self._listed: dict[str, frozenset[str]] = {}

    def _names(self, folder: str) -> frozenset[str]:
        if folder not in self._listed:
            try:
                self._listed[folder] = frozenset(os.listdir(folder))
            except OSError:
                self._listed[folder] = frozenset()
        return self._listed[folder]

    def split(self, path: str) -> tuple[str, str]:
        """Returns the part of the path that exists, as it is stored, and the rest."""
        stored, names = "", [name for name in path.split("/") if name]
        for depth, name in enumerate(names):
            if not os.path.lexists(f"{stored}/{name}"):
                return stored, "/" + "/".join(names[depth:])
            listed = self._names(stored or "/")
            alike = [name] if name in listed else [each for each in listed if _folded(each) == _folded(name)]
            stored += f"/{min(alike, default=name)}"
        return stored, ""

    def stored(self, path: str) -> str:
        return "".join(self.split(path)) or "/"

    def filter(self, path: str, *, below: bool, forbids: bool) -> str:
        """What does not exist yet can be made in any spelling, so a rule that `forbids` covers them all."""
        start, rest = self.split(path)
        end = "(/|$)" if below else "$"
        if rest and forbids:
            forms = dict.fromkeys((rest, unicodedata.normalize("NFC", rest), unicodedata.normalize("NFD", rest)))
            return " ".join(f"(regex {quoted(f'^{escaped(start)}{in_any_case(each)}{end}')})" for each in forms)
        if "${" in (whole := start + rest):  # In a plain path, Seatbelt takes this for one of its variables.
            return f"(regex {quoted(f'^{escaped(whole)}{end}')})"
        return f"({'subpath' if below else 'literal'} {quoted(whole or '/')})"
