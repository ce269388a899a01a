"""Collects what the parts of a line do."""

from bridge.model.decisions import Effect
from bridge.policy.shell import variables
from bridge.policy.shell.paths import named_by, named_in, path_use
from bridge.policy.shell.report import PathUse, Report
from bridge.policy.shell.state import State, inside
from bridge.policy.shell.syntax import WorkBudget
from bridge.policy.shell.values import ANY, HOME, PIPE, START, TOKEN, find_mark, quoted, shown

_ONLY_READ = frozenset((Effect.READ,))
_SINKS = frozenset(("/dev/null", "/dev/tty", PIPE))
_OWN_OUTPUT = frozenset(("/dev/stdout", "/dev/stderr", "/dev/fd/1", "/dev/fd/2"))
_NOT_FILES = _SINKS | _OWN_OUTPUT | {"", "-", "/dev/stdin", "/dev/fd/0", "/dev/zero", "/dev/random", "/dev/urandom"}
_MAX_MENTIONS = 2000


class Findings:
    def __init__(self) -> None:
        self.budget = WorkBudget()
        self.commands: dict[tuple[str, ...], None] = {}
        self.understood = True
        self.temporary = ""
        """The value of `TMPDIR` at the start of the line, if it is known."""
        self.exported = ""
        """An exported variable of unknown meaning, if there is one."""
        self.configurable = ""
        """A program that may obey such a variable, if there is one."""
        self.rebinds_output = False
        """Standard output or error may be a file that was opened for reading, which `/dev/stdout` would reopen."""
        self._reopens_output = False
        self._reasons: dict[Effect, str] = {}
        self._reads: dict[PathUse, None] = {}
        self._writes: dict[PathUse, None] = {}
        self._appends: dict[PathUse, None] = {}
        self._replaces: dict[PathUse, None] = {}
        self._mentions: dict[str, None] = {}
        self._texts: dict[tuple[str, tuple[str, ...]], None] = {}
        self._plain = True

    def temporary_in(self, state: State) -> str:
        return "" if "TMPDIR" in state.variables else self.temporary

    def doubt(self, why: str) -> None:
        self._reasons.setdefault(Effect.EXECUTE, why)
        self._plain = False

    def network(self, why: str) -> None:
        self._reasons.setdefault(Effect.NETWORK, why)
        self._plain = False

    def command(self, argv: list[str]) -> None:
        text = "".join(argv)
        self.budget.spend(len(argv) + len(text) // 100)
        self.commands[tuple(map(shown, argv)) if find_mark(text) else tuple(argv)] = None

    def read(self, word: str, state: State, *, recursive: bool = False) -> None:
        if word not in _NOT_FILES:
            self._add(self._reads, word, state, recursive)

    def write(
        self, word: str, state: State, why: str, *, recursive: bool = False, plain: bool = False, appends: bool = False
    ) -> None:
        self._reasons.setdefault(Effect.WRITE, why)
        self._plain = self._plain and plain
        if word:
            self._add(self._writes, word, state, recursive, self._appends if appends else self._replaces)

    def output(self, word: str, state: State, why: str, *, plain: bool = False, appends: bool = False) -> None:
        """A file that is opened and written to. Unlike removing `/dev/null`, this changes nothing there."""
        if word in _OWN_OUTPUT:
            self._reopens_output = True
        elif word not in _SINKS:
            self.write(word, state, why, plain=plain, appends=appends)

    def mention(self, word: str, state: State) -> None:
        self._mention(named_by(word), state.folders)

    def text(self, text: str, state: State) -> None:
        """Data, which matters only if something else on the line could take a path from it."""
        self.budget.spend(len(text) // 100)
        self._texts[text, state.folders] = None

    def assignment(self, name: str, value: str, state: State, *, exported: bool) -> None:
        self.budget.spend(len(state.variables) // 20)
        self.text(value, state)
        if variables.is_dangerous(name, value):
            self.doubt(f"setting {quoted(name)} can change what programs do")
        elif exported and not variables.is_harmless(name, value):
            self.exported = name

    def unparsed(self, text: str, what: str) -> None:
        self.understood = False
        self.doubt(f"the line could not be analysed: it has {what}")
        self._mention(named_in(text), ("",))
        self._mention(named_in(text.replace("'", "").replace('"', "").replace("\\", "")), ("",))

    def report(self) -> Report:
        if self.exported and self.configurable:
            self.doubt(f"{quoted(self.exported)} may change what {quoted(self.configurable)} does")
        if self.rebinds_output and self._reopens_output:
            self.doubt("`/dev/stdout` may name a file here")
        reasons = self._reasons
        dynamic_write = any(use.dynamic for use in self._writes)
        if self._texts and (not self._plain or dynamic_write or any(use.dynamic for use in self._reads)):
            for text, folders in self._texts:
                self._mention(named_in(text), folders)
        return Report(
            frozenset(reasons) if reasons else _ONLY_READ,
            "; ".join(dict.fromkeys(reasons.values())),
            tuple(self._reads),
            tuple(self._writes),
            self._mentioned() if self._mentions else (),
            tuple(self.commands),
            self.understood,
            self._plain and not dynamic_write,
            frozenset(self._appends.keys() - self._replaces.keys()),
        )

    def _add(
        self,
        uses: dict[PathUse, None],
        word: str,
        state: State,
        recursive: bool,
        also: dict[PathUse, None] | None = None,
    ) -> None:
        for folder in state.folders:
            path = inside(folder, word)
            self.budget.spend(1 + len(path) // 200)
            use = path_use(path, recursive=recursive)
            uses[use] = None
            if also is not None:
                also[use] = None
            if use.dynamic:
                self._mention(named_in(path.replace(TOKEN, ANY)), ("",))

    def _mention(self, words: list[str], folders: tuple[str, ...]) -> None:
        for word in words:
            # Past the limit, keep only the likely secrets, so that padding cannot hide one.
            crowded = len(self._mentions) >= _MAX_MENTIONS
            if not crowded or word[0] in ("/", ".", HOME, START):
                for folder in ("",) if crowded else folders:
                    self._mentions[inside(folder, word)] = None

    def _mentioned(self) -> tuple[PathUse, ...]:
        uses = (path_use(word) for word in self._mentions if word not in _NOT_FILES)
        return tuple(dict.fromkeys(use for use in uses if use.path))
