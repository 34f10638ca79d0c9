"""Seeded generated data."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

Pair = tuple[Any, Any]
FACTORS = 30  # the hidden causes that dense features share


@dataclass(frozen=True)
class Synthetic:
    """Rows with labels from noisy linear scores. Below a density of 1, X is CSR and its columns follow Zipf's law."""

    rows: int
    features: int
    density: float = 1.0
    correlation: float = 0.0  # the share of a dense feature's variance that the hidden causes explain
    units: float = 0.0  # the columns' scales span this many powers of ten, and dense columns are then off centre
    positives: float = 0.5  # of two classes, the share of the rarer
    noise: float = 0.3  # in standard deviations of the scores; 0 leaves the classes separable
    classes: int = 2  # 0 for a regression
    seed: int = 0

    def __str__(self) -> str:
        traits = ("density", "correlation", "units", "positives", "noise", "classes")
        unusual = [
            f"{name} {getattr(self, name):g}" for name in traits if getattr(self, name) != getattr(Synthetic, name)
        ]
        return " ".join([f"generated {self.rows}x{self.features}", *unusual, f"seed {self.seed}"])

    def generate(self) -> Pair:
        rng = np.random.default_rng(self.seed)
        X = self._dense(rng) if self.density == 1 else self._sparse(rng)
        y = self._labels(rng, X)
        scales = 10 ** (self.units * rng.uniform(-0.3, 0.7, self.features))
        if sp.issparse(X):
            return narrow(X @ sp.diags(scales)), y
        if self.units:
            X += rng.uniform(0, 5, self.features)
        return X * scales, y

    def _dense(self, rng: Any) -> Any:
        strengths = 1 / np.arange(1, FACTORS + 1)
        loadings = normalize(rng.normal(size=(self.features, FACTORS)) * strengths)
        X = np.sqrt(1 - self.correlation) * rng.normal(size=(self.rows, self.features))
        return X + np.sqrt(self.correlation) * rng.normal(size=(self.rows, FACTORS)) @ loadings.T

    def _sparse(self, rng: Any) -> Any:
        """Positive entries, in rows whose length is about 1."""
        frequency = 1 / (np.arange(self.features) + 10 + self.density * self.features)
        shares = np.minimum(frequency / frequency.mean() * self.density, 1)
        counts = rng.binomial(self.rows, rng.permutation(shares))
        rows = np.concatenate([rng.choice(self.rows, count, replace=False) for count in counts])
        values = rng.lognormal(-0.25, 0.5, len(rows)) / np.sqrt(self.density * self.features)
        return sp.csc_matrix((values, rows, np.r_[0, np.cumsum(counts)]), (self.rows, self.features)).tocsr()

    def _labels(self, rng: Any, X: Any) -> Any:
        shape = (self.features, self.classes if self.classes > 2 else 1)
        scores = X @ rng.laplace(size=shape) ** 3  # a few features matter most
        scores = (scores - scores.mean(0)) / scores.std(0) + self.noise * rng.normal(size=scores.shape)
        if self.classes > 2:
            return encoded(scores.argmax(axis=1))
        if self.classes == 0:
            return scores[:, 0]
        rank = scores[:, 0].argsort().argsort()
        return encoded(rank >= self.rows - max(self.positives * self.rows, 5))


def encoded(y: Any) -> Any:
    classes, codes = np.unique(y, return_inverse=True)
    return 2.0 * codes - 1 if len(classes) == 2 else codes


def narrow(X: Any) -> Any:
    """CSR with sorted 32-bit indices, which every peer takes."""
    X = sp.csr_matrix((X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)), X.shape)
    X.sort_indices()
    return X


def separable(n: int, p: int, seed: int = 0) -> Pair:
    """Gaussian points, pushed apart from an oblique plane."""
    rng = np.random.default_rng(seed)
    X, normal = rng.normal(size=(n, p)), normalize(rng.normal(size=(1, p)))[0]
    y = np.sign(X @ normal - 0.2)
    return X + 0.05 * np.outer(y, normal), y


def overlapping(n: int, p: int, seed: int = 0) -> Pair:
    """Correlated features, and labels with noise."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) @ (np.eye(p) + rng.normal(size=(p, p)) * 1.5 / np.sqrt(p))
    X /= X.std(0)
    score = X @ rng.normal(size=p)
    return X, np.sign(score / score.std() + 0.5 * rng.normal(size=n) - 0.2)


def text(n: int, p: int, words: int = 92, seed: int = 0) -> Pair:
    """Documents on 40 topics with Zipf word counts, as tf-idf. "text 677399x47236" has RCV1's 50M non-zeros."""
    rng = np.random.default_rng(seed)
    lengths = np.maximum(rng.lognormal(np.log(words) - 0.3, 0.6, n).astype(int), 5)
    frequency = np.cumsum(1 / (np.arange(p) + 20.0))
    word = np.searchsorted(frequency, rng.random(lengths.sum()) * frequency[-1]).astype(np.int32)
    topic = rng.integers(40, size=n)
    bands = np.array_split(np.arange(p, dtype=np.int32), 8)
    vocabulary = np.array([np.concatenate([rng.permutation(band) for band in bands]) for _ in range(40)])
    is_topical = rng.random(len(word)) < 0.3
    word[is_topical] = vocabulary[np.repeat(topic.astype(np.int8), lengths)[is_topical], word[is_topical]]
    counts = sp.csr_matrix((np.ones(len(word)), word, np.r_[0, np.cumsum(lengths)]), (n, p))
    counts.sum_duplicates()
    y = np.where((topic % 2 == 1) != (rng.random(n) < 0.01), 1.0, -1.0)
    return narrow(TfidfTransformer(sublinear_tf=True).fit(counts).transform(counts, copy=False)), y
