"""Pass a multiplier from an affine node down to its arguments, as backpropagation passes a gradient."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from robustsep.atoms.lazy_cvxpy import cp
from robustsep.atoms.tree.reading import kind_of
from robustsep.checker.tree.lifting import lift
from robustsep.results.derivation.symbols import Product, Sum, bracketed, scaled
from robustsep.results.derivation.writing import Writer, key_text


def shaped(expression: Any, shape: tuple[int, ...]) -> Any:
    return expression if expression.shape == shape else cp.reshape(expression, shape, order="C")


def widened(node: Any, shape: tuple[int, ...]) -> Any:
    if node.shape == shape:
        return node
    return shaped(node, shape) if node.size == np.prod(shape) else cp.broadcast_to(node, shape)


def passed_down(node: Any, parts: Sum, writer: Writer) -> Iterator[tuple[Any, Sum]]:
    """Yield each argument with the multiplier that reaches it."""
    kind, args = kind_of(node), node.args
    side = int(len(args) > 1 and args[1].is_constant())  # of a product's constant
    if kind == "AddExpression":
        yield from ((widened(arg, node.shape), parts) for arg in args)
    elif kind == "NegExpression":
        yield args[0], scaled(parts, -1)
    elif kind in ("multiply", "DivExpression"):
        name = writer.constant(args[side]) if kind == "multiply" else writer.reciprocal(args[1])
        factor = args[side] if kind == "multiply" else 1 / args[1]
        if name.number:
            products = [part.times(name, _multiplied(part.value, factor, name)) for part in parts]
            yield widened(args[1 - side], node.shape), products
        else:
            yield args[1 - side], []
    elif kind == "MulExpression":
        name = writer.constant(args[side])
        yield args[1 - side], [_through_matrix(node, side, name, part) for part in parts if name.number]
    else:
        for place, arg in enumerate(args):
            if kind not in ("kron", "convolve", "conv") or place != side:
                adjoint = _matrix_of(node, place).T
                yield arg, [_moved(node, place, part, adjoint, writer) for part in parts]


def paired_with(node: Any, part: Product, writer: Writer) -> Product:
    """Return the inner product of a multiplier with a constant."""
    name = writer.constant(node)
    value = cp.sum(_multiplied(part.value, node, name)) if name.number else cp.Constant(0.0)
    both = part.times(name, value)
    is_data = any(name == "y" or name == "c" and name not in writer.legend for name in both.arrays)  # as on the slides
    if node.size == 1:
        return replace(both, scalars=both.scalars + both.arrays, arrays=())
    if not (name.arrays and part.arrays) or is_data and both.entry_text:
        return _summed(both, node.size)
    first, second = bracketed(name.array_text), bracketed(part.array_text)
    text = f"{first}ᵀ{second}" if node.ndim == 1 else f"tr({second})" if first == "I" else f"⟨{first}, {second}⟩"
    return replace(both, scalars=(*both.scalars, text), arrays=())


def _multiplied(value: Any, factor: Any, name: Product) -> Any:
    """Multiply by a constant, but for the number that its name carries."""
    if not (name.arrays or name.scalars):
        return value
    return cp.multiply(factor if name.number == 1 else factor / name.number, value)


def _summed(part: Product, count: int) -> Product:
    if not part.arrays:
        return replace(part, number=part.number * count, value=part.value / count)
    return replace(part, scalars=(*part.scalars, f"Σ {part.entry_text or bracketed(part.array_text)}"), arrays=())


def _through_matrix(node: Any, side: int, name: Product, part: Product) -> Product:
    left, right = node.args
    constant, other = node.args[side], node.args[1 - side]
    constant = constant if name.number == 1 else constant / name.number
    if node.ndim == 0:
        value = shaped(constant * part.value, other.shape)
    elif side == 0 and left.ndim == 2:
        value = constant.T @ part.value
    else:
        left_shape = left.shape if left.ndim == 2 else (1, left.size)
        right_shape = right.shape if right.ndim == 2 else (right.size, 1)
        grid = shaped(part.value, (left_shape[0], right_shape[1]))
        value = grid @ shaped(constant, right_shape).T if side else shaped(constant, left_shape).T @ grid
    both = part.times(name, shaped(value, other.shape))
    if node.size == 1:
        return both
    matrix = bracketed(name.array_text or "1")
    transposed = matrix[:-1] if matrix.endswith("ᵀ") else f"{matrix}ᵀ"
    multiplier = bracketed(part.array_text or "1")
    if side == 0 and matrix == "X" and node.ndim == 1 and part.entry_text is not None:
        text = f"Σ {part.entry_text}xᵢ"
    elif side == 0 and matrix == "1" and left.shape[-1] == 1:
        text = f"Σ {multiplier}ᵢ"
    elif side == 0:
        text = transposed + multiplier if left.ndim == 2 else f"{matrix} {multiplier}ᵀ"
    else:
        text = f"{multiplier} {transposed}" if left.ndim == 2 else f"{matrix} {multiplier}"
    return replace(both, arrays=(text,))


def _matrix_of(node: Any, place: int) -> Any:
    """Return the matrix by which an affine node acts on one of its arguments."""
    x = cp.Variable(node.args[place].shape)
    is_product = kind_of(node) in ("kron", "convolve", "conv")
    args = [
        x if k == place else arg if is_product else cp.Constant(np.zeros(arg.shape)) for k, arg in enumerate(node.args)
    ]
    form = lift(cp.Problem(cp.Minimize(0), [cp.Zero(node.copy(args))]))
    return form.matrix.matrix(form.width)[1:, 1:]


def _moved(node: Any, place: int, part: Product, adjoint: Any, writer: Writer) -> Product:
    kind, arg = kind_of(node), node.args[place]
    moved = replace(part, value=shaped(adjoint @ shaped(part.value, (node.size,)), arg.shape))
    text = part.array_text or "1"
    if kind in ("Promote", "broadcast_to") and arg.size < node.size:
        return _summed(moved, node.size) if arg.size == 1 else replace(moved, arrays=(f"Σ {bracketed(text)}ᵢ",))
    if kind in ("Sum", "reshape", "Promote", "broadcast_to") or kind == "transpose" and not part.arrays:
        return moved
    if kind in ("index", "special_index"):
        is_unit = node.size == 1 and not part.arrays
        return replace(moved, arrays=(f"e[{key_text(node)}]" if is_unit else f"pad({text}, {key_text(node)})",))
    if kind in ("Hstack", "Vstack", "Concatenate"):
        return replace(moved, arrays=(f"block({text}, {place + 1})",)) if part.arrays else moved
    forms = {"Trace": "I", "transpose": f"{bracketed(text)}ᵀ", "diag_vec": f"diag({text})", "diag_mat": f"diag({text})"}
    return replace(moved, arrays=(forms.get(kind, f"{kind}ᵀ({text})"),))
