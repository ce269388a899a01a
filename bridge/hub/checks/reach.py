"""What a check's command leads to: package scripts, shell scripts and a makefile."""

import json
import posixpath
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

WORD = re.compile(r"[\w@./:*-]+")
# A file that is only an argument, as in `mypy app.py`, is what is being checked.
_PROGRAM = re.compile(
    r"(?:(?:^|[;&|(])\s*@?(?:(?:\w+=\S*|exec|env|time)\s+)*(?=[\w.-]*/)"
    r"|(?<![\w.-])(?:(?:ba|da|z)?sh|source|\.|node|tsx|ts-node|bun|run|python[\d.]*|ruby|perl|php)\s+"
    r"(?:-(?!-check|c\b)\S+\s+)*"
    r"|\s(?:--config|--require|--import|--rcfile|-c|-r)[ =])"
    r"""["']?(?=([\w@./][\w@./-]*))""",
    re.MULTILINE,
)
_MAX_FOLLOWED = 200


@dataclass(frozen=True, slots=True)
class CheckReach:
    words: set[str] = field(default_factory=set)
    """Each also as a path from the repository's top."""
    programs: set[str] = field(default_factory=set)
    """The paths of the files that it runs, or takes its settings from."""

    def runs_script(self, name: str) -> bool:
        return any(_names(word, name) for word in self.words)


def reach_of(command: str, folder: str, read: Callable[[str], str | None]) -> CheckReach:
    """`folder` is where it runs, and `read` gives a file as it was at the start. Both go from the repository's top."""

    def path_of(word: str) -> str:
        return posixpath.normpath(posixpath.join(folder, word))

    scripts, reach, texts = scripts_in(read(path_of("package.json"))), CheckReach(), [command]
    while texts:
        text = texts.pop()
        for word in set(WORD.findall(text)) - reach.words:
            reach.words.update((word, path_of(word)))
            texts += (f"{line}\n{name}" for name, line in scripts.items() if _names(word, name))
            texts += [read(path_of("Makefile")) or ""] if word == "make" else []
        for path in set(map(path_of, _PROGRAM.findall(text))) - reach.programs:
            reach.programs.add(path)
            if posixpath.splitext(path)[1] in ("", ".sh", ".bash") and len(reach.programs) <= _MAX_FOLLOWED:
                texts.append(read(path) or "")
    return reach


def _names(word: str, script: str) -> bool:
    """npm also runs a script's `pre` and `post`, and its helpers take globs such as `lint:*`."""
    word = {"t": "test", "tst": "test"}.get(word, word).removeprefix("npm:")
    return bool(word.strip("*")) and any(fnmatchcase(script, f"{hook}{word}") for hook in ("", "pre", "post"))


def scripts_in(manifest: str | None) -> dict[str, str]:
    try:
        return {name: str(line) for name, line in json.loads(manifest or "{}").get("scripts", {}).items()}
    except (ValueError, AttributeError, RecursionError):
        return {}
