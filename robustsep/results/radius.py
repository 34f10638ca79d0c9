"""The radius of the spheres, or for `box` the boxes, that fit between a certified plane and its margin."""

import math
from typing import Any

import numpy as np

from robustsep.checker.certificate import Certificate
from robustsep.checker.check import shows_overlap
from robustsep.data.arrays import Array
from robustsep.modelling.formulation import Problem
from robustsep.modelling.kernel_structure import KernelRisk
from robustsep.modelling.structures import Hull, Margin, Risk


def radius_of(problem: Problem, certificate: Certificate) -> float | None:
    """Half the width of the band between the classes, where the problem has one."""
    shape = problem.structure
    w = None if shows_overlap(problem, certificate) else certificate.point.rounded().w
    if isinstance(shape, Hull):
        return certificate.objective / (1 + shape.intercept)
    if isinstance(shape, KernelRisk) and w is not None and problem.classes is not None:
        square = 2 * certificate.objective if shape.is_hard else certificate.squared_norm or 0.0
        return 1 / math.sqrt(square) if 0 < square < math.inf else None
    has_band = isinstance(shape, Risk) and shape.loss.has_margin
    if w is None or not w.any() or not (has_band or isinstance(shape, Margin)):
        return None
    if isinstance(shape, Margin) and shape.power and certificate.upper < math.inf:
        return 1 / (certificate.objective if shape.power == 1 else math.sqrt(2 * certificate.objective))
    return float(1 / np.linalg.norm(w))


def radius_of_plane(shape: Any, w: Array) -> float | None:
    """The same for a plane that was found under further constraints."""
    has_band = isinstance(shape, Margin) or isinstance(shape, Risk) and shape.loss.has_margin
    return float(1 / np.linalg.norm(w, getattr(shape, "norm", 2))) if has_band and w.any() else None
