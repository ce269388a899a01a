import pytest

from bridge.hub.tools.visual.colours import contrast_report


@pytest.mark.parametrize(
    ("foreground", "background", "ratio"),
    [
        ("black", "white", "21.00"),
        ("#FFF", " #000 ", "21.00"),
        ("#767676", "white", "4.54"),
        ("#777", "white", "4.47"),  # 4.478
        ("rgb(255, 0, 0)", "hsl(0 0% 100%)", "3.99"),  # 3.998
        ("oklch(62.8% 0.2577 29.23)", "white", "3.99"),
        ("rgb(0 0 0 / 60%)", "white", "5.74"),  # #666
        ("#00000099", "transparent", "5.74"),
        ("transparent", "navy", "1.00"),
    ],
)
def test_the_ratio_is_never_rounded_up(foreground, background, ratio):
    assert contrast_report(foreground, background).startswith(f"{ratio}:1 ")


@pytest.mark.parametrize(
    ("foreground", "verdicts"),
    [
        ("#595959", "pass pass pass pass pass"),
        ("#767676", "pass fail pass pass pass"),
        ("#777777", "fail fail pass fail pass"),
        ("#959595", "fail fail fail fail fail"),  # 2.995
    ],
)
def test_each_use_has_its_threshold(foreground, verdicts):
    lines = contrast_report(foreground, "white").splitlines()[1:6]
    assert [line.split(": ")[1][:4] for line in lines] == verdicts.split()


def test_assumptions_are_stated():
    assert "laid over white" in contrast_report("black", "#0008")
    assert "clipped" in contrast_report("oklch(0.7 0.4 150)", "white")


@pytest.mark.parametrize("colour", ["", "var(--ink)", "#12", "currentcolor", "oklch(1e300 1e300 0)"])
async def test_what_is_no_colour_gets_an_error(agent, colour):
    reply = await agent.tool("contrast", foreground="red", background=colour)
    assert not reply.accepted
    assert reply.text.startswith(f"`background`: {colour!r} is not a CSS colour")
