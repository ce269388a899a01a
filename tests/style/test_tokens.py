import json
import re

import pytest
from markdown_it import MarkdownIt

from bridge.hub.style.document import as_json, merge_patch
from bridge.hub.style.exports import exports, is_untouched
from bridge.hub.style.tokens import Guide
from bridge.hub.tools.visual.colours import apca
from bridge.model.errors import InvalidInput
from bridge.model.validation import in_plain_words

SHADOW = {"color": "#0003", "offsetX": 0, "offsetY": "1px", "blur": "2px"}
BODY = {"fontFamily": "Inter, sans-serif", "fontSize": "1rem", "lineHeight": 1.5}


def values(document):
    return {name: each.value for name, each in Guide.of(document).tokens.items()}


@pytest.mark.parametrize(
    ("name", "given", "type", "css"),
    [
        ("a", "#0F6B62", "color", "#0f6b62"),
        ("a", " navy ", "color", "#000080"),
        ("a", "rgb(0 0 0 / 60%)", "color", "rgb(0 0 0 / 0.6)"),
        ("a", "hsl(210, 80%, 40%)", "color", "hsl(210 80% 40%)"),
        ("a", "oklch(62.8% 0.25 none)", "color", "oklch(0.628 0.25 none)"),
        ("a", "color(display-p3 1 0 0)", "color", "color(display-p3 1 0 0)"),
        ("a", {"colorSpace": "srgb", "components": [0.5, 0, 1]}, "color", "color(srgb 0.5 0 1)"),
        ("a", "-.5rem", "dimension", "-0.5rem"),
        ("a", {"value": 100, "unit": "px"}, "dimension", "100px"),
        ("space", 0, "dimension", "0px"),
        ("a", "150ms", "duration", "150ms"),
        ("leading", 1.5, "number", "1.5"),
        ("weight", "black", "fontWeight", "900"),
        ("font", "'Source Sans 3', system-ui", "fontFamily", '"Source Sans 3", system-ui'),
        ("a", [0.5, 0, 1, 1], "cubicBezier", "cubic-bezier(0.5, 0, 1, 1)"),
        ("a", {"$value": BODY}, "typography", '400 1rem/1.5 "Inter", sans-serif'),
        ("a", [SHADOW | {"inset": True}], "shadow", "inset 0px 1px 2px 0px rgb(0 0 0 / 0.2)"),
        ("a", {"$value": {"color": "red", "width": "1px", "style": "solid"}}, "border", "1px solid #ff0000"),
        ("a", [{"color": "red", "position": 42}], "gradient", "#ff0000 100%"),
    ],
)
def test_a_value_as_people_write_it_becomes_a_typed_token(name, given, type, css):
    guide = Guide.of({name: given})
    assert (guide.tokens[name].type, guide.tokens[name].value) == (type, css)
    assert Guide.of(json.loads(as_json(guide.document))) == guide


def test_the_file_has_the_formats_own_spelling():
    guide = Guide.of({"principles": ["Quiet\r\nby\U000e0041 default"], "c": "hsl(0 100% 50% / .5)", "s": "4px"})
    red = {"colorSpace": "hsl", "components": [0, 100, 50], "alpha": 0.5, "hex": "#ff0000"}
    assert json.loads(as_json(guide.document)) == {
        "c": {"$type": "color", "$value": red},
        "s": {"$type": "dimension", "$value": {"value": 4, "unit": "px"}},
        "$extensions": {"bridge": {"principles": ["Quiet by default"]}},
    }


def test_every_kind_of_reference_is_resolved():
    assert values(
        {
            "base": {"$type": "color", "$root": "red", "edge": "blue"},
            "loud": {"$extends": "{base}", "edge": "{base.$root}"},
            "whole": {"$ref": "#/loud/edge/$value"},
            "part": {"$type": "number", "$value": {"$ref": "#/base/edge/$value/components/2"}},
        }
    ) == {
        **dict.fromkeys(("base.$root", "loud.$root", "loud.edge", "whole"), "#ff0000"),
        "base.edge": "#0000ff",
        "part": "1",
    }


@pytest.mark.parametrize(
    ("document", "said"),
    [
        ({"a": "{b}", "b": "{a}"}, "a → b → a"),
        ({"a": "{nowhere}"}, "not a token"),
        ({"a": {"$type": "color", "$value": "{b}"}, "b": "1px"}, "needs a color"),
        ({"a": {"$extends": "{b}"}, "b": {"$extends": "{a}"}}, "extends itself"),
        ({"a": {"b": {"$extends": "{a}"}}}, "extends itself"),
        ({"a": {"$type": "number", "$value": {"$ref": "#/a/$value/$ref/x"}}}, "does not exist"),
        ({"a": {"$value": "red", "b": "blue"}}, "cannot also hold"),
        ({"a.b": "red"}, "cannot name"),
        ({"a\nb": "red"}, "cannot name"),
        ({"onAccent": "red", "on": {"accent": "red"}}, "would both be --on-accent"),
        ({"color": {"a": "red; } body { color: red"}}, "must be a CSS colour"),
        ({"color": {"a": "oklch(1e300 1e300 0)"}}, "three components"),
        ({"font": 'x"; } </style>'}, "names of fonts"),
        ({"a": "url(https://example.com)"}, "no CSS colour"),
        ({"space": 16}, "px or rem"),
        ({"a": {"$type": ["color"], "$value": "red"}}, "The types are"),
        ({"a": {"value": "red"}}, "dollar sign"),
        ({"principles": {"a": "b"}}, "list of at most"),
        (json.loads('{"a":' * 40 + "1" + "}" * 40), "levels deep"),
        (
            {"s0": [SHADOW]} | {f"s{n + 1}": {"$type": "shadow", "$value": [f"{{s{n}}}"] * 9} for n in range(25)},
            "longer",
        ),
    ],
)
def test_what_is_wrong_is_named(document, said):
    with pytest.raises(InvalidInput, match=re.escape(said)) as raised:
        Guide.of(document)
    assert in_plain_words(str(raised.value)) == str(raised.value)  # The doors must not take a token for a field.


def test_a_gap_does_not_take_the_place_of_tailwinds_container_of_that_name():
    assert "--max-width-md: var(--container-md);" in exports(Guide.of({"space": {"md": "1rem"}}))["tailwind.css"]


@pytest.mark.parametrize(
    ("target", "patch", "result"),
    [
        ({"a": "b", "b": "c"}, {"a": None}, {"b": "c"}),
        ({"a": [{"b": "c"}]}, {"a": [1]}, {"a": [1]}),
        ({"e": None}, {"a": 1}, {"e": None, "a": 1}),
        ([1, 2], {"a": "b", "c": None}, {"a": "b"}),
        ({}, {"a": {"bb": {"ccc": None}}}, {"a": {"bb": {}}}),
    ],
)
def test_merge_patch_follows_rfc_7396(target, patch, result):
    assert merge_patch(target, patch) == result


def test_a_new_colour_replaces_all_of_the_old_one_and_keeps_its_description():
    old = Guide.of({"a": {"$value": "#0008", "$description": "Veil"}, "b": "{a}", "c": "red"})
    for patch in ("oklch(0.5 0 0)", {"colorSpace": "oklch", "components": [0.5, 0, 0]}):
        changed = old.change_to(old.patched({"a": patch})).tokens
        assert [(each.name, each.after.value) for each in changed] == [(name, "oklch(0.5 0 0)") for name in "ab"]
        assert changed[0].after.description == "Veil"


def test_the_files_hold_the_tokens_and_no_markup_of_theirs():
    markup = "--> */ <script>x</script> | ![a](http://example.com/a) `"
    color = {"onAccent": {"$value": "#fff", "$description": markup}, "*/ <b>": "{color.onAccent}"}
    rest = {"space": {"m": "1rem"}, "font": {"size": {"l": "2rem"}}, "radius": {"s": "4px"}, "body": {"$value": BODY}}
    files = exports(Guide.of({"principles": ["# Loud", "1. First", "---", markup], "color": color, **rest}))
    assert "  --color-on-accent: #ffffff;\n  --color-b: var(--color-on-accent);\n" in files["tokens.css"]
    theme = dict(re.findall(r"(--[\w-]+): (.+);", files["tailwind.css"]))
    assert [*theme][:6] == ["--color-on-accent", "--color-b", "--spacing-m", "--text-l", "--radius-s", "--text-body"]
    assert (theme["--color-b"], theme["--text-body--line-height"]) == ("#ffffff", "1.5")
    html = MarkdownIt().enable("table").render(files["DESIGN.md"])
    tags = {"h1", "h2", "p", "ul", "li", "code", "table", "thead", "tbody", "tr", "th", "td"}
    assert (set(re.findall(r"<(\w+)", html)), html.count("<h1"), html.count("&lt;script")) == (tags, 1, 2)
    for text in files.values():
        assert is_untouched(text.replace("\n", "\r\n").replace("  ", "\t").replace('"', "'"))
        assert not is_untouched(text.replace("1rem", "2rem"))


@pytest.mark.parametrize(
    ("text", "background", "lc"),
    [
        ("888", "fff", 63.056469930209424),
        ("fff", "888", -68.54146436644962),
        ("000", "aaa", 58.146262578561334),
        ("aaa", "000", -56.24113336839742),
        ("123", "def", 91.66830811481631),
        ("def", "123", -93.06770049484275),
        ("123", "444", 8.32326136957393),
        ("444", "123", -7.526878460278154),
        ("fff", "fff", 0),
    ],
)
def test_apca_gives_the_published_values(text, background, lc):
    assert apca(*([int(digit, 16) / 15 for digit in each] for each in (text, background))) == pytest.approx(lc)
