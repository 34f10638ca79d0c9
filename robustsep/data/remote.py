"""A matrix whose rows are held by Dask, in blocks, on a cluster or on disk.

It is no array, and whatever treats it as one is refused. So no code can gather all the rows by accident.
"""

import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from robustsep.data.errors import InputError

BYTES_AT_ONCE = 2**26  # of the vectors that are on their way to the workers, or back
SUPPORTED = (
    "On Dask data robustsep solves the hard margin, sphere, box and hull problems, and any loss with the l2 "
    "penalty. For the rest, use rows that fit in memory: data.take(rows).in_memory()."
)


class NotInMemoryError(InputError, AttributeError):
    """What was asked for needs every row in memory, and Dask holds them."""


def needs_memory(what: str) -> NotInMemoryError:
    return NotInMemoryError(f"{what} needs all the rows in memory, and these are held by Dask. {SUPPORTED}")


def is_dask(value: Any) -> bool:
    """Whether it is one of Dask's arrays, frames or series. This does not import Dask."""
    return hasattr(type(value), "__dask_graph__") and hasattr(type(value), "to_delayed")


class Recipe(NamedTuple):
    """`make(*chunks)`, where the chunks are Dask's. However many steps it has, it is one task."""

    make: Callable[..., Any]
    chunks: Sequence[Any]

    def then(self, function: Callable[..., Any], share: Sequence[Any]) -> "Recipe":
        return Recipe(functools.partial(_visit, self.make, function, share), self.chunks)


@dataclass(frozen=True, eq=False, repr=False)
class RemoteMatrix:
    """Block k makes a matrix, dense or CSR, of the rows from cuts[k] to cuts[k + 1]. No block is empty."""

    blocks: Sequence[Recipe]
    cuts: NDArray[Any]
    width: int
    is_sparse: bool
    nnz: int  # after rows or columns were picked, an estimate
    source: Any  # the caller's array or frame; a cluster forgets persisted blocks once nothing refers to it
    visits: list[float] = field(default_factory=lambda: [1.0])  # shared with the matrices made from this one

    ndim, dtype = 2, np.dtype(float)

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.cuts[-1]), self.width

    @property
    def passes(self) -> float:
        """How many times the data has been read, the first reading included."""
        return round(sum(self.visits), 2)

    def each(
        self,
        function: Callable[..., Any],
        shares: dict[int, Sequence[Any]],
        result_bytes: float = 0,
        threads: int | None = None,
    ) -> Iterator[Any]:
        """`function(block k, *shares[k])` for each k, in order, computed where the blocks are.

        The shares travel inside the tasks, so the scheduler can repeat those of a worker that is lost.
        """
        import dask

        self.visits.append(len(shares) / len(self.blocks))
        sent = max((sum(np.asarray(part).nbytes for part in share) for share in shares.values()), default=0)
        count, waiting = max(int(BYTES_AT_ONCE / (sent + result_bytes + 1)), 1), list(shares)
        if count < len(waiting):
            count = max(count, 2 * _parallel_tasks(threads))
        for first in range(0, len(waiting), count):
            recipes = (self.blocks[k].then(function, shares[k]) for k in waiting[first : first + count])
            tasks = [dask.delayed(make, traverse=False)(*chunks) for make, chunks in recipes]
            with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
                results = dask.compute(*tasks, **_worker_limit(tasks, threads))
            yield from results

    def shares(self, per_row: Sequence[Any]) -> dict[int, Sequence[Any]]:
        """Each block's part of some arrays that have an entry for every row."""
        spans = zip(self.cuts, self.cuts[1:])
        return {k: [values[start:stop] for values in per_row] for k, (start, stop) in enumerate(spans)}

    def places(self, rows: NDArray[Any]) -> dict[int, Sequence[Any]]:
        """For rows in ascending order: the blocks that hold some, and where."""
        parts = np.split(rows, np.searchsorted(rows, self.cuts[1:-1]))
        return {k: [part - self.cuts[k]] for k, part in enumerate(parts) if len(part)}

    def mapped(self, function: Callable[..., Any], *per_row: Any, **facts: Any) -> "RemoteMatrix":
        """The matrix of the blocks `function(block, *its shares)`, and any facts that this changes. Lazy."""
        blocks = [self.blocks[k].then(function, share) for k, share in self.shares(per_row).items()]
        return replace(self, blocks=blocks, **facts)

    def pieces(self) -> Iterator[Any]:
        """The blocks, brought here a few at a time."""
        return self.each(lambda block: block, self.shares(()), 12 * self.nnz / len(self.blocks))

    def __getitem__(self, key: Any) -> Any:
        """One row, which is fetched; or some rows or some columns, which stay where they are."""
        if isinstance(key, int):
            [row] = self.each(lambda block, row: block[row], self.places(np.arange(self.shape[0])[[key]]))
            return row[0]
        if not isinstance(key, tuple):
            return self._rows(np.arange(self.shape[0])[key])
        if not isinstance(key[0], slice) or key[0] != slice(None):
            self._refuse()
        columns = np.arange(self.width)[key[1]]
        nnz = self.nnz * len(columns) // self.width
        return self.mapped(lambda block: block[:, columns], width=len(columns), nnz=nnz)

    def _rows(self, rows: NDArray[Any]) -> "RemoteMatrix":
        if not len(rows):
            raise InputError("X has no rows.")
        if (np.diff(rows) < 0).any():
            raise InputError("Rows that Dask holds cannot be reordered. Give them in ascending order.")
        places = self.places(rows)
        blocks = [self.blocks[k].then(operator.getitem, places[k]) for k in places]
        cuts = np.cumsum([0, *(len(share[0]) for share in places.values())])
        return replace(self, blocks=blocks, cuts=cuts, nnz=self.nnz * len(rows) // self.shape[0])

    def __add__(self, shift: NDArray[Any]) -> "RemoteMatrix":
        facts = {"is_sparse": False, "nnz": self.shape[0] * self.width}
        if np.ndim(shift) == 2 and len(shift) > 1:
            return self.mapped(lambda block, shift: block + shift, shift, **facts)
        return self.mapped(lambda block: block + shift, **facts)

    def __sub__(self, shift: NDArray[Any]) -> "RemoteMatrix":
        return self + -shift

    def __array_ufunc__(self, operation: Any, method: str, *operands: Any, **options: Any) -> Any:
        """Of NumPy's own operations only `weights @ X` is known, and takes a pass."""
        if operation is not np.matmul or operands[0] is self or options:
            self._refuse()
        return sum(self.each(lambda block, a: a.T @ block, self.shares([operands[0].T]), 8 * self.width))

    def _refuse(self, *args: Any, **options: Any) -> NoReturn:
        raise needs_memory("This")

    __array__ = __iter__ = __abs__ = __matmul__ = __mul__ = __rmul__ = __truediv__ = __getattr__ = _refuse

    def __repr__(self) -> str:
        return f"RemoteMatrix({self.shape[0]:,} x {self.width:,}, in {len(self.blocks):,} blocks)"


def _visit(make: Callable[..., Any], function: Callable[..., Any], share: Sequence[Any], *chunks: Any) -> Any:
    with np.errstate(all="ignore"):  # as in the solvers and the checker, which judge what comes back
        return function(make(*chunks), *share)


def _worker_limit(tasks: list[Any], threads: int | None) -> dict[str, Any]:
    """Only Dask's own pools take a number of workers. An executor or a cluster has its own."""
    import dask
    import dask.multiprocessing
    import dask.threaded

    is_own_pool = dask.base.get_scheduler(collections=tasks) in (dask.threaded.get, dask.multiprocessing.get)
    return {"num_workers": threads} if is_own_pool else {}


def _parallel_tasks(threads: int | None) -> int:
    import dask

    client = getattr(dask.base.get_scheduler(), "__self__", None)
    return sum(client.nthreads().values()) if client else threads or 1
