"""The demo's checkout page, and the scene in which a design worker mends it."""

from bridge.scripted.script import Step

PHRASE = "design the checkout"
TASK = "Make the Pay button of checkout.html easy to read, and check the page in a browser."
DECISION = "Buttons that take money are deep teal, #0f6b62, with white text. We dropped orange: it read as a warning."
GUIDE = {
    "color": {"text": "#1c1917", "background": "#fafaf9"},
    "principles": ["One clear action on each page."],
}
CLASSES = '[design]\nhost = "other"\n'
"""The script cannot tell which host plays it, so the class names the other one."""

_PALE = "  button { background: #fdba74; }"
_TEAL = "  button { background: var(--color-accent, #0f6b62); }"
PAGE = f"""\
<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>Checkout</title>
<link rel="stylesheet" href=".bridge/style/tokens.css">
<style>
  body {{ margin: 0; font: 1.125rem/1.5 system-ui; color: var(--color-text); background: var(--color-background); }}
  main {{ max-width: 24rem; margin: 3rem auto; padding: 0 1rem; }}
  button {{ width: 100%; padding: 0.75rem; border: 0; border-radius: 0.5rem; font: inherit; color: white; }}
{_PALE}
</style>
<main>
  <h1>Checkout</h1>
  <p>Two items, less 10%: <strong>$45</strong></p>
  <button>Pay</button>
</main>
</html>
"""


def _tool(name: str, **arguments: object) -> Step:
    return {"mcp": ["bridge", name, arguments]}


def handing_out(is_routed: bool) -> Step:
    order = {"class": "design", "task": TASK}
    if is_routed:
        return _tool("route", **order, summary="Restyle the Pay button", confidence=0.9)
    return _tool("dispatch", **order, title="Restyle the Pay button")


def designing() -> list[Step]:
    opening = _tool("browser", action="navigate", url="checkout.html", width=640, height=360)
    audit = _tool("browser", action="axe")
    accent = {"color": {"accent": {"$value": "#0f6b62", "$description": "Buttons that take money"}}}
    return [
        _tool("recall", query="colour of payment buttons") | {"think": "Somebody may have decided this before."},
        _tool("style_guide"),
        opening,
        audit,
        {"read": "checkout.html"},
        {"edit": "checkout.html", "old": _PALE, "new": _TEAL},
        opening,
        audit,
        _tool("contrast", foreground="white", background="#0f6b62"),
        _tool("browser", action="screenshot"),
        _tool("style_propose", changes=accent, reason="Teal was chosen for buttons that take money, but has no token."),
    ]
