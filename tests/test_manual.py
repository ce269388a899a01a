import re
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

from tests.support.hosts import ROOT

README = ROOT / "README.md"
PAGES = sorted((ROOT / "docs").rglob("*.md"))


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text())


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
