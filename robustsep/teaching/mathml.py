"""MathML from LaTeX. Browsers typeset it themselves, so the playground and the manual need no network."""

import re

from latex2mathml.converter import convert

# The converter knows the right-hand spellings only, or lets the left-hand ones stretch unevenly.
RESPELLINGS = {
    r"\\(?:[Bb]igg?l?|left)\\lVert": r"\\left\\|",
    r"\\(?:[Bb]igg?r?|right)\\rVert": r"\\right\\|",
    r"\\[lr]Vert": r"\\|",
    r"(?<!\\left)\\lvert|(?<!\\right)\\rvert": "|",
    r"\{aligned\}": "{align*}",
}


def to_mathml(latex: str, display: str = "inline") -> str:
    """A `math` element. `display` is "inline" or "block"."""
    for pattern, spelling in RESPELLINGS.items():
        latex = re.sub(pattern, spelling, latex)
    return convert(latex, display=display)
