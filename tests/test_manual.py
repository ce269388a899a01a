import functools
import re
from urllib.parse import unquote, urlsplit

import click
import pytest
from markdown_it import MarkdownIt

from bridge.cli.main import main
from bridge.hub.settings.config import Config
from tests.release import surface
from tests.support.hosts import ROOT

README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").rglob("*.md"))


@functools.cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


@functools.cache
def anchors(page):
    """As GitHub makes them from the headings."""
    found = tokens(page)
    headings = [found[index + 1] for index, token in enumerate(found) if token.type == "heading_open"]
    titles = ["".join(part.content for part in heading.children) for heading in headings]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def relative_links(page):
    for token in tokens(page):
        for part in token.children or []:
            address = part.attrGet("href") or part.attrGet("src")
            if address and not (link := urlsplit(address)).scheme:
                yield (page.parent / unquote(link.path)).resolve() if link.path else page, link.fragment


def test_every_relative_link_and_anchor_resolves():
    broken = [
        f"{page.relative_to(ROOT)}: {target}#{anchor}"
        for page in [*ROOT.glob("*.md"), *PAGES]
        for target, anchor in relative_links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_the_readme_leads_to_every_page():
    assert PAGES
    assert set(PAGES) - {target for target, _ in relative_links(README)} == set()


@functools.cache
def code_in_the_manual():
    """Each line of a code block, and each piece of inline code."""
    found = [token for page in (README, *PAGES) for token in tokens(page)]
    blocks = (token.content.replace("\\\n", " ") for token in found if token.type == "fence")
    inline = (part.content for token in found for part in token.children or [] if part.type == "code_inline")
    return [*inline, *(line for block in blocks for line in block.splitlines())]


def is_a_command(line):
    command, words = main, re.findall(r"[^\s\[\]]+", line)
    while words and words[0] in getattr(command, "commands", ()):
        command = command.commands[words.pop(0)]
    if words and command is main.commands["pr"]:
        command = command.commands["create"]
    if isinstance(command, click.Group) and words and re.fullmatch(r"[a-z][a-z-]*", words[0]):
        return False
    options = {name for each in command.params for name in (*each.opts, *each.secondary_opts)} | {"--help"}
    return options.issuperset(word for word in words if re.match(r"--?[a-z]", word))


def test_every_command_that_is_shown_exists_with_its_options():
    unquoted = (re.sub(r"\"[^\"]*\"|'[^']*'", "TEXT", code) for code in code_in_the_manual())
    lines = [line for code in unquoted for line in re.findall(r"(?:^|\$ |&& |bin/)bridge ([^#|&]*)", code)]
    assert len(lines) > 100
    assert [line for line in lines if not is_a_command(line)] == []
    assert not any(map(is_a_command, ("rules erase", "run --nope", "nope")))


@pytest.mark.release
def test_every_route_that_is_shown_exists_and_every_event_is_shown():
    document = surface.openapi()
    routes = {
        (method.upper(), re.sub(r"{.*?}", "*", path)) for path, each in document["paths"].items() for method in each
    }
    named = filter(None, (re.match(r"([A-Z]+) (/api/[\w/.-]+)", code) for code in code_in_the_manual()))
    shown = {(each[1], re.sub(r"/[A-Z]+\b", "/*", each[2])) for each in named}
    assert shown - routes == {("GET", "/api/openapi.json")}

    models = (each.get("properties", {}) for each in document["components"]["schemas"].values())
    events = {fields["type"]["const"] for fields in models if {"type", "session", "time"} <= fields.keys()}
    assert "turn.ended" in events
    assert events - set(code_in_the_manual()) == {"usage.windows"}  # It never reaches a client.


def test_every_command_and_setting_is_in_its_reference():
    commands, settings = ((ROOT / "docs" / name).read_text() for name in ("cli.md", "configuration.md"))
    assert [name for name in main.commands if not re.search(rf"`{name}[` ]", commands)] == []
    assert [name for name in Config.model_fields if not re.search(rf"`\[?{name}\b", settings)] == []
