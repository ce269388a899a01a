# ruff: noqa: E501
"""The readers of text that others write, each with valid samples for `parser_fuzzing` to mutate."""

import json
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from acp import schema
from pydantic import ValidationError

from bridge.cli import machine_choice
from bridge.cli.acp import content, prompts
from bridge.hub.checks import reach
from bridge.hub.git import branches
from bridge.hub.github import references, replies
from bridge.hub.keys import formats, values
from bridge.hub.lending import addresses as remotes
from bridge.hub.library import front_matter
from bridge.hub.machine.managers import project, user
from bridge.hub.memory import cleaning, words
from bridge.hub.peers import wording
from bridge.hub.prompts import mentions, syntax, templates
from bridge.hub.reviewer import labelled, prompt
from bridge.hub.schedules.timing import timetable_of
from bridge.hub.style import colours, exports
from bridge.hub.style.tokens import Guide
from bridge.hub.tools.visual import targets
from bridge.machines import replies as far_replies
from bridge.machines import ssh
from bridge.model import textfiles, tomltext
from bridge.model.errors import BridgeError
from bridge.model.library import Entry
from bridge.model.schedules import ScheduleTiming
from bridge.policy import leaving
from bridge.policy.lending import gh
from bridge.policy.network import addresses as hosts
from bridge.policy.network import downloads
from bridge.policy.patterns import read_pattern
from bridge.policy.shell.git_steps import git_steps
from bridge.policy.web import addresses
from bridge.policy.web import mentions as links
from bridge.push.endpoints import PushEndpoint
from bridge.sandbox.control import harmless
from bridge.server.preview import documents, headers
from bridge.server.preview.origins import Origins
from bridge_adapters.claude import library as claude
from bridge_adapters.codex import library as codex
from bridge_adapters.opencode import command_texts, jsonc
from bridge_adapters.opencode import library as opencode


class Parser(NamedTuple):
    read: Callable
    samples: list
    """Texts, or JSON values."""
    refusals: tuple = (BridgeError,)
    """What its callers turn into a clear error."""


NOW = 1_800_000_000
URLS = [
    "https://me:pw@docs.example.com:8443/a/../b%20c?q=1#top",
    "http://[::1]:3000/",
    "localhost:5173/cart",
    "bücher.example",
]
PROSE = [
    f'See [it]({URLS[0]}), <a href="/x?a=1&amp;b">@src/app.py:3-9</a> and @"a b.md". parseHTTP 日本語 password: Zq81mmPw'
]
TOML = '[[tool.uv.index]]\nname = "a"\nurl = "https://u:p@a.example/simple"\ndefault = true\n[tool.uv]\nindex-url = "https://b.example"\n'
CARGO = '[registries.a]\nindex = "sparse+https://a.example/"\ntoken = "abc"\n[source.crates-io]\nreplace-with = "a"\n[http]\nproxy = "p:1"\n'
NPMRC = 'registry=https://a.example/npm/\n@s:registry=https://b.example\n//a.example/npm/:_authToken=${TOKEN}\n//b.example/:_password=cHc=\n//b.example/:username=u\nca[]="x"\n'
BERRY = "npmRegistryServer: https://a.example\nnpmAuthToken: ${TOKEN:-x}\nnpmScopes:\n  s: &s\n    npmRegistryServer: //b.example\n    npmAuthIdent: u:p\nnpmRegistries:\n  //c.example: *s\n"
USER_FILES = {
    ".npmrc": NPMRC,
    ".yarnrc.yml": BERRY,
    ".yarnrc": 'registry "https://a.example"\n"@s:registry" "https://u:p@b.example"\n',
    ".config/pip/pip.conf": "[global]\nindex-url = https://u:p@a.example/simple\nextra-index-url =\n  https://b.example\ntrusted-host = a.example\n",
    ".config/uv/uv.toml": TOML.replace("[tool.uv]\n", "").replace("tool.uv.", ""),
    ".cargo/config.toml": CARGO,
    ".config/go/env": "GOPROXY=https://u:p@a.example,direct\nGOPRIVATE=*.corp\n",
    ".m2/settings.xml": "<settings><servers><server><id>a</id><username>u</username><password>${env.TOKEN}</password></server></servers><mirrors><mirror><id>a</id><url>https://a.example</url></mirror></mirrors></settings>",
    ".gradle/gradle.properties": "systemProp.https.proxyHost=p\nrepoPassword=abc\\\n  def\n",
    ".config/mise/config.toml": '[env]\nAPI_TOKEN = "abc"\n[tools]\nnode = ["22"]\n',
    ".condarc": "channels:\n  - https://a.example/t/abc/main\nssl_verify: false\n",
    ".direnvrc": 'export API_TOKEN="abc"\nuse_node() { echo $1; }\n',
    ".netrc": 'machine a.example login u password "p w"\nmacdef x\ny\n\ndefault login a\n',
}
PROJECT_FILES = {
    ".npmrc": NPMRC,
    ".yarnrc.yml": BERRY,
    "pyproject.toml": TOML,
    "requirements.txt": "--index-url https://u:${TOKEN}@a.example/simple\n-e .\nflask==3 \\\n --hash=a\n",
    ".cargo/config.toml": CARGO,
}
KEY_FILES = {
    ".env": 'export A_KEY="Zq81\\nmmPw" # c\nURL=postgres://app:Zq81mmPw@db/x?password=abc\nB=\'{"token": "eyJhbGciOi.eyJzdWIi.c2ln"}\'\n',
    "credentials.json": '{"a": [{"private_key": "-----BEGIN PRIVATE KEY-----\\nMIIEvQIBADANBg\\n-----END PRIVATE KEY-----"}]}',
    "secrets.yml": "a: &a\n  password: |\n    Zq81mmPw\nb: *a\nday: 2020-01-01\n",
    "secrets.toml": CARGO,
    "credentials.csv": 'User,Secret key\nme,"Zq81,mmPw"\n',
}
GUIDE = {
    "color": {
        "$type": "color",
        "ink": {"$value": "#123456"},
        "text": {"$value": "{color.ink}", "$description": "Body"},
    },
    "space": {"$type": "dimension", "s": {"$value": {"value": 4, "unit": "px"}}, "m": {"$value": "1.5rem"}},
    "font": {
        "body": {"$type": "fontFamily", "$value": ["Inter", "serif"]},
        "bold": {"$type": "fontWeight", "$value": 700},
    },
    "ease": {"$type": "cubicBezier", "$value": [0, 0.5, 1, 1]},
    "line": {"$type": "border", "$value": {"color": "{color.ink}", "width": "1px", "style": "solid"}},
    "same": {"$type": "color", "$value": {"$ref": "#/color/ink/$value"}},
}
EVENT = {"type": "notice", "session": "abc", "seq": 1, "time": 1.5, "text": "hello"}
ORIGINS = Origins("k" * 20, 7777)


def as_bytes(text):
    """Some inputs become bytes that are no UTF-8."""
    return text.encode(errors="replace").replace("ß".encode(), b"\xdf")


def as_words(text):
    try:
        return shlex.split(text) if len(text) < 2000 else text.split(" ")
    except ValueError:
        return text.split(" ")


def _timing(given):
    table = timetable_of(ScheduleTiming.model_validate(given), NOW, {"TZ": "UTC"})
    table.upcoming(NOW)


def _guide(written):
    guide = Guide.of(written if isinstance(written, dict) else {"a": written})
    exports.exports(guide)
    assert Guide.of(json.loads(json.dumps(guide.document))).tokens == guide.tokens


def _template(text):
    body, _, arguments = text.rpartition("\n")
    for dialect in (claude.DIALECT, codex.PROMPTS, opencode.COMMANDS):
        templates.fill(Entry("command", "fake", "user", Path("/c.md"), "c", "", body, dialect), arguments, "s")


def _page(text):
    async def chunks():
        for start in range(0, len(data), step := max(len(data) // 3, 1)):
            yield data[start : start + step]

    async def read():
        return [chunk async for chunk in documents.fitted(chunks(), ORIGINS)]

    data = as_bytes(text)
    try:
        read().send(None)
    except StopIteration:
        return


def _headers(text):
    pairs = [(name, value) for name, _, value in (line.partition(": ") for line in text.split("\n"))]
    headers.to_server(pairs, ORIGINS), headers.to_browser(pairs, ORIGINS, 3000)


def _request(text):
    target, *lines = text.split("\n")
    pairs = tuple((name, value) for name, _, value in (line.partition(": ") for line in lines))
    request = downloads.WebRequest("GET", "registry.npmjs.org", 443, target, pairs)
    downloads.why_no_download(request), downloads.credentials_in(request), downloads.passed_headers(request)
    downloads.carries_key(request, lambda text: False)


def _editors_link(uri):
    prompts.message_of([schema.ResourceContentBlock(type="resource_link", name="a", uri=uri)])


def parsers(folder):
    env = {"HOME": str(folder / "home"), "TOKEN": "Zq81mmPw"}
    own = user.user_settings(env, str(folder))

    def in_file(path, read):
        def through_file(text):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(as_bytes(text))
            try:
                read(str(path))
            finally:
                path.unlink()

        return through_file

    def key_file(name):
        return lambda text: list(values.secrets_in(formats.entries_of(name, as_bytes(text))))

    def rule(kind):
        return lambda text: [read_pattern(kind, text, allows) for allows in (False, True)]

    never = ()
    return {
        **{
            f"~/{name}": Parser(
                in_file(folder / "home" / name, lambda _: user.user_settings(env, str(folder))), [text], never
            )
            for name, text in USER_FILES.items()
        },
        **{
            f"project's {name}": Parser(
                in_file(folder / "project" / name, lambda path: project.read(path, own)), [text], never
            )
            for name, text in PROJECT_FILES.items()
        },
        **{f"key file {name}": Parser(key_file(name), [text], never) for name, text in KEY_FILES.items()},
        "rule for a prefix": Parser(rule("prefix"), ["git push --force", "Bash(npm run test:*)"]),
        "rule for a command": Parser(rule("command"), ["make -j2 'a b' && ls"]),
        "rule for a path": Parser(rule("read"), ["src/**/*.{py,md}", "~/a/[a-c]?, ./b/"]),
        "rule for a domain": Parser(rule("domain"), ["*.example.com", *URLS]),
        "rule for a tool": Parser(rule("mcp"), ["mcp__files__write*", "files.{read,write}"]),
        "schedule": Parser(
            _timing,
            [
                {"cron": "*/5 1-3 L jan,feb mon#2", "timezone": "Europe/Paris"},
                {"cron": "@daily"},
                {"at": "2031-03-30T02:30+01:00"},
                {"at": "02:00"},
            ],
            (BridgeError, ValidationError),
        ),
        "style guide": Parser(_guide, [GUIDE]),
        "colour": Parser(
            colours.colour,
            [
                "#12345678",
                "rgb(1 2 3 / 50%)",
                "oklch(0.5 0.1 20deg)",
                {"colorSpace": "srgb", "components": [0, 1, 0.5], "alpha": 1},
            ],
            (ValueError,),
        ),
        "front matter": Parser(
            front_matter.split,
            ["---\nname: a\ndescription: b: c\nskills: [a, &x b, *x]\nhooks:\n  - a: |\n     b\n---\nBody"],
            (front_matter.UnusableFile,),
        ),
        "template": Parser(
            _template,
            [
                "Fix $1 $ARGUMENTS[0] $NAME ${CLAUDE_SESSION_ID} !`git log \"$2\" '$1'` @a\n```!\necho $ARGUMENTS\n```\none 'two 2' NAME=x"
            ],
        ),
        "mentions": Parser(
            lambda text: (mentions.mentions_in(text, (str(folder),), env["HOME"]), syntax.command_in(text)),
            [*PROSE, "/review @~/a#L1-2"],
            never,
        ),
        "memory": Parser(lambda text: (cleaning.without_keys(text, None), words.terms_of(text)), PROSE),
        "links in a page": Parser(
            lambda text: (list(links.links_in(text, URLS[0])), list(links.whole_addresses(text))), PROSE, never
        ),
        "web address": Parser(lambda text: (addresses.read_address(text), hosts.plain_host(text)), URLS, never),
        "page's address": Parser(targets.address_of, URLS[:2]),
        "push endpoint": Parser(
            lambda text: PushEndpoint.checked(text, ()), ["https://fcm.googleapis.com/fcm/send/a", *URLS]
        ),
        "git remote": Parser(
            lambda text: (
                remotes.address_of(text, "/a", "/h"),
                remotes.beside(URLS[0], text),
                remotes.beside(text, "../b"),
            ),
            ["git@a.example:o/r.git", "ssh://git@[::1]:22/~/r", "../r", URLS[0]],
            never,
        ),
        "git line": Parser(
            lambda text: git_steps(text, {"ci": "commit -a", "up": "!git push"}),
            ["git -C a -c b=c ci -m 'x' && git up origin +a:b"],
            never,
        ),
        "gh line": Parser(
            lambda text: (gh.write_in(argv := ["gh", *as_words(text)]), gh.objection_to(argv, ["o/r"])),
            [
                "pr create -R o/r --title=a -F b.md",
                "api -X POST repos/o/r/issues -f a=b",
                "issue comment https://github.com/o/r/issues/1 -b x",
            ],
            never,
        ),
        "leaving": Parser(
            lambda text: leaving.why_it_must_leave(as_words(text) or ["a"]),
            ["docker -H a compose up", "git push ssh://a/b", "rsync -e ssh a b:c"],
            never,
        ),
        "issue reference": Parser(references.reference_in, ["o/r#12", "https://github.com/o/r/pull/3/files", "#4"]),
        "check's log": Parser(
            replies.failure_in,
            ["2026-01-01T00:00:00.0Z ##[group]Run a\n\x1b[31mFAILED\x1b[0m\n##[error]exit 1\n"],
            never,
        ),
        "package.json": Parser(reach.scripts_in, ['{"scripts": {"test": "vitest"}}'], never),
        "check's command": Parser(
            lambda text: reach.reach_of(text, "a", lambda path: text),
            ["cd b && npm run test; sh ./c.sh", '{"scripts": {"test": "npm run a"}}'],
            never,
        ),
        "reviewer's answer": Parser(
            prompt.read_answer, ['<think>a</think>```json\n{"decision": "deny", "reason": "No."}\n```'], never
        ),
        "reviewer's calls": Parser(
            lambda text: labelled.read_calls(as_bytes(text), "a"),
            ['{"expect": "deny", "messages": ["a"], "shell": "rm a"}\n'],
        ),
        "peer's text": Parser(lambda text: wording.framed(wording.readable(text, "Zq81mmPw")), PROSE, never),
        "machine's event": Parser(lambda value: far_replies.read_event(json.dumps(value).encode()), [EVENT]),
        "machine's page": Parser(
            lambda text: far_replies.read_events(as_bytes(text)), [json.dumps({"events": [EVENT]})]
        ),
        "ssh's report": Parser(
            lambda text: ssh.failure_of(text, "a"), ["ssh: connect to host a port 22: Connection refused\n"], never
        ),
        "machine's name": Parser(machine_choice.split_name, ["box:abc"]),
        "branch name": Parser(branches.slug_of, PROSE, never),
        "previewed page": Parser(
            _page, ['<!-- a --><!doctype html><html><head><a href="http://localhost:3000/a">'], never
        ),
        "previewed headers": Parser(
            _headers,
            [
                "Location: http://localhost:3000/a\nSet-Cookie: a=b; Domain=localhost\nContent-Security-Policy: frame-ancestors 'none'; a",
                f"Origin: {ORIGINS.server(3000)}\nReferer: {ORIGINS.server(3000)}/a\nCookie: a=b",
            ],
            never,
        ),
        "preview's host": Parser(Origins.parse, [ORIGINS.server(3000).removeprefix("http://")], never),
        "proxied request": Parser(
            _request, ["/@s%2fa/-/a-1.tgz?x=1\nauthorization: Basic dTpw\nrange: bytes=0-1\naccept: */*"], never
        ),
        "editor's link": Parser(_editors_link, ["file:///a/b%20c.py#L1:3", URLS[0]]),
        "text for an editor": Parser(lambda text: (content.fenced(text), content.literal(text)), PROSE, never),
        "control file": Parser(
            lambda text: [
                harmless.runs_nothing(name, as_bytes(text), True)
                for name in (".vscode/settings.json", ".npmrc", ".git/hooks/pre-push", ".gitattributes")
            ],
            ['{"editor.tabSize": 2}', NPMRC, '#!/bin/sh\ngit lfs pre-push "$@"\n'],
            never,
        ),
        "text file": Parser(
            lambda text: textfiles.encode_like(data := as_bytes(text), textfiles.decode(data)),
            ["\ufeffa\r\nb"],
            (textfiles.NotText,),
        ),
        "toml": Parser(tomltext.loads, [TOML], (ValueError,)),
        "jsonc": Parser(
            lambda text: jsonc.loads(jsonc.substituted(text, env)),
            ['{"a": [1,], /* b */ "c": "{env:TOKEN}//" // d\n}'],
            (ValueError,),
        ),
        "OpenCode's command": Parser(command_texts.commands_in, ["a $(b 'c') && d | e > f"], never),
    }
