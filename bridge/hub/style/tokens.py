"""A guide with its aliases resolved, and how two guides differ."""

import hashlib
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from bridge.hub.gate.diffs import unified_hunks
from bridge.hub.style.document import PRINCIPLES, as_json, normalised, with_patch
from bridge.hub.style.references import MAX_CHAIN, References, TokenPath, is_member, is_token
from bridge.hub.style.values import BadValue, alias_in, convert, parts_of
from bridge.model.errors import InvalidInput
from bridge.model.style import Document, StyleChange, StyleToken, TokenChange

_MAX_TOKENS = 2000
_MAX_CSS = 2000


@dataclass(frozen=True, slots=True)
class Guide:
    document: Document = field(default_factory=dict)
    tokens: dict[str, StyleToken] = field(default_factory=dict)

    @classmethod
    def of(cls, written: Document) -> "Guide":
        """Raises InvalidInput, which names the first token that is wrong."""
        document = normalised(written)
        return cls(document, _Resolver({key: each for key, each in document.items() if key != PRINCIPLES}).all())

    @property
    def principles(self) -> tuple[str, ...]:
        return tuple(self.document.get(PRINCIPLES, ()))

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(self.document, sort_keys=True).encode()).hexdigest()[:16]

    def patched(self, changes: Document) -> "Guide":
        return Guide.of(with_patch(self.document, changes))

    def change_to(self, new: "Guide") -> StyleChange:
        pairs = ((name, self.tokens.get(name), new.tokens.get(name)) for name in new.tokens | self.tokens)
        texts = (as_json(each.document) if each.document else "" for each in (self, new))
        return StyleChange(
            tokens=tuple(TokenChange(name=name, before=old, after=now) for name, old, now in pairs if old != now),
            principles_added=tuple(each for each in new.principles if each not in self.principles),
            principles_removed=tuple(each for each in self.principles if each not in new.principles),
            diff=unified_hunks(*texts),
        )


def words_of(name: str) -> list[str]:
    """The parts of a name, as CSS spells them."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "-", name.removesuffix("$root"))
    return re.findall(r"\w+", spaced.lower())


def _walk(group: Document, path: TokenPath, inherited: Document) -> Iterator[tuple[str, Document, Document]]:
    inherited = inherited | {key: group[key] for key in ("$type", "$deprecated") if key in group}
    for key in filter(is_member, group):
        if is_token(group[key]):
            yield ".".join((*path, key)), group[key], inherited
        else:
            yield from _walk(group[key], (*path, key), inherited)


class _Resolver:
    def __init__(self, document: Document) -> None:
        self._references = References(document)
        self._nodes = {name: (node, above) for name, node, above in _walk(self._references.document, (), {})}
        self._resolved: dict[str, StyleToken] = {}
        self._chain: list[str] = []

    def all(self) -> dict[str, StyleToken]:
        if len(self._nodes) > _MAX_TOKENS:
            raise InvalidInput(f"A style guide can have {_MAX_TOKENS} tokens at most.")
        tokens, taken = {name: self._token(name) for name in self._nodes}, dict[str, str]()
        for name, token in tokens.items():
            if token.variable == "--":
                raise InvalidInput(f"The guide's `{name}` needs a letter or a digit in its name.")
            for variable in (token.variable, *(f"{token.variable}-{part}" for part in token.parts)):
                if (other := taken.setdefault(variable, name)) != name:
                    raise InvalidInput(
                        f"The guide's `{other}` and `{name}` would both be {variable} in CSS. Rename one."
                    )
        return tokens

    def _token(self, name: str) -> StyleToken:
        if name in self._chain:
            raise InvalidInput(f"These aliases go round in a circle: {' → '.join([*self._chain, name])}.")
        if len(self._chain) > MAX_CHAIN:
            raise InvalidInput(f"The guide's `{self._chain[0]}` goes through more than {MAX_CHAIN} aliases.")
        if name not in self._resolved:
            self._chain.append(name)
            try:
                self._resolved[name] = self._resolve(name)
            except BadValue as error:
                raise InvalidInput(f"The guide's `{name}` {error}.") from None
            self._chain.pop()
        return self._resolved[name]

    def _target(self, name: str, type: str | None) -> StyleToken:
        if name not in self._nodes:
            raise BadValue(f"refers to {{{name}}}, which is not a token")
        target = self._token(name)
        if type not in (None, target.type):
            raise BadValue(f"needs a {type}, and {{{name}}} is a {target.type}")
        return target

    def _value_of(self, name: str, type: str) -> str:
        return self._target(name, type).value

    def _resolve(self, name: str) -> StyleToken:
        node, above = self._nodes[name]
        value, parts = self._references.followed(node.get("$value", node)), dict[str, str]()
        if alias := alias_in(value):
            target = self._target(alias, node.get("$type"))
            type, parts = target.type, target.parts
        elif not (type := node.get("$type") or above.get("$type", "")):
            raise BadValue("needs a $type")
        if len(css := convert(type, value, self._value_of)[1]) > _MAX_CSS:
            raise BadValue(f"is longer than {_MAX_CSS} characters as CSS")
        if type == "typography" and not alias:
            parts = {"-".join(words_of(key)): each for key, each in parts_of(type, value, self._value_of)[1].items()}
        return StyleToken(
            name=name,
            type=type,
            variable=f"--{'-'.join(words_of(name))}",
            value=css,
            declared=convert(type, value, lambda *wanted: f"var({self._target(*wanted).variable})")[1],
            parts=parts,
            description=node.get("$description", ""),
            deprecated=node.get("$deprecated", above.get("$deprecated", False)) is not False,
        )
