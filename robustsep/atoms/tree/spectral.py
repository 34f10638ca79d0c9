"""Functions of a matrix's eigenvalues or singular values. The one row holds the whole matrix."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from robustsep.atoms.lazy_cvxpy import cp
from robustsep.atoms.tree.errors import require
from robustsep.atoms.tree.exponential import NegativeLog, relative_entropy
from robustsep.atoms.tree.graph import Graph, Linear
from robustsep.atoms.tree.piecewise import into_ball
from robustsep.atoms.tree.rule import Matrices, Rule, Total, Wording
from robustsep.data.arrays import Array

if TYPE_CHECKING:
    from robustsep.checker.tree.intervals import Interval


@dataclass(frozen=True)
class MatrixRule(Rule):
    shape: tuple[int, int]

    def matrix(self, row: Interval) -> Interval:
        return row.moved(lambda end: end.reshape(self.shape))

    def expression(self, row: Any) -> Any:
        return cp.reshape(row, self.shape, order="C")

    def semidefinite_room(self, row: Interval, matrices: Matrices) -> Interval:
        return row.like(matrices.semidefinite_room(self.matrix(row)).moved(lambda end: end.reshape(1, -1)))


@dataclass(frozen=True)
class MatrixNorm(MatrixRule):
    """The nuclear norm or the spectral norm. Each is the other's dual."""

    is_nuclear: bool

    def value(self, z: Interval, matrices: Matrices) -> Interval:
        spectral, nuclear = matrices.spectral_and_nuclear(self.matrix(z))
        return z.like(nuclear if self.is_nuclear else spectral)[None]

    def room(self, weight: Interval, u: Interval, matrices: Matrices) -> Interval:
        room = weight - MatrixNorm(self.shape, not self.is_nuclear).value(u, matrices)
        return type(room)(room.lo)  # the norm's lower bound is too crude to say how much room there is

    def repair(self, weight: Array, u: Array, margin: float) -> Array:
        length = np.linalg.norm(u.reshape(self.shape), 2 if self.is_nuclear else "nuc")
        return into_ball(u, np.full((1, 1), length), weight * (1 - margin))

    def graph(self, z: Linear, t: Linear, graph: Graph) -> None:
        Z = z.reshape(*self.shape)
        if self.is_nuclear:
            left, right = (_symmetric_variables(graph, size) for size in self.shape)
            graph.nonnegative(t * 2 - _diagonal(left).sum() - _diagonal(right).sum())
        else:
            left, right = (t * np.eye(size) for size in self.shape)
        graph.semidefinite(_blocks(left, Z, right))

    def dual(self, weight: Any, u: Any) -> tuple[Any, list[Any]]:
        norm = cp.sigma_max if self.is_nuclear else cp.normNuc
        return 0, [norm(self.expression(u)) <= weight[0, 0]]

    def wording(self) -> Wording:
        return Wording(domain=("‖{size}‖₂ ≤ {l}" if self.is_nuclear else "‖{size}‖* ≤ {l}",))


@dataclass(frozen=True)
class SymmetricRule(MatrixRule):
    """Its argument is made symmetric before it arrives, so only the symmetric part of the slope matters."""


@dataclass(frozen=True)
class LargestEigenvalue(SymmetricRule):
    def value(self, z: Interval, matrices: Matrices) -> Interval:
        return z.like(-matrices.least_eigenvalue(-self.matrix(z)))[None]

    def room(self, weight: Interval, u: Interval, matrices: Matrices) -> Interval:
        return self.semidefinite_room(u, matrices)

    def total(self, width: int) -> Total:
        return Total(np.arange(0, width, self.shape[0] + 1), 1.0)

    def graph(self, z: Linear, t: Linear, graph: Graph) -> None:
        graph.semidefinite(t * np.eye(self.shape[0]) - z.reshape(*self.shape))

    def dual(self, weight: Any, u: Any) -> tuple[Any, list[Any]]:
        return 0, [self.expression(u) >> 0]

    def wording(self) -> Wording:
        return Wording(domain=("{u} ⪰ 0", "tr({u}) = {l}"))


@dataclass(frozen=True)
class NegativeLogDet(SymmetricRule):
    has_domain = True

    def value(self, z: Interval, matrices: Matrices) -> Interval:
        return z.like(-matrices.log_determinant(self.matrix(z)))[None]

    def room(self, weight: Interval, u: Interval, matrices: Matrices) -> Interval:
        return self.semidefinite_room(-u, matrices)

    def conjugate(self, weight: Interval, u: Interval, matrices: Matrices) -> Interval:
        return (relative_entropy(weight, weight.like(1.0)) - weight) * self.shape[0] + weight * self.value(-u, matrices)

    def recession(self, z: Interval, matrices: Matrices) -> Interval:
        require(self.semidefinite_room(z, matrices).lo >= 0)
        return z[:, :1] * 0

    def graph(self, z: Linear, t: Linear, graph: Graph) -> None:
        """Z ⪰ UᵀD⁻¹U for a triangular U with diagonal D, so that det Z ≥ det D."""
        size = self.shape[0]
        U = _symmetric_variables(graph, size) * np.triu(np.ones(self.shape))
        graph.semidefinite(_blocks(U * np.eye(size), U, z.reshape(size, size)))
        logs = graph.variables(1, size)
        NegativeLog().graph(_diagonal(U), logs, graph)
        graph.nonnegative(t - logs.sum())

    def dual(self, weight: Any, u: Any) -> tuple[Any, list[Any]]:
        size = self.shape[0]
        if weight.is_constant():
            return -weight[0, 0] * (size + cp.log_det(-self.expression(u) / weight[0, 0])), []
        U = cp.vec_to_upper_tri(cp.Variable(size * (size + 1) // 2))  # as in `graph`: CVXPY has no such perspective
        cone = cp.bmat([[cp.diag(cp.diag(U)), U], [U.T, -self.expression(u)]]) >> 0
        return cp.sum(cp.rel_entr(weight[0, 0], cp.diag(U))) - size * weight[0, 0], [cone]

    def wording(self) -> Wording:
        return Wording(f"{{times}}({self.shape[0]} + logdet(({{minus}}){{over}}))", factor=-1.0)


@dataclass(frozen=True)
class Semidefinite(SymmetricRule):
    """Z ⪯ 0."""

    is_constraint = True

    def value(self, z: Interval, matrices: Matrices) -> Interval:
        require(self.semidefinite_room(-z, matrices).lo >= 0)
        return z

    def room(self, weight: Interval, u: Interval, matrices: Matrices) -> Interval:
        return self.semidefinite_room(u, matrices)

    def violation(self, z: Array) -> Array:
        return np.maximum(np.linalg.eigvalsh(z.reshape(self.shape))[-1:], 0)

    def graph(self, z: Linear, t: Linear, graph: Graph) -> None:
        graph.semidefinite(-z.reshape(*self.shape))

    def dual(self, weight: Any, u: Any) -> tuple[Any, list[Any]]:
        return 0, [self.expression(u) >> 0]

    def wording(self) -> Wording:
        return Wording(domain=("{u} ⪰ 0",))


def _symmetric_variables(graph: Graph, size: int) -> Linear:
    places = np.zeros((size, size), int)
    places[np.triu_indices(size)] = np.arange(size * (size + 1) // 2)
    return graph.variables(size * (size + 1) // 2)[np.maximum(places, places.T)]


def _diagonal(matrix: Linear) -> Linear:
    places = np.arange(matrix.shape[0])
    return matrix[places, places].reshape(1, -1)


def _blocks(left: Linear, corner: Linear, right: Linear) -> Linear:
    return Linear.joined([Linear.joined([left, corner]), Linear.joined([corner.T, right])], axis=0)
