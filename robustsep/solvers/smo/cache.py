"""Rows of the kernel matrix in single precision, on the active rows only, with the most useful ones kept."""

import copy
import math
from typing import Any

import numpy as np

from robustsep.checker.kernel.sums import Sums, spans
from robustsep.checker.kernel.table import Stored, symmetric_matrix
from robustsep.checker.kernel.tiles import Differences, Products, Tiles, power
from robustsep.data.arrays import Array
from robustsep.operators.threads import parallel_map
from robustsep.solvers.smo import loops

USUAL_REACH, MAX_REACH = 100.0, 3e4  # γ‖x‖², for an exponent good to five digits, and to two at worst
CHEAP, DEAR = 30, 250  # multiplications; a cheap value is computed as fast as it is fetched
MAX_ON_DEMAND = 64  # multiplications; with more, one matrix product for a block is sooner than a row at a time
BLOCK_SHARE = 1 / 8  # of the cache's size, which a block may take besides
MIN_BLOCK = 1536  # rows that a block may have, however small the cache
STRIP = 512


class SingleTiles:
    """K / scale. Where single precision is enough for the products too, they take half the time."""

    def __init__(self, tiles: Tiles, diagonal: Array) -> None:
        self.tiles: Any = tiles
        self.scale, self.cost = float(diagonal.max()) or 1.0, math.inf
        self.diagonal = diagonal / self.scale
        self.is_stored = isinstance(tiles, Stored)
        if self.is_stored:
            self.cost = 0
        if not isinstance(tiles, Products):
            return
        farthest = tiles.reach.max() * tiles.is_rbf
        if farthest > MAX_REACH * 2**29:
            self.tiles = Differences(tiles.kernel, tiles.X, tiles.Z)
            return
        is_usual = np.count_nonzero(tiles.reach * tiles.is_rbf > USUAL_REACH) <= 0.1 * len(tiles.reach)
        is_single = is_usual and farthest <= MAX_REACH and 1e-30 < self.scale < 1e30
        unit = math.log2(math.e) if tiles.is_rbf else self.scale ** (-1 / tiles.kernel.degree)
        rows = tiles.left.astype(np.float32 if is_single else float)
        rows *= math.sqrt(unit)
        self.tiles = copy.copy(tiles)
        self.tiles.left = self.tiles.right = rows
        self.tiles.is_compiled = tiles.is_sparse
        self.cost = tiles.mean_terms * (1 + tiles.is_sparse) * (1 if is_single else 3)

    def values(self, own: Any, partners: Any) -> Array:
        tiles = self.tiles
        if self.is_stored:
            tile = np.empty((len(own), len(partners)), np.float32)
            loops.gather_scaled(tiles.table, own, partners, 1 / self.scale, tile)
            return tile
        if not isinstance(tiles, Products):
            values = (tiles.values(own, partners) / self.scale).astype(np.float32)
            return values + np.float32(1e-20) - np.float32(1e-20)  # subnormal numbers are slow
        tile = tiles.products(own, partners).astype(np.float32, copy=False)
        if not tiles.is_rbf:
            return power(tile, tiles.kernel.degree)
        loops.exponentiate(tile.ravel(order="K"))
        return tile


class RowCache:
    """Kernel values among the active rows. Positions count within `active`.

    While the active rows take several blocks, a store holds rows of K, and those unused for longest make way.
    Once they make a single block, that is kept as `whole`.
    """

    def __init__(self, sums: Sums, cache_bytes: float) -> None:
        self.n = len(sums.beta)
        self.single = SingleTiles(sums.tiles, sums.gram.diagonal)
        self.tiles = self.single.tiles
        self.store = np.empty(int(min(cache_bytes / 4, self.n**2)), np.float32)  # unwritten pages cost nothing
        self.max_block = min(max(math.isqrt(int(BLOCK_SHARE * cache_bytes / 4)), MIN_BLOCK), loops.INDEX)
        self.clock = 0
        self.active = np.arange(0)
        self.whole: loops.KernelRows | None = None
        self.all_rows: loops.KernelRows | None = None  # the single block of a small problem

    def activate_all(self) -> None:
        """Bring back the rows that were set aside."""
        if len(self.active) < self.n:
            self.moves = np.zeros(self.n, int)
            self._lay_out(np.arange(self.n))
            self.whole = self.all_rows

    def _lay_out(self, active: Array) -> None:
        m = len(active)
        slots = min(m, len(self.store) // m) if self.single.cost > CHEAP else 0
        self.active = active
        self.table = self.store[: slots * m].reshape(slots, m)
        self.slot_of = np.full(m, -1)
        self.owner = np.full(slots, -1)
        self.used = np.zeros(slots, int)
        self.strips = _even_spans(m, STRIP)
        self.partners: list[Any] = []
        self.whole = None

    def shrink(self, keep: Array) -> None:
        """Go on with these positions only, and move what is stored of them together."""
        old, slots, used, whole = self.table, self.slot_of[keep], self.used, self.whole
        self.moves = self.moves[keep]
        self._lay_out(self.active[keep])
        if whole is not None:
            self.whole = loops.restricted(whole, keep)
            return
        held = np.flatnonzero(slots >= 0)
        held = held[np.argsort(slots[held])]
        places = np.arange(len(held))
        loops.gather(old, slots[held], keep, self.table, places)
        self.slot_of[held] = places
        self.owner[places] = held
        self.used[places] = used[slots[held]]

    def block(self, chosen: Array) -> loops.KernelRows:
        """K among the chosen positions."""
        if len(chosen) < len(self.active):
            self.whole = None
            return loops.whole(self._computed(chosen))
        if self.whole is None:
            self.whole = self._on_demand() or loops.whole(self._computed(chosen))
        if len(chosen) == self.n:
            self.all_rows = self.whole
        return self.whole

    def _on_demand(self) -> loops.KernelRows | None:
        """K among the active rows, if its rows are cheap enough to make one by one. Most rows never move."""
        tiles, diagonal = self.tiles, self.single.diagonal[self.active]
        if self.single.is_stored:
            lookup = loops.Lookup(tiles.table, tiles.own(self.active), 1 / self.single.scale)
            return loops.on_demand(diagonal, lookup=lookup)
        if self.single.cost > MAX_ON_DEMAND or tiles.is_sparse or tiles.left.dtype != np.float32:
            return None
        right = np.ascontiguousarray(tiles.partners(self.active).T)
        degree = 0 if tiles.is_rbf else tiles.kernel.degree
        return loops.on_demand(diagonal, loops.Factors(tiles.left[self.active], right, degree))

    def _computed(self, chosen: Array) -> Array:
        slots = self.slot_of[chosen]
        is_held = slots >= 0
        if self.single.cost > MAX_ON_DEMAND and not is_held.any():  # cheaper values are made as fast as mirrored
            return symmetric_matrix(self.tiles, self.single.values, self.active[chosen], 256, np.float32)
        K = np.empty((len(chosen),) * 2, np.float32)
        held, fresh = np.flatnonzero(is_held), np.flatnonzero(~is_held)
        partners = self.tiles.partners(self.active[chosen]) if len(fresh) else None

        def fill(rows: Array) -> None:
            if is_held[rows[0]]:
                loops.gather(self.table, slots[rows], chosen, K, rows)
            else:
                K[rows] = self.single.values(self.tiles.own(self.active[chosen[rows]]), partners)

        parallel_map(fill, [rows[span] for rows in (fresh, held) for span in spans(len(rows), 256)])
        return K

    def product(self, moved: Array, steps: Array) -> Array:
        """K[:, moved] @ steps."""
        size = abs(steps).max()
        steps = (steps / size).astype(np.float32)
        total = np.zeros(len(self.active))
        if self.whole is None:
            self._add_from_store(moved, steps, total)
        else:
            loops.add_rows(self.whole.table, self.whole.slot[moved], steps, 0, total)
        return total * (size * self.single.scale)

    def _add_from_store(self, moved: Array, steps: Array, total: Array) -> None:
        self.clock += 1
        self.moves[moved] += 1
        slots = self.slot_of[moved]
        is_held = slots >= 0
        self.used[slots[is_held]] = self.clock

        def add_stored(strip: slice) -> None:
            loops.add_rows(self.table, slots[is_held], steps[is_held], strip.start, total[strip])

        if is_held.any():
            parallel_map(add_stored, _even_spans(len(total), 8 * STRIP))
        if not is_held.all():
            self._add_fresh(moved[~is_held], steps[~is_held], total)

    def _add_fresh(self, moved: Array, steps: Array, total: Array) -> None:
        """Most rows go to a limit and stay. Unless rows are dear, keep only those that move often."""
        self.partners = self.partners or [self.tiles.partners(self.active[strip]) for strip in self.strips]
        order = np.argsort(-self.moves[moved], kind="stable")
        moved, steps = moved[order], steps[order]
        targets = self._claim(moved if self.single.cost > DEAR else moved[self.moves[moved] > 3])
        height = -(-len(moved) // -(-len(moved) // self.tiles.width))
        parts = [(self.tiles.own(self.active[moved[s]]), steps[s], targets[s]) for s in spans(len(moved), height)]

        def add(k: int) -> None:
            for own, its_steps, its_targets in parts:
                tile = self.single.values(own, self.partners[k])
                total[self.strips[k]] += its_steps @ tile
                if len(its_targets):
                    self.table[its_targets, self.strips[k]] = tile[: len(its_targets)]

        parallel_map(add, range(len(self.strips)))

    def _claim(self, positions: Array) -> Array:
        """Slots for as many of the positions as there is room for."""
        slots = np.argsort(self.used, kind="stable")[: len(positions)]
        slots = slots[self.used[slots] < self.clock]
        evicted = self.owner[slots]
        self.slot_of[evicted[evicted >= 0]] = -1
        self.owner[slots], self.used[slots] = positions[: len(slots)], self.clock
        self.slot_of[positions[: len(slots)]] = slots
        return slots


def _even_spans(count: int, most: int) -> list[slice]:
    """An even number of spans of about equal length."""
    return spans(count, 16 * math.ceil(count / (32 * math.ceil(count / (2 * most)))))
