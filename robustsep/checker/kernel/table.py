"""A whole kernel matrix, computed once for the many problems that are posed on its rows."""

from collections.abc import Callable
from typing import Any

import numpy as np

from robustsep.checker.kernel.tiles import Products, Tiles, read_only
from robustsep.data.arrays import Array, Matrix
from robustsep.modelling.kernels import Gram, Kernel
from robustsep.operators.clock import keep_time
from robustsep.operators.threads import parallel_map


class KernelTable:
    """The values of `Products` among the rows of X. Rows of one group lie together, so that they are read together."""

    def __init__(self, kernel: Kernel, X: Matrix, groups: Array) -> None:
        order = np.argsort(groups, kind="stable")
        self.places = np.argsort(order)
        ordered = X[order]
        self.source = Products(kernel, ordered, ordered)
        self.values: Array | None = None

    @property
    def is_accurate(self) -> bool:
        """Whether `Products` takes every row. Those far from the centre need other tiles."""
        return not self.source.is_far.any()

    def fill(self) -> None:
        """Compute the values, within the time limit."""

        def tile(own: Any, partners: Any) -> Array:
            keep_time()
            return self.source.values(own, partners)

        values = symmetric_matrix(self.source, tile, np.arange(len(self.places)), self.source.width, float)
        read_only(values)
        self.values = values

    def among(self, rows: Array, gram: Gram | None = None) -> "Stored":
        """The tiles of the problem that has these rows of X. The checker takes them only for the `gram` named here."""
        assert self.values is not None and self.is_accurate
        return Stored(self.values, self.source, self.places[rows], gram)


def symmetric_matrix(tiles: Tiles, tile: Callable[[Any, Any], Array], rows: Array, width: int, dtype: Any) -> Array:
    """K among these rows. Each tile below the diagonal also serves for its mirror image."""
    K = np.empty((len(rows), len(rows)), dtype)
    spans = [slice(start, start + width) for start in range(0, len(rows), width)]
    partners = [tiles.partners(rows[span]) for span in spans]

    def strip(k: int) -> None:
        own = tiles.own(rows[spans[k]])
        for span, partner in zip(spans[: k + 1], partners):
            values = tile(own, partner)
            K[span, spans[k]] = values.T
            K[spans[k], span] = values

    parallel_map(strip, range(len(spans))[::-1])
    return K


class Stored(Tiles):
    """Values that are looked up, with the error bound of the tiles that computed them."""

    def __init__(self, table: Array, source: Products, places: Array, gram: Gram | None) -> None:
        self.table = table
        self.source = source
        self.places = places
        self.gram = gram

    def are_for(self, gram: Gram) -> bool:
        return gram is self.gram and vars(gram.kernel) == vars(self.source.kernel)

    def own(self, rows: Array) -> Array:
        return self.places[rows]

    def partners(self, columns: Array) -> Array:
        return self.places[columns]

    def values(self, own: Any, partners: Any) -> Array:
        return self.table.ravel().take(own[:, None] * len(self.table) + partners)

    def weights(self, columns: Array, beta: Array) -> Array:
        return self.source.weights(self.places[columns], beta)

    def error(self, rows: Array, columns: Array, beta: Array, sums: Array, additions: int) -> Array:
        return self.source.error(self.places[rows], self.places[columns], beta, sums, additions)
