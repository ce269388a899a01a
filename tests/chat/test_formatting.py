import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bridge.chat.formatting import pieces, utf16_length
from tests.support.telegram_server import visible_text

DIALECTS = ["whatsapp", "telegram"]
WIDE = "word " * 9 + "end"


@pytest.mark.parametrize(
    ("markdown", "whatsapp", "telegram"),
    [
        ("**a** *b* ~~c~~ `d`", "*a* _b_ ~c~ `d`", "<b>a</b> <i>b</i> <s>c</s> <code>d</code>"),
        ("# Use **the** `x`", "*Use the* `x`", "<b>Use the </b><code>x</code>"),
        ("**a\nb**", "*a*\n*b*", "<b>a\nb</b>"),
        ("<b>1 & 2</b>", "<b>1 & 2</b>", "&lt;b&gt;1 &amp; 2&lt;/b&gt;"),
        ("> a\n> > b", "> a\n\n> b", "<blockquote>a\n\nb</blockquote>"),
        ("```py\n  a<*b*\n```", "```\n  a<*b*\n```", '<pre><code class="language-py">  a&lt;*b*</code></pre>'),
        ('```"><a\nb', '"><a\n```\nb\n```', '"&gt;&lt;a\n<pre>b</pre>'),
        ("````\n```\n````", "```\n\u200b`\u200b`\u200b`\u200b\n```", "<pre>```</pre>"),
        ("|a|b|\n|-|-|\n|日本|2|", "```\na     b\n----  -\n日本  2\n```", "<pre>a     b\n----  -\n日本  2</pre>"),
        (f"|a|b|\n|-|-|\n|1|{WIDE}|", f"*a*: 1\n*b*: {WIDE}", f"<b>a</b>: 1\n<b>b</b>: {WIDE}"),
        ("|a|\n|-|\n|`x | y`|", "```\n|a|\n|-|\n|\u200b`x | y`|\n```", "<pre>|a|\n|-|\n|`x | y`|</pre>"),
    ],
)
def test_markdown_becomes_each_services_markup(markdown, whatsapp, telegram):
    assert [piece.replace("\u200b", "") for piece in pieces(markdown, "whatsapp", 4096)] == [
        whatsapp.replace("\u200b", "")
    ]
    assert pieces(markdown, "whatsapp", 4096)[0].count("```") == whatsapp.count("```")
    assert pieces(markdown, "telegram", 4096) == [telegram]


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize(
    ("markdown", "text"),
    [
        ("[https://bank.test](https://other.test/x)", "https://bank.test (https://other.test/x)"),
        ("<https://a.test/x>", "https://a.test/x"),
        ('![chart](https://a.test/c.png "Sales")', 'chart (https://a.test/c.png) "Sales"'),
        ("[a](https://\u0430pple.test)", "a (https://xn--pple-43d.test)"),
        ("see [a][1]\n\n[1]: https://a.test\n[^2]: note", "see [a][1]\n\n[1]: https://a.test\n[^2]: note"),
        ("3. a\n   - b\n     - c\n       d\n3. e", "3. a\n   • b\n      • c\n         d\n4. e"),
        ("[a&#x202E;](https://a.test)", "a[U+202E] (https://a.test)"),
        ("half \ud83d", "half \ufffd"),
    ],
)
def test_links_show_their_address_and_lists_their_depth(markdown, text, dialect):
    assert pieces(markdown, dialect, 4096) == [text]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_blank_text_gives_no_message(dialect):
    assert pieces(" \n\n", dialect, 100) == pieces("```\n\n```", dialect, 100) == []


def test_a_cut_prefers_the_end_of_a_paragraph():
    assert pieces("one two three four\n\nfive six seven", "whatsapp", 30) == ["one two three four", "five six seven"]


def test_a_fence_is_closed_and_opened_again_with_its_indentation():
    lines = [f"    line({number})" for number in range(500)]
    parts = pieces("```python\n" + "\n".join(lines) + "\n```", "whatsapp", 300)
    assert all(part.startswith("```\n") and part.endswith("\n```") for part in parts)
    assert [line for part in parts for line in part.split("\n")[1:-1]] == lines


@pytest.mark.parametrize("character", ["x", "😀", "👩🏽\u200d💻", "🇧🇷", "e\u0301", "1\ufe0f\u20e3", "&"])
@pytest.mark.parametrize("most", [99, 4096])
def test_a_huge_line_is_cut_between_whole_characters(character, most):
    parts = pieces(character * 5000, "telegram", most)
    assert all(most - 8 < utf16_length(part) <= most for part in parts[:-1])
    counts = [visible_text(part).count(character) for part in parts]
    assert [visible_text(part) for part in parts] == [character * count for count in counts]
    assert sum(counts) == 5000


@pytest.mark.parametrize("markdown", ["> " * 200 + "deep", "- " * 200 + "deep", "*a " * 3000 + "deep" + " a*" * 3000])
def test_nesting_past_the_parsers_limit_is_kept(markdown):
    assert "deep" in "".join(pieces(markdown, "telegram", 4096))


def test_a_limit_with_no_room_for_text_is_an_error():
    with pytest.raises(ValueError, match="no room"):
        pieces("```\ncode\n```", "telegram", 5)


# Greek letters stand for content: Markdown gives them no meaning, so all must arrive, in order.
SYNTAX = ["\n", "\n\n", " ", "    ", "*", "**", "_", "~~", "`", "```", "\n```\n", "\n```py\n", "\n> ", "\n- ", "\n1. "]
SYNTAX += ["\n  - ", "\n# ", "[", "]", "](http://a.test)", "![", "<", ">", "&", "&lt;", "\\", "\r", "😀", "\n---\n"]
WORDS = st.text("βγδλ", min_size=1, max_size=8) | st.integers(50, 300).map(lambda length: "λ" * length)
DOCUMENTS = st.lists(WORDS | st.sampled_from(SYNTAX) | st.sampled_from(SYNTAX), max_size=80).map("".join)


def content(text):
    return re.findall("[βγδλ😀]", text)


def check(markdown, dialect, most):
    parts = pieces(markdown, dialect, most)
    for part in parts:
        assert utf16_length(part) <= most
        assert (visible_text(part) if dialect == "telegram" else part).strip()
        assert dialect == "telegram" or (part.count("```") % 2 == 0 and "````" not in part)
    return "".join(parts)


@settings(max_examples=400, deadline=None)
@given(DOCUMENTS, st.sampled_from(DIALECTS), st.integers(80, 400))
def test_every_piece_fits_and_is_valid_and_nothing_is_lost(markdown, dialect, most):
    assert content(check(markdown, dialect, most)) == content(markdown)


@settings(deadline=None)
@given(st.text(max_size=500), st.sampled_from(DIALECTS))
def test_any_text_gives_valid_pieces_that_hold_what_one_message_would(text, dialect):
    read = visible_text if dialect == "telegram" else str
    cut, whole = (re.sub(r"[\W_]", "", read(check(text, dialect, most))) for most in (80, 100_000))
    assert cut == whole


@settings(deadline=None)
@given(st.lists(st.lists(WORDS, min_size=1, max_size=4), max_size=5), st.sampled_from(DIALECTS))
def test_every_cell_of_a_ragged_table_arrives(rows, dialect):
    markdown = "|a|b|\n|-|-|\n" + "\n".join(f"|{'|'.join(row)}|" for row in rows)
    assert content(check(markdown, dialect, 120)) == content(markdown)
