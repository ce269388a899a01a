"""Follows a parsed line through every way that it can run."""

from typing import assert_never

from bridge.policy.shell import syntax
from bridge.policy.shell.checks.conditions import check_double_brackets
from bridge.policy.shell.checks.find import listed_by
from bridge.policy.shell.commands import run_command
from bridge.policy.shell.expansion import Expander
from bridge.policy.shell.outputs import passes_names
from bridge.policy.shell.parser import parse
from bridge.policy.shell.redirects import follow_redirect
from bridge.policy.shell.report import Report
from bridge.policy.shell.state import Outcome, State
from bridge.policy.shell.syntax import Node, Unsupported
from bridge.policy.shell.values import ANY, LOOSE, NUMBER

_AT_START = State()
_MAX_ITEMS = 64


def analyse(line: str, temporary: str = "") -> Report:
    """Pure, bounded in time, and never raises. `temporary` is the value of `TMPDIR`, where that is known."""
    walker = Walker()
    walker.findings.temporary = temporary
    try:
        walker.script(line, _AT_START)
    except Unsupported as error:
        walker.findings.unparsed(line[:1_000_000], str(error))
    except Exception as error:  # A fault of ours must refuse the line, not take the gate down.
        walker.findings.unparsed(line[:1_000_000], f"something that the classifier failed on ({type(error).__name__})")
    return walker.findings.report()


class Walker(Expander):
    def __init__(self) -> None:
        super().__init__()
        self._passed: list[State] | None = None
        """Inside a loop, the states after its commands: `break` and `continue` can leave from any of them."""
        self._last_argv: list[str] = []
        self.standard_input = ANY

    def script(self, text: str, state: State) -> Outcome:
        return self.apart(parse(text, self.findings.budget), state)

    def command(self, argv: list[str], state: State) -> Outcome:
        budget = self.findings.budget
        budget.descend()
        outcome = run_command(self, argv, state)
        budget.ascend()
        return outcome

    def apart(self, node: Node, state: State) -> Outcome:
        passed, self._passed = self._passed, None
        outcome = self._walk(node, state)
        self._passed = passed
        return outcome

    def _walk(self, node: Node, state: State) -> Outcome:
        self.findings.budget.spend(1 + len(state.variables) // 10)
        if isinstance(node, syntax.Simple):
            return self._simple(node, state)
        if isinstance(node, syntax.Chain):
            return self._chain(node, state)
        if isinstance(node, syntax.Negation):
            succeeded, failed = self._walk(node.body, state)
            return failed, succeeded
        after = self._compound(node, state)
        return after, after

    def _after(self, node: Node, state: State) -> State:
        succeeded, failed = self._walk(node, state)
        return succeeded.join(failed)

    def _compound(self, node: Node, state: State) -> State:
        match node:
            case syntax.Pipeline(parts):
                return self._pipeline(parts, state)
            case syntax.Subshell(body):
                self.apart(body, state)
                return state
            case syntax.Redirected(body, redirects):
                for redirect in redirects:
                    follow_redirect(self, redirect, state)
                state = self._counted(state)
                return state.join(self._after(body, state))
            case syntax.Branches(words, parts):
                for word in words:
                    self.findings.text(self.single(word, state), state)
                state = self._counted(state)
                for part in parts:
                    state = state.join(self._after(part, state))
                return state
            case syntax.Loop():
                return self._loop(node, state)
            case syntax.Condition(words):
                check_double_brackets(self.findings, [self.single(word, state) for word in words], words, state)
                return self._counted(state)
            case syntax.Unvouched(why, body):
                self.findings.doubt(why)
                return state.join(self._after(body, state))
            case syntax.Simple() | syntax.Chain() | syntax.Negation():
                return self._after(node, state)
            case _:
                assert_never(node)

    def _pipeline(self, parts: list[Node], state: State) -> State:
        after = state
        for index, part in enumerate(parts):
            if index and passes_names(parts[index - 1], part):
                self.apart(part, state._replace(listed=listed_by(self._last_argv)))
            elif index < len(parts) - 1:
                self.apart(part, state)
            else:
                # zsh runs the last part in the shell itself.
                after = state.join(self._after(part, state))
        return after

    def _chain(self, node: syntax.Chain, state: State) -> Outcome:
        succeeded, failed = self._walk(node.first, state)
        for operator, part in node.rest:
            if operator == "&&":
                succeeded, also_failed = self._walk(part, succeeded)
                failed = failed.join(also_failed)
            elif operator == "||":
                also_succeeded, failed = self._walk(part, failed)
                succeeded = succeeded.join(also_succeeded)
            else:
                succeeded, failed = self._walk(part, succeeded.join(failed))
        return succeeded, failed

    def _loop(self, node: syntax.Loop, state: State) -> State:
        items = [ANY]
        if node.items is not None:
            words = self.arguments(node.items, state)
            items = list(dict.fromkeys(ANY if LOOSE in word and ANY in word else word for word in words)) or [ANY]
            if len(items) > _MAX_ITEMS:
                self.findings.text(" ".join(items), state)
                items = [NUMBER if all(map(str.isdigit, items)) else ANY]
        state = self._counted(state)._replace(exited=False)
        outer = self._passed
        while True:
            before = state
            for item in items:
                entered = before
                if node.variable:
                    self.findings.assignment(node.variable, item, before, exported=False)
                    entered = before.assign(node.variable, item)
                self._passed = passed = [entered]
                self._walk(node.body, entered)
                for reached in passed:
                    state = state.join(reached)
            if node.variable:
                before, state = before.assign(node.variable, ANY), state.assign(node.variable, ANY)
            if state == before:
                break
        self._passed = outer
        self._note(state)
        return state

    def _simple(self, node: syntax.Simple, state: State) -> Outcome:
        argv = self.arguments(node.words, state)
        standard_input = ANY
        for redirect in node.redirects:
            if (fed := follow_redirect(self, redirect, state)) is not None:
                standard_input = fed
        before = state = self._counted(state)
        for name, words, replaces in node.assignments:
            texts = [self.single(word, state) for word in words]
            value = texts[0] if replaces else ANY
            if not replaces:
                self.findings.text(" ".join(texts), state)
            if name != "IFS" or argv[:1] != ["read"]:
                self.findings.assignment(name, value, state, exported=bool(argv))
            state = self._counted(state).assign(name, value)
            if node.redirects and not argv:
                # With no command, bash assigns before it redirects.
                for redirect in node.redirects:
                    follow_redirect(self, redirect, state)
        if argv:
            self.standard_input = standard_input
            # An assignment in front of a command outlasts it in some shells and not in others.
            succeeded, failed = self.command(argv, before.join(state))
        else:
            succeeded = failed = state
        self._last_argv = argv
        if node.redirects:
            failed = before.join(failed)
        if self._passed is not None:
            self._note(succeeded)
            self._note(failed)
        return succeeded, failed

    def _counted(self, state: State) -> State:
        """The state after the assignments that arithmetic has just made."""
        if self.counters:
            for name, certain in self.counters:
                assigned = state.assign(name, NUMBER)
                state = assigned if certain else state.join(assigned)
            self.counters = []
            self._note(state)
        return state

    def _note(self, state: State) -> None:
        if self._passed is not None and state is not self._passed[-1]:
            self._passed.append(state)
