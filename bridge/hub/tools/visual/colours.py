"""The contrast of two CSS colours, as WCAG 2.2 and APCA define it."""

import math
from dataclasses import dataclass

from bridge.model.errors import InvalidInput

Channels = tuple[float, ...]

_WHITE: Channels = (1.0, 1.0, 1.0)
_WEIGHTS = (0.2126, 0.7152, 0.0722)
_THRESHOLDS = (
    ("Text, AA", 4.5),
    ("Text, AAA", 7),
    ("Large text (from 24 px, or 18.66 px bold), AA", 3),
    ("Large text, AAA", 4.5),
    ("Interface parts and graphics, AA", 3),
)
_APCA_WEIGHTS = (0.2126729, 0.7151522, 0.0721750)
_APCA_LEVELS = (
    (90, "any text"),
    (75, "body text"),
    (60, "short text, but not body text"),
    (45, "headlines and fine icons only"),
    (30, "placeholders, disabled text and solid shapes only"),
    (15, "dividers only"),
    (0, "nothing that must be seen"),
)


@dataclass(frozen=True, slots=True)
class _Colour:
    channels: Channels
    alpha: float
    clipped: bool

    def over(self, below: Channels) -> Channels:
        return tuple(self.alpha * own + (1 - self.alpha) * low for own, low in zip(self.channels, below, strict=True))


def _read(text: str, field: str) -> _Colour:
    from coloraide import Color  # It is slow to import, and most hubs never need it.

    try:
        colour = Color(text.strip()).convert("srgb")
        channels = colour.coords(nans=False)
        if not all(map(math.isfinite, channels)):
            raise ValueError(text)
    except (ValueError, OverflowError):
        raise InvalidInput(
            f"`{field}`: {text!r} is not a CSS colour. Give a value such as #1a73e8, rgb(0 0 0 / 60%), "
            "hsl(210 80% 40%), oklch(0.6 0.15 250) or navy, with any var() or calc() worked out."
        ) from None
    shown = tuple(min(1.0, max(0.0, each)) for each in channels)
    return _Colour(shown, colour.alpha(nans=False), clipped=not colour.in_gamut(tolerance=0.002))


def _luminance(channels: Channels) -> float:
    linear = (each / 12.92 if each <= 0.04045 else ((each + 0.055) / 1.055) ** 2.4 for each in channels)
    return sum(weight * each for weight, each in zip(_WEIGHTS, linear, strict=True))


def apca(text: Channels, background: Channels) -> float:
    """The lightness contrast Lc, with the constants of APCA-W3 0.0.98G-4g. It is negative for light on dark."""

    def luminance(channels: Channels) -> float:
        plain = sum(weight * math.pow(each, 2.4) for weight, each in zip(_APCA_WEIGHTS, channels, strict=True))
        return plain + math.pow(max(0.0, 0.022 - plain), 1.414)

    front, back = luminance(text), luminance(background)
    of_back, of_front = (0.56, 0.57) if back > front else (0.65, 0.62)
    raw = (math.pow(back, of_back) - math.pow(front, of_front)) * 1.14
    return 0.0 if abs(raw) < 0.1 else (raw - math.copysign(0.027, raw)) * 100


def _hex(channels: Channels) -> str:
    return "#" + "".join(f"{round(each * 255):02x}" for each in channels)


def contrast_report(foreground: str, background: str) -> str:
    front, back = _read(foreground, "foreground"), _read(background, "background")
    below = back.over(_WHITE)
    above = front.over(below)
    darker, lighter = sorted(map(_luminance, (above, below)))
    # Rounding this far down only takes off the error of floats. 4.499 must neither pass nor show as 4.50.
    hundredths = math.floor(round((lighter + 0.05) / (darker + 0.05) * 100, 8))
    lines = [f"{hundredths / 100:.2f}:1 for {_hex(above)} on {_hex(below)}"]
    lines += [f"{use}: {'pass' if hundredths >= least * 100 else 'fail'} (needs {least})" for use, least in _THRESHOLDS]
    lightness = math.trunc(apca(above, below) * 10) / 10
    suits = next(use for least, use in _APCA_LEVELS if abs(lightness) >= least)
    lines.append(f"APCA Lc {lightness:.1f}, enough for {suits}. WCAG conformance goes by the ratio.")
    if back.alpha < 1:
        lines.append("The background is translucent, and was laid over white. Over another colour the ratio differs.")
    if front.clipped or back.clipped:
        lines.append("A colour lies outside sRGB, and was clipped to it.")
    return "\n".join(lines)
