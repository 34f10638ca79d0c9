"""Read a lifted problem as a sum of losses of affine functions, however it was spelled.

Slack variables, variables that name a residual, and atoms that are applied to another's value are folded away.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from robustsep.atoms.tree.exponential import Logistic
from robustsep.atoms.tree.piecewise import ABS, POS, SQUARES, NonPositive, Piecewise, Zero
from robustsep.atoms.tree.quadratic import Norm
from robustsep.atoms.tree.rule import Rule
from robustsep.checker.tree.affine import ONE
from robustsep.checker.tree.lifting import Form, Term
from robustsep.data.arrays import Array
from robustsep.operators.local_rows import scaled_csr

NAMES: dict[Rule, str] = {POS: "pos", ABS: "abs", SQUARES: "square", Logistic(): "logistic", Norm(): "norm"}
NAMES |= {NonPositive(): "limit", Zero(): "equal"}
# What an atom makes of an inner function. A floor is a variable that is only known to be at least z.
COMPOSED = {
    ("square", "pos"): "squared pos",
    ("square", "floor"): "squared pos",
    ("square", "abs"): "square",
    ("square", "norm"): "square",
    ("square", "tube"): "squared tube",
    ("abs", "pos"): "pos",
    ("abs", "floor"): "pos",
    ("pos", "pos"): "pos",
    ("pos", "floor"): "pos",
    ("pos", "abs"): "tube",
}


@dataclass(frozen=True, eq=False)
class Part:
    """The column `outputs[i]` holds `gains[i]` times a function `kind` of zᵢ = Z[i] · x + offsets[i].

    Z[i] is `factors[i]` times the form's row `rows[i]`, without its constant and any variable that the row defines.
    """

    kind: str
    rows: Array
    Z: sp.csr_array
    offsets: Array
    factors: Array
    outputs: Array
    gains: Array
    parameter: float = 0.0  # the tube's half-width, or Huber's δ
    defined: Array | None = None  # the variables that the rows define

    @property
    def is_simple(self) -> bool:
        """Whether each row holds one column."""
        return bool((np.diff(self.Z.indptr) == 1).all())


def parts_of(form: Form) -> list[Part] | None:
    """Return the parts whose outputs are left for the objective, or None if the tree is not of this kind."""
    if not all(term.rule in NAMES or isinstance(term.rule, Piecewise) for term in form.terms):
        return None
    read = [(term, _as_written(form, term)) for term in form.terms]
    parts = [part for _, part in read if part.defined is not None]
    is_inner = ~form.is_variable
    for part in parts:
        is_inner[part.outputs] = True
    for _, part in sorted(read, key=lambda pair: not pair[0].rule.is_constraint):
        if not is_inner[part.Z.indices].any():
            parts += [part] if part.defined is None else []
            continue
        inner = next((other for other in parts if np.array_equal(_distinct(other), part.Z.indices)), None)
        if inner is None or not part.is_simple or (both := _composed(part, inner)) is None:
            return None
        if form.costs[inner.outputs].any() and part.kind != "limit":
            return None
        parts[parts.index(inner)] = both
    return parts


def _distinct(part: Part) -> Array:
    return part.outputs[:1] if part.kind == "norm" else part.outputs


def _as_written(form: Form, term: Term) -> Part:
    rows = term.slopes.ravel()
    block = form.matrix.take(rows)
    offsets = block.row_sums(block.ball[0] * (block.columns == ONE))
    block = block.entries(block.columns != ONE)
    kind, ones = NAMES.get(term.rule, "huber"), np.ones(len(rows))
    if not term.rule.is_constraint:
        delta = term.rule.pieces.hi / 2 if isinstance(term.rule, Piecewise) and kind == "huber" else 0.0
        outputs = np.repeat(term.t[:, 0], term.slopes.shape[1])
        return Part(kind, rows, block.matrix(form.width), offsets, ones, outputs, ones, delta)
    for columns in form.columns.values():
        if columns.size != len(rows) or len(block.rows) <= len(rows):
            continue
        is_own = (block.columns >= columns.min()) & (block.columns <= columns.max())
        own = block.entries(is_own)
        if np.array_equal(own.columns, columns.ravel()) and np.array_equal(own.rows, np.arange(len(rows))):
            factors = -1 / own.ball[0]
            if kind == "equal" or (factors > 0).all():
                Z = scaled_csr(block.entries(~is_own).matrix(form.width), factors)
                kind = "same" if kind == "equal" else "floor"
                return Part(kind, rows, Z, offsets * factors, factors, own.columns, ones, defined=own.columns)
    return Part(kind, rows, block.matrix(form.width), offsets, ones, np.zeros(len(rows), int), 0 * ones)


def _composed(outer: Part, inner: Part) -> Part | None:
    """Return outer(a · inner + c) as one part, if it is a known function."""
    a, c = outer.Z.data, outer.offsets
    if outer.kind == "limit":
        return replace(inner, kind="pos") if inner.kind == "floor" and (a < 0).all() and not c.any() else None
    if inner.kind == "same":
        changed = {"Z": scaled_csr(inner.Z, a), "offsets": a * inner.offsets + c, "factors": a * inner.factors}
        return replace(outer, rows=inner.rows, defined=inner.defined, **changed)
    kind = COMPOSED.get((outer.kind, inner.kind))
    if kind is None or (a <= 0).any() or c.any() and kind != "tube":
        return None
    gains = a * inner.gains
    widths = -c / gains if kind == "tube" else np.array([inner.parameter])
    if np.ptp(widths) or widths[0] < 0:
        return None
    outputs = np.broadcast_to(outer.outputs, inner.outputs.shape)
    gains = gains**2 if outer.kind == "square" else gains
    return replace(inner, kind=kind, outputs=outputs, gains=gains, parameter=float(widths[0]))
