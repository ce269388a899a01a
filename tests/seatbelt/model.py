"""A model of how Seatbelt reads a profile, since only macOS has the real one. It knows the forms that bridge writes."""

import re

# What nono 0.74 puts around a caller's rules, as far as it bears on them.
BEFORE = """
(deny default) (allow process-exec*) (allow process-fork) (allow process-info* (target self) (target same-sandbox))
(allow sysctl-read) (allow mach-lookup) (deny mach-lookup (global-name "com.apple.SecurityServer"))
(allow mach-task-name) (deny mach-priv*) (allow ipc-posix-shm-read-data ipc-posix-shm-write-data)
(allow signal (target self) (target same-sandbox)) (allow system-fsctl) (allow file-read* (literal "/"))
"""
AFTER_BLOCKED = '(deny network*) (allow network-outbound (path "/private/var/run/mDNSResponder"))'
AFTER_OPEN = "(allow network-outbound network-inbound network-bind)"

_TOKEN = re.compile(r'\s*(?:([()])|"((?:[^"\\]|\\["\\])*)"|([^\s()"]+))')
_FAMILIES = ("file-read*", "file-write*", "network*", "process-info*", "process-exec*", "mach-priv*", "ipc-posix-sem*")
_EQUAL = ("literal", "global-name", "sysctl-name", "target", "ipc-posix-name")
_STARTS = ("global-name-prefix", "sysctl-name-prefix", "ipc-posix-name-prefix")
_NEVER = ("extension", "xpc-service-name-prefix", "fcntl-command", "socket-domain", "vnode-type")


def parse(text):
    stack, at, text = [[]], 0, text.strip()
    while at < len(text):
        token = _TOKEN.match(text, at)
        at = token.end()
        if token[1] == "(":
            stack.append([])
        elif token[1] == ")":
            form = stack.pop()
            stack[-1].append(form)
        else:
            stack[-1].append(token[3] or re.sub(r'\\(["\\])', r"\1", token[2]))
    (forms,) = stack
    return forms


class Profile:
    def __init__(self, rules, is_open=False):
        self._rules, moved = [], ""
        for verb, *rest in parse("\n".join([BEFORE, *rules, AFTER_OPEN if is_open else AFTER_BLOCKED])):
            if verb == "define":
                assert rest[0] == ["path", "name"]
                moved = rest[1][1][1]
                continue
            assert verb in ("allow", "deny")
            filters = [each for each in rest if isinstance(each, list)]
            filters = [["literal", moved + each[1]] if each[0] == "path" else each for each in filters]
            self._rules.append((verb, [each for each in rest if isinstance(each, str)], filters))

    def allows(self, operation, subject):
        """The subject is a path, a name, or for TCP and UDP such as `remote tcp localhost:80`."""
        families = [each for each in _FAMILIES if operation.startswith(each[:-1])]
        for name in (operation, *families, "default"):
            for verb, operations, filters in reversed(self._rules):
                if name in operations and (not filters or any(_matches(each, subject) for each in filters)):
                    return verb == "allow"
        raise AssertionError(operation)


def _matches(form, subject):
    kind, *values = form
    if kind == "require-all":
        return all(_matches(each, subject) for each in values)
    if kind in ("require-any", "require-not"):
        return any(_matches(each, subject) for each in values) == (kind == "require-any")
    if kind in ("local", "remote"):
        return bool(re.fullmatch(" ".join(form).replace("*", "[^:]*"), subject))
    if kind == "subpath":
        return f"{subject}/".startswith(f"{values[0].rstrip('/')}/")
    if kind in ("regex", "sysctl-name-regex"):
        assert "(?" not in values[0].replace("\\(", "")  # Seatbelt ignores such a group without a word.
        return bool(re.search(values[0], subject))
    if kind in _STARTS:
        return subject.startswith(values[0])
    assert kind in (*_EQUAL, *_NEVER), kind
    return kind in _EQUAL and subject == values[0]
