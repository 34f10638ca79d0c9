"""CVXPY's affine atoms, applied to affine functions. Entries are numbered row by row throughout."""

from typing import Any

import numpy as np

from robustsep.atoms.tree.errors import Unsupported
from robustsep.atoms.tree.reading import MOVES, groups_of, kind_of, picks, spread
from robustsep.checker.tree.affine import Affine, require_within_limit
from robustsep.checker.tree.intervals import Interval
from robustsep.data.arrays import Array

PRODUCTS = {"multiply", "MulExpression", "kron", "convolve", "conv"}
KINDS = MOVES | PRODUCTS | {"AddExpression", "NegExpression", "DivExpression", "Sum", "Trace", "cumsum"}


def applied(node: Any, args: list[Affine], is_constant: list[bool]) -> Affine:
    """Return the node's functions from those of its arguments."""
    kind = kind_of(node)
    require_within_limit(node.size / 50, args[0].is_exact)  # even a sparse node's entries are numbered
    if kind in MOVES:
        return Affine.stacked(args).take(picks(node).ravel())
    if kind == "NegExpression":
        return -args[0]
    if kind in ("AddExpression", "multiply", "DivExpression"):
        args = [arg.take(spread(part.shape, node.shape)) for arg, part in zip(args, node.args)]
    if kind == "AddExpression":
        return Affine.stacked(args).added_into(np.tile(np.arange(node.size), len(args)), node.size)
    if kind in ("Sum", "Trace"):
        groups = groups_of(node) if kind == "Sum" else _diagonals(node.args[0].shape)
        return args[0].take(groups.ravel()).added_into(np.repeat(np.arange(node.size), groups.shape[1]), node.size)
    if kind == "cumsum":
        return _running_sums(node, args[0])
    if not is_constant[1] and (kind == "DivExpression" or not is_constant[0]):
        raise Unsupported("it multiplies or divides by a variable")
    if kind == "DivExpression":
        numerator = args[0]
        quotients = numerator.values / dense_values(args[1])[numerator.rows]
        return Affine(numerator.rows, numerator.columns, quotients, node.size)
    side = 0 if is_constant[0] else 1
    rows, columns, factors = _product_pattern(node, side, args[side])
    return Affine(rows.ravel(), columns.ravel(), factors, node.size).after(args[1 - side])


def dense_values(constants: Affine) -> Interval:
    """Return the values of functions that hold no variable."""
    zeros = Interval.of(np.zeros(constants.height), constants.is_exact)
    return zeros.replaced(constants.rows, constants.values)


def symmetric_part(z: Affine, size: int) -> Affine:
    places = np.arange(size * size)
    both = Affine.stacked([z, z]).added_into(np.r_[places, places.reshape(size, size).T.ravel()], z.height)
    return Affine(both.rows, both.columns, both.values * 0.5, z.height)


def _diagonals(shape: tuple[int, ...]) -> Array:
    return np.arange(int(np.prod(shape))).reshape(shape).diagonal(0, -2, -1).reshape(-1, shape[-1])


def _running_sums(node: Any, x: Affine) -> Affine:
    shape = node.args[0].shape
    places = np.arange(x.height).reshape(shape)
    lines = places.reshape(1, -1) if node.axis is None or not shape else np.moveaxis(places, node.axis, -1)
    require_within_limit(x.height * lines.shape[-1] / 2, x.is_exact)
    later, earlier = np.tril_indices(lines.shape[-1])
    return x.take(lines[..., earlier].ravel()).added_into(lines[..., later].ravel(), node.size)


def _product_pattern(node: Any, side: int, constant: Affine) -> tuple[Array, Array, Interval]:
    """List a product's terms: the entry that each adds to, the other factor's entry, and the constant's value."""
    kind, places = kind_of(node), constant.rows[:, None]
    if kind == "multiply":
        return places, places, constant.values
    left, right = (arg.shape for arg in node.args)
    if max(len(left), len(right)) > 2:
        raise Unsupported(f"{kind} has no rule for more than two dimensions")
    if kind == "MulExpression":
        inner = left[-1] if left else 1
        height = node.args[0].size // inner
        width = node.args[1].size // inner
        copies = np.arange(height if side else width)
    else:
        copies = np.arange(node.args[1 - side].size)
    require_within_limit(len(places) * len(copies), constant.is_exact)
    if kind == "MulExpression" and side == 0:
        rows = places // inner * width + copies
        columns = places % inner * width + copies
    elif kind == "MulExpression":
        rows = copies * width + places % width
        columns = copies * inner + places // width
    elif kind == "kron":
        first, second = (copies, places) if side else (places, copies)
        row = first // left[1] * right[0] + second // right[1]
        rows = row * node.shape[1] + first % left[1] * right[1] + second % right[1]
        columns = np.broadcast_to(copies, rows.shape)
    else:
        rows = places + copies
        columns = np.broadcast_to(copies, rows.shape)
    return rows, columns, constant.values.moved(lambda end: np.repeat(end, len(copies)))
