"""What the ids of OpenAI's models say about them."""

FAST_WORDS = ("luna", "mini", "spark", "nano")
"""These mark a quick, cheap model, the best first."""
