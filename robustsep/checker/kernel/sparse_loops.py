"""Products of a few sparse rows with many others, as a dense tile."""

import numpy as np

from robustsep.data.arrays import Array, Matrix
from robustsep.operators.jit import compiled

MIN_FILL = 1 / 32  # of a column that is worth laying out densely


class Spread:
    """A few sparse rows, held by column.

    A well-filled column is a dense line, which another row's non-zero adds with vector instructions.
    """

    def __init__(self, rows: Matrix) -> None:
        columns = rows.tocsc()
        counts = np.diff(columns.indptr)
        is_filled = counts > MIN_FILL * rows.shape[0]
        self.columns = columns.data, columns.indices.astype(np.uint32), columns.indptr.astype(np.uint32)
        self.line_of = np.where(is_filled, np.cumsum(is_filled) - 1, -1).astype(np.int32)
        lines = np.zeros((np.count_nonzero(is_filled) + 1, rows.shape[0]), rows.dtype)
        lines[np.repeat(self.line_of, counts), columns.indices] = columns.data  # the last takes all the rest
        self.lines = lines[:-1]

    def times(self, others: Matrix) -> Array:
        """rows @ others.T"""
        out = np.empty((len(others.indptr) - 1, self.lines.shape[1]), self.lines.dtype)
        _multiply(others.data, others.indices, others.indptr, *self.columns, self.line_of, self.lines, out)
        return out.T


@compiled
def _multiply(
    data: Array,
    indices: Array,
    ends: Array,
    column_data: Array,
    column_rows: Array,
    column_ends: Array,
    line_of: Array,
    lines: Array,
    out: Array,
) -> None:
    which, weight = np.empty(len(lines) + 3, np.uint32), np.empty(len(lines) + 3, lines.dtype)
    for i in range(len(out)):
        for k in range(out.shape[1]):
            out[i, k] = 0
        count = 0
        for entry in range(ends[i], ends[i + 1]):
            column, value = indices[entry], data[entry]
            if line_of[column] >= 0:
                which[count], weight[count] = line_of[column], value
                count += 1
                continue
            for other in range(column_ends[column], column_ends[column + 1]):
                out[i, column_rows[other]] += value * column_data[other]
        for j in range(count, count + 3):  # lines are added four at a time
            which[j], weight[j] = 0, 0
        for j in range(0, count, 4):
            a, b, c, d = which[j], which[j + 1], which[j + 2], which[j + 3]
            wa, wb, wc, wd = weight[j], weight[j + 1], weight[j + 2], weight[j + 3]
            for k in range(out.shape[1]):
                out[i, k] += wa * lines[a, k] + wb * lines[b, k] + wc * lines[c, k] + wd * lines[d, k]
