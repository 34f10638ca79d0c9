"""Products of a few sparse rows with many others, as a dense tile."""

import numpy as np

from formulations.arrays import Array, Matrix
from robustsep.jit import compiled


class Spread:
    """A few sparse rows, laid out densely by column for the columns that they use.

    Each non-zero of another row then adds one contiguous line, which suits vector instructions.
    """

    def __init__(self, rows: Matrix) -> None:
        self.line_of = np.zeros(rows.shape[1], np.int32)  # line 0 stands for every column that is not used
        self.line_of[rows.indices] = 1
        used = np.flatnonzero(self.line_of)
        self.line_of[used] = np.arange(1, len(used) + 1)
        self.lines = np.zeros((len(used) + 1, rows.shape[0]), rows.dtype)
        owners = np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr))
        self.lines[self.line_of[rows.indices], owners] = rows.data

    def times(self, others: Matrix) -> Array:
        """rows @ others.T"""
        out = np.empty((others.shape[0], self.lines.shape[1]), self.lines.dtype)
        _add_lines(others.data, others.indices, others.indptr, self.line_of, self.lines, out)
        return out.T


@compiled
def _add_lines(data: Array, indices: Array, indptr: Array, line_of: Array, lines: Array, out: Array) -> None:
    which, weight = np.empty(len(lines) + 4, np.int32), np.empty(len(lines) + 4, lines.dtype)
    for i in range(len(out)):
        count = 0
        for entry in range(indptr[i], indptr[i + 1]):
            which[count], weight[count] = line_of[indices[entry]], data[entry]
            count += which[count] > 0
        for j in range(count, count + 3):
            which[j], weight[j] = 0, 0
        for k in range(out.shape[1]):
            out[i, k] = 0
        for j in range(0, count, 4):
            a, b, c, d = which[j], which[j + 1], which[j + 2], which[j + 3]
            wa, wb, wc, wd = weight[j], weight[j + 1], weight[j + 2], weight[j + 3]
            for k in range(out.shape[1]):
                out[i, k] += wa * lines[a, k] + wb * lines[b, k] + wc * lines[c, k] + wd * lines[d, k]
