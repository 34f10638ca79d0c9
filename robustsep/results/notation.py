"""LaTeX from the plain notation of the formulations' docstrings, such as  ½‖w‖₂² + C Σ cᵢsᵢ."""

import re
from collections import Counter

SUBSCRIPTS = dict(zip("₀₁₂₃₄₅₆₇₈₉₊₋ᵢⱼₖ", "0123456789+-ijk"))
SUPERSCRIPTS = dict(zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")) | {"ᵀ": r"\top"}
GREEK = "alpha beta gamma delta varepsilon eta theta kappa lambda mu nu xi rho sigma tau varphi Phi"
SYMBOLS = {letter: f"\\{name}" for letter, name in zip("αβγδεηθκλμνξρστφΦ", GREEK.split())} | {
    "−": "-",
    "≤": r"\le",
    "≥": r"\ge",
    "≠": r"\ne",
    "∈": r"\in",
    "⪰": r"\succeq",
    "·": r"\cdot",
    "∞": r"\infty",
    "ℓ": r"\ell",
    "∘": r"\circ",
    "⟨": r"\langle",
    "⟩": r"\rangle",
    "…": r"\ldots",
    "¼": r"\tfrac{1}{4}",
    "½": r"\tfrac{1}{2}",
    "√": r"\surd",
    "*": "^{*}",  # a conjugate
    "\\": r"\backslash",
    "^": r"\wedge",
    "~": r"\sim",
    "<": r"\lt",
    ">": r"\gt",
    **{special: f"\\{special}" for special in "#$%&_{}"},
}
FENCES = {"‖": (r"\lVert", r"\rVert"), "|": (r"\lvert", r"\rvert")}

_SUBSCRIPT = f"[{''.join(SUBSCRIPTS)}]"
TOKEN = re.compile(
    rf"""(?P<sum>Σ+)
    | (?P<subscript>{_SUBSCRIPT}+ | (?<=‖)[∞*])
    | _(?P<named_subscript>[A-Za-z]{_SUBSCRIPT}*)
    | (?P<superscript>[{"".join(SUPERSCRIPTS)}]+)
    | (?P<function>[a-z]{{2,}}(?=\())
    | (?P<words>\ ?(?<![A-Za-z])[a-z]{{2,}}(?:\ [a-z]{{2,}})*(?![a-z(])\ ?)
    | (?P<symbol>[0-9.]+ | \S)""",
    re.VERBOSE,
)


def to_latex(text: str) -> str:
    """The formula in LaTeX. Two or more small letters are a word, and any other run of letters is a product."""
    pieces = []
    fences_seen: Counter[str] = Counter()
    for match in TOKEN.finditer(text):
        token = match[match.lastgroup or 0]
        if token in FENCES:
            pieces.append(FENCES[token][fences_seen[token] % 2])
            fences_seen[token] += 1
        else:
            pieces.append(_piece(match.lastgroup, token, following=text[match.end() :]))
    return re.sub(r" (?=[_^])", "", " ".join(pieces))


def _piece(kind: str | None, token: str, following: str) -> str:
    match kind:
        case "sum":
            return rf"\sum_{{{_indices(following, len(token))}}}"
        case "subscript":
            return "_{" + "".join(SUBSCRIPTS.get(sign, r"\infty" if sign == "∞" else sign) for sign in token) + "}"
        case "named_subscript":
            return f"_{{{to_latex(token)}}}"
        case "superscript":
            return "^{" + "".join(SUPERSCRIPTS[sign] for sign in token) + "}"
        case "function":
            return rf"\operatorname{{{token}}}"
        case "words":
            return rf"\text{{{token}}}"
    return SYMBOLS.get(token, token)


def _indices(summand: str, count: int) -> str:
    """A sum runs over the first indices that appear after it."""
    letters = dict.fromkeys(SUBSCRIPTS[sign] for sign in re.findall("[ᵢⱼₖ]", summand))
    return ",".join(list(letters)[:count])
