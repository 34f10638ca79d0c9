"""Kernel values and sums in fractions, by the definitions alone. Only exp is cut short, at 150 digits."""

from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np


def fractions(values):
    """Floats, or flint's rationals, as an array of fractions."""
    values = np.asarray(values)
    exact = [
        Fraction(int(v.numerator), int(v.denominator)) if hasattr(v, "numer") else Fraction(v)
        for v in values.ravel().tolist()
    ]
    return np.array(exact, dtype=object).reshape(values.shape)


def true_matrix(gram, rows=slice(None)):
    """These rows of K. A tested table counts with the noise on its diagonal that makes it semidefinite."""
    kernel = gram.kernel
    if gram.table is not None:
        return (fractions(gram.table) + fractions(gram.noise * np.eye(len(gram.table))))[rows]
    X, gamma = fractions(gram.X), Fraction(kernel.gamma)
    if kernel.name == "precomputed":
        return X[rows]
    if kernel.name == "rbf":
        return np.array([[_exp(-gamma * ((x - z) ** 2).sum()) for z in X] for x in X[rows]])
    return (gamma * (X[rows] @ X.T) + Fraction(kernel.coef0)) ** kernel.degree


def _exp(t):
    with localcontext(prec=150):
        return Fraction((Decimal(t.numerator) / t.denominator).exp()) if t > -5000 else Fraction(0)
