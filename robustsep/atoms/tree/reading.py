"""Which rule a node or a constraint of CVXPY has, and how its arguments are laid out in the rule's rows."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from robustsep.atoms.lazy_cvxpy import cp
from robustsep.atoms.losses.huber import Huber
from robustsep.atoms.tree import exponential, quadratic, spectral
from robustsep.atoms.tree.errors import Unsupported
from robustsep.atoms.tree.piecewise import ABS, POS, SQUARES, MaxNorm, NonPositive, Piecewise, SumLargest, Zero
from robustsep.atoms.tree.rule import Rule
from robustsep.data.arrays import LARGEST_VALUE, Array, dense
from robustsep.data.errors import InputError

# Nodes that only move entries, and those that leave real entries as they are.
MOVES = {"index", "special_index", "reshape", "transpose", "Promote", "broadcast_to", "Hstack", "Vstack"}
MOVES |= {"Concatenate", "diag_vec", "diag_mat", "upper_tri"}
WRAPPERS = {"conj", "real", "nonneg_wrap", "nonpos_wrap", "psd_wrap", "nsd_wrap", "symmetric_wrap", "hermitian_wrap"}
SPELLINGS = {"Power": "power", "PowerApprox": "power", "PnormApprox": "Pnorm", "HuberAtom": "huber", "trace": "Trace"}
ATTRIBUTES = {"nonneg", "pos", "nonpos", "neg", "symmetric", "PSD", "NSD", "diag", "sparsity", "bounds"}

# Each name's rule, and −1 for a concave atom.
ENTRYWISE: dict[str, tuple[Rule, int]] = {
    "abs": (ABS, 1),
    "logistic": (exponential.Logistic(), 1),
    "exp": (exponential.Exp(), 1),
    "log": (exponential.NegativeLog(), -1),
    "entr": (exponential.NegativeEntropy(), -1),
    "rel_entr": (exponential.RelativeEntropy(), 1),
}
POWERS: dict[float, tuple[Rule, int]] = {2: (SQUARES, 1), 0.5: (quadratic.NegativeRoot(), -1)}
ALONG_AN_AXIS: dict[str, Rule] = {
    "norm1": ABS,
    "norm_inf": MaxNorm(),
    "max": SumLargest(),
    "log_sum_exp": exponential.LogSumExp(),
}


@dataclass(frozen=True, eq=False)
class Application:
    """A node's entries are `sign` times the rule's value on rows of its arguments.

    `layout` has the rule's rows, as places among the arguments' entries laid end to end.
    """

    rule: Rule
    args: tuple[Any, ...]
    layout: Array
    sign: int = 1
    is_entrywise: bool = False


@dataclass(frozen=True, eq=False)
class Requirement:
    """A constraint as a rule. `source` is the user's constraint, if it is one, and `kept` its finite entries."""

    application: Application
    source: Any = None
    kept: Array | None = None


def kind_of(node: Any) -> str:
    """Return the name of a node's class. A user's own class has no name that a rule knows, whatever it is called."""
    kind: Any = type(node)
    return _name_of(kind)


@functools.cache
def _name_of(kind: type) -> str:
    name = SPELLINGS.get(kind.__name__, kind.__name__)
    return name if kind.__module__.startswith("cvxpy.") else f"{kind.__module__}.{name}"


def value_of(leaf: Any) -> Any:
    """Return a constant's or a parameter's value, dense or sparse."""
    value = leaf.value_sparse if getattr(leaf, "sparse_idx", None) is not None else leaf.value
    if value is None:
        raise InputError(f"The parameter {leaf.name()} has no value.")
    if np.iscomplexobj(value):
        raise Unsupported("it has complex numbers")
    return value


def picks(node: Any) -> Array:
    """For a node that only moves entries: which entry of its arguments lands where, or −1 for a zero."""
    starts = np.cumsum([1, *(arg.size for arg in node.args)])
    numbers = [np.arange(s, s + arg.size, dtype=float).reshape(arg.shape) for s, arg in zip(starts, node.args)]
    return np.asarray(dense(node.numeric(numbers))).astype(int).reshape(node.shape) - 1


def spread(shape: tuple[int, ...], wider: tuple[int, ...]) -> Array:
    """Return which entry lands where when one shape is broadcast to another."""
    places = np.arange(math.prod(shape))
    return places if shape == wider else np.broadcast_to(places.reshape(shape), wider).ravel()


def rewritten(node: Any) -> Any | None:
    """Return the same function in atoms that have rules, or None if the node needs no rewriting."""
    args = node.args
    match kind_of(node):
        case kind if kind in WRAPPERS:
            return args[0]
        case "kl_div":
            return cp.rel_entr(*args) - args[0] + args[1]
        case "log1p":
            return cp.log(1 + args[0])
        case "max" if args[0].size == node.size:
            return cp.reshape(args[0], node.shape, order="C")
        case "min":
            return -cp.max(-args[0], axis=node.axis, keepdims=node.keepdims)
        case "minimum":
            return -cp.maximum(*(arg if _is_number(arg, 0) else -arg for arg in args))
        case "power" if _number(node.p) == 1:
            return args[0]
        case "huber" if _number(node.M) == 0:
            return 0 * args[0]
        case "sum_largest" if _number(node.k) >= args[0].size // node.size:
            return cp.sum(args[0], axis=getattr(node, "axis", None), keepdims=getattr(node, "keepdims", False))
        case "quad_over_lin" if args[1].is_constant() and not _is_number(args[1], 1):
            return node.copy([args[0], cp.Constant(1.0)]) / args[1]
        case "QuadForm" if (diagonal := _diagonal_of(args[1])) is not None:
            return diagonal @ cp.square(cp.vec(args[0], order="C"))
    return None


def application_of(node: Any) -> Application:
    """Return the rule of a node that is not affine, or raise Unsupported."""
    kind, args = kind_of(node), tuple(node.args)
    if kind in ENTRYWISE:
        return _entrywise(*ENTRYWISE[kind], args, node.shape)
    if kind in ALONG_AN_AXIS:
        return _along_axis(ALONG_AN_AXIS[kind], node)
    match kind:
        case "power" if _number(node.p) in POWERS:
            return _entrywise(*POWERS[_number(node.p)], args[:1], node.shape)
        case "huber" if _number(node.M) <= LARGEST_VALUE:
            return _entrywise(Piecewise(Huber(delta=_number(node.M)).pieces), 1, args[:1], node.shape)
        case "maximum":
            others = tuple(arg for arg in args if not _is_number(arg, 0))
            is_hinge = len(others) == 1
            return _entrywise(POS if is_hinge else SumLargest(), 1, others if is_hinge else args, node.shape)
        case "Pnorm" if node.p == 2 and getattr(node, "original_p", 2) == 2:
            return _along_axis(quadratic.Norm(), node)
        case "sum_largest":
            return _along_axis(SumLargest(_number(node.k)), node)
        case "quad_over_lin" if _is_number(args[1], 1):
            return _along_axis(SQUARES, node)
        case "quad_over_lin":
            layout = _along_axis(SQUARES, node).layout
            return Application(quadratic.QuadOverLin(), args, np.c_[layout, np.full(len(layout), args[0].size)])
        case "normNuc" | "sigma_max" if args[0].ndim == 2:
            return _whole(spectral.MatrixNorm(args[0].shape, kind == "normNuc"), args[0])
        case "lambda_max" if args[0].ndim == 2:
            return _whole(spectral.LargestEigenvalue(args[0].shape), args[0])
        case "log_det" if args[0].ndim == 2:
            return _whole(spectral.NegativeLogDet(args[0].shape), args[0], sign=-1)
    power = f" with p = {_number(node.p):g}" if kind in ("power", "Pnorm") else ""
    name = {"Pnorm": "pnorm", "GeoMean": "geo_mean", "GeoMeanApprox": "geo_mean", "MatrixFrac": "matrix_frac"}
    raise Unsupported(f"the atom {name.get(kind, kind)}{power} has no rule")


def implied_by(node: Any) -> list[Requirement]:
    """Return what CVXPY requires of an atom's argument beyond the rule's own domain."""
    if kind_of(node) == "lambda_max" and not node.args[0].is_symmetric() and node.args[0].size > 1:
        return list(requirements_of(cp.upper_tri(node.args[0]) == cp.upper_tri(node.args[0].T)))
    return []


def requirements(problem: Any) -> Iterator[Requirement]:
    """Yield every constraint, and then those that are attributes of variables."""
    for constraint in problem.constraints:
        for requirement in requirements_of(constraint):
            yield Requirement(requirement.application, constraint, requirement.kept)
    for variable in problem.variables():
        for constraint in attributes_of(variable):
            yield from requirements_of(constraint)


def requirements_of(constraint: Any) -> Iterator[Requirement]:
    """Yield a constraint as z ≤ 0, z = 0 or Z ⪯ 0, or nothing if all its limits are infinite."""
    kind, args = kind_of(constraint), constraint.args
    if kind == "PSD" and args[0].ndim == 2:
        yield Requirement(_whole(spectral.Semidefinite(args[0].shape), -args[0]))
        return
    kept = None
    match kind:
        case "Inequality" if (kept := _finite_entries(constraint)) is not None:
            if not len(kept):
                return
            lesser, greater = (_entries(arg, constraint.shape, kept) for arg in args)
            z = lesser - greater
        case "Inequality" | "NonPos" | "Equality" | "Zero":
            z = constraint.expr
        case "NonNeg":
            z = -args[0]
        case "SOC":
            z = (cp.norm(args[1], 2, axis=constraint.axis) if args[1].ndim == 2 else cp.norm(args[1], 2)) - args[0]
        case "ExpCone":
            z = args[0] + cp.rel_entr(args[1], args[2])
        case _:
            raise Unsupported(f"the constraint {kind} has no rule")
    rule = Zero() if kind in ("Equality", "Zero") else NonPositive()
    yield Requirement(_entrywise(rule, 1, (z,), z.shape), kept=kept)


def attributes_of(variable: Any) -> list[Any]:
    """Return the constraints that a variable was declared with. `places_of` covers its pattern."""
    declared = {name for name, value in variable.attributes.items() if value is not None and value is not False}
    for name in sorted(declared - ATTRIBUTES):
        raise Unsupported(f"the variable {variable.name()} is {name}")
    constraints = []
    if declared & {"nonneg", "pos"}:
        constraints.append(variable >= 0)
    if declared & {"nonpos", "neg"}:
        constraints.append(variable <= 0)
    if "PSD" in declared:
        constraints.append(variable >> 0)
    if "NSD" in declared:
        constraints.append(variable << 0)
    if "bounds" in declared:
        lower, upper = variable.bounds
        if "sparsity" in declared:
            raise Unsupported(f"the variable {variable.name()} has both bounds and a sparsity pattern")
        constraints += [variable >= lower, variable <= upper]
    return constraints


def places_of(variable: Any) -> Array:
    """Number a variable's own entries from 0. Mirrored entries share a number, and those that must be 0 have −1."""
    attributes = variable.attributes
    places = np.arange(variable.size).reshape(variable.shape)
    is_free = np.ones(variable.shape, bool)
    if attributes["diag"]:
        is_free = np.eye(variable.shape[0], dtype=bool)
    elif variable.sparse_idx is not None:
        is_free = np.zeros(variable.shape, bool)
        is_free[variable.sparse_idx] = True
    elif attributes["symmetric"] or attributes["PSD"] or attributes["NSD"]:
        places = np.minimum(places, np.swapaxes(places, -1, -2))
    else:
        return places
    numbers = np.full(variable.shape, -1)
    numbers[is_free] = np.unique(places[is_free], return_inverse=True)[1]
    return numbers


def _entrywise(rule: Rule, sign: int, args: tuple[Any, ...], shape: tuple[int, ...]) -> Application:
    starts = np.cumsum([0, *(arg.size for arg in args)])
    layout = np.stack([start + spread(arg.shape, shape) for start, arg in zip(starts, args)], axis=1)
    return Application(rule, args, layout, sign, is_entrywise=True)


def _along_axis(rule: Rule, node: Any) -> Application:
    return Application(rule, (node.args[0],), groups_of(node))


def groups_of(node: Any) -> Array:
    """For a node that reduces along axes: a row of its argument's entries for each of its own."""
    arg, axis = node.args[0], getattr(node, "axis", None)
    places = np.arange(arg.size).reshape(arg.shape)
    if axis is not None and arg.ndim:
        axes = np.atleast_1d(axis).tolist()
        places = np.moveaxis(places, axes, range(-len(axes), 0))
    return places.reshape(node.size, -1)


def _whole(rule: Rule, matrix: Any, sign: int = 1) -> Application:
    return Application(rule, (matrix,), np.arange(matrix.size)[None], sign)


def _number(value: Any) -> float:
    """Return an atom's own parameter. One that CVXPY would have to compute could have been rounded."""
    if getattr(value, "args", None):
        raise Unsupported(f"an atom's parameter, {value}, is an expression")
    return float(np.asarray(value_of(value) if hasattr(value, "value") else value).item())


def _is_number(node: Any, number: float) -> bool:
    return kind_of(node) == "Constant" and node.size == 1 and bool(dense(node.value) == number)


def _diagonal_of(matrix: Any) -> Array | None:
    """Return the diagonal of a constant that has nothing else."""
    while kind_of(matrix) in WRAPPERS:
        matrix = matrix.args[0]
    if kind_of(matrix) != "Constant" or matrix.ndim != 2:
        return None
    value = value_of(matrix)
    count = value.count_nonzero() if sp.issparse(value) else np.count_nonzero(value)
    return value.diagonal() if count == np.count_nonzero(value.diagonal()) else None


def _limit(node: Any) -> Any | None:
    """Return the values of one side of an inequality, if it is a plain constant."""
    leaf = node
    while kind_of(leaf) in ("Promote", "broadcast_to"):
        leaf = leaf.args[0]
    return None if leaf.args or not leaf.is_constant() else dense(value_of(leaf))


def _finite_entries(inequality: Any) -> Array | None:
    """Return the entries that an inequality really limits, or None if that is all of them."""
    for side, no_limit in zip(inequality.args, (-np.inf, np.inf)):
        limit = _limit(side)
        if limit is not None and np.any(limit == no_limit):
            return np.flatnonzero(np.broadcast_to(limit, inequality.shape) != no_limit)
    return None


def _entries(node: Any, shape: tuple[int, ...], kept: Array) -> Any:
    limit = _limit(node)
    if limit is not None:
        return cp.Constant(np.broadcast_to(limit, shape).ravel()[kept])
    return cp.vec(node, order="C")[spread(node.shape, shape)[kept]]
