"""Mutants that the generator does not see: repairs, guards against overflow, trees, and the atoms' own safeguards."""

from tests.checker.mutation.mutants import Mutant

# For each file and function, what to replace and with what.
CHANGES = {
    "checker/batches.py": {
        "Foreseen._scores": {"np.array_equal(w, known.vector)": "True"},
        "Foreseen._correlations": {"distance / DRIFT": "0"},
        "foreseen": {"abs(W).max(axis=0)": "W[0]"},
    },
    "checker/certificate.py": {"Certificate.__post_init__": {"self.lower > self.upper": "False"}},
    "checker/check.py": {
        "_usable_parts": {"np.any(point.b != 0)": "False"},
        "check": {"np.fmin(evidence.upper, math.inf)": "np.nan_to_num(evidence.upper, posinf=math.inf)"},
    },
    "checker/conjugate.py": {
        "scaled_conjugate": {"penalty.norm_weight / dual_norm": "1.0"},
        "conjugate_at_most": {"value + scale * price": "value", "np.maximum(-low, high)": "high"},
        "_finite_moves": {"np.isfinite(moves).all()": "True"},
    },
    "checker/equalities.py": {
        "project": {"room[room < MIN_ROOM] = 0": "pass", "(radius <= room_of(a, lo, hi)).all()": "True"},
        "restore": {"radius[support] = found.radius": "pass"},
    },
    "checker/exact_algebra.py": {
        "corrected": {
            "(exact_tdot(Rows(block), step) != residual).any()": "False",
            "((a[rows][finite] - rationals(limits[finite])) * side < 0).any()": "False",
        }
    },
    "checker/hull.py": {
        "evaluate": {"DRIFT": "0.0"},
        "distance_at_least": {
            "not np.isfinite(margins).all()": "False",
            "TINY < distance < math.inf": "distance > 0",
            "np.maximum(cap[is_below], TINY)": "cap[is_below]",
        },
    },
    "checker/joining.py": {"with_lower_bound": {"certificate.proved and other.proved": "certificate.proved"}},
    "checker/margin.py": {
        "objective_at_most": {"min(1, least_margin)": "1"},
        "dual_at_least": {"max(dual_norm, 1.0)": "1"},
    },
    "checker/products.py": {
        "_added": {"max(additions, part.additions) + 1": "max(additions, part.additions)"},
        "sum_over_rows": {"block.shape[0]": "0"},
    },
    "checker/repairs.py": {
        "clipped": {"HUGE / len(alpha)": "1.7e308"},
        "balanced": {"min(share, min(weights)) < TINY": "False"},
    },
    "checker/risk.py": {
        "loss_at_most": {"np.maximum(cost, TINY)": "cost"},
        "loss_conjugate_at_most": {"1 + loss.pieces.eps": "1"},
        "dual_at_least": {"math.isfinite(value)": "True"},
        "worst_residuals": {"r + support": "r"},
        "Evaluation.bound_above": {"1 + 2 * error.max()": "1", "self._within_bounds(point.w)": "point.w"},
        "Evaluation._within_bounds": {"(lower < given) & (given < upper)": "(lower <= given) & (given <= upper)"},
        "Evaluation._is_perfect_fit": {"self.risk.penalty.is_absent": "True"},
    },
    "checker/rounding.py": {
        "Floats.residuals": {"terms + 6": "6", "abs(b) + abs(target)": "abs(b)", "abs(b)": "0"},
        "Floats.inner": {"(radius * abs(t)).sum()": "0"},
    },
    "checker/kernel/split_tiles.py": {"SplitTiles.error": {"low_roundings * self.unit * low_share": "0"}},
    "checker/kernel/tiles.py": {"Differences.error": {"EXP_ERROR": "0"}, "Products.error": {"EXP_ERROR": "0"}},
    "checker/multiclass/bounds.py": {
        "_bound_below": {
            "_row_error(risk.classes)": "0.0",
            "scale * flows": "flows",
            "drift + shares": "drift",
            "dual_at_least(total(rewards), conjugate, underflow_of(cost))": "dual_at_least(total(rewards), conjugate)",
        },
        "losses_at_most": {"1 + 1.01 * error.max(axis=1)": "1"},
    },
    "checker/multiclass/repairs.py": {
        "repaired": {
            "flushed(cap / sent)": "1",
            "_balance(flows, y)": "None",
            "K * unit": "0",
            "HUGE / (n * K)": "np.inf",
        },
    },
    "checker/tree/intervals.py": {
        "Interval.around": {"2 * UNIT * abs(middle)": "0"},
        "Interval.ball": {"1 + 4 * UNIT": "1"},
        "Interval.rounded": {"_before(lo)": "lo", "_after(hi)": "hi"},
        "Interval.__mul__": {"other._ends()": "other._ends()[:1]"},
        "Interval.__truediv__": {"(other.lo > 0) | (other.hi < 0)": "other.lo != 0"},
        "Interval.sum": {"1.01 * UNIT": "0"},
        "Interval.positive_increasing": {"values + tiny": "values"},
        "Interval.increasing": {"SLACK / 8 * abs(values.lo)": "0", "SLACK / 8 * abs(values.hi)": "0"},
        "_sum": {"_before(total)": "total", "_after(total)": "total"},
        "_product": {"size > TINY": "True", "size < np.inf": "True", "is_power_of_two(a)": "True"},
        "_reciprocal": {"is_power_of_two(a)": "True"},
        "_unless": {"_before(rounded)": "rounded", "_after(rounded)": "rounded"},
    },
    "checker/tree/affine.py": {
        "Affine.at": {
            "1.01 * UNIT": "0",
            "operations > 2": "False",
            "not x.is_point": "False",
            "not self.values.is_point": "False",
            "size < 1e20 * TINY": "False",
        },
        "Affine._after_by_scipy": {
            "rounding * abs(a) + a_radius": "rounding * abs(a)",
            "rounding * abs(a)": "0",
            "abs(b) + b_radius": "abs(b)",
            "not inner.values.is_point": "False",
        },
        "_run_sums": {"1.01 * UNIT": "0", "size < 2.0**53": "True"},
    },
    "checker/tree/equations.py": {"meet": {"(is_pending & ~has_unknown).any()": "False"}},
    "checker/tree/core.py": {"_in_floats": {"step_sizes * reach": "0 * step_sizes"}},
    "checker/tree/matrices.py": {
        "least_eigenvalue": {
            "abs(shifted - F @ F.T)": "0",
            "abs(shifted - F @ F.T) + rounding + radius": "abs(shifted - F @ F.T) + rounding",
        },
        "log_determinant": {"1.01 * radius": "0", "Interval(-missed, missed)": "0.0"},
    },
    "checker/tree/bounds.py": {
        "upper_bound": {"objective.rounded().hi": "objective.rounded().lo", "MAX_BACKWARD_ERROR": "1"},
        "descent_along": {"require(slope.hi < 0)": "None"},
        "lower_bound": {
            "require(v[ONE : ONE + 1].lo == 1)": "None",
            "require(slack.lo >= 0)": "None",
            "Interval.joined(parts, axis=1).sum().rounded().lo": "Interval.joined(parts, axis=1).sum().rounded().hi",
        },
    },
    "checker/tree/judge.py": {"Judge._bound_from": {"bound.value > 0": "True"}},
    "atoms/penalties/group_lasso.py": {"GroupLasso.dual_norm_at_most": {"abs(v) + error": "abs(v)"}},
    "atoms/sets/ellipsoid.py": {
        "Ellipsoid.support_at_most": {"MIN_SQUARED": "0", "2.0**-536": "0"},
        "Ellipsoid._farthest": {"shares > 1e-300": "True"},
    },
}

LISTED = [
    Mutant(path, function, old, new)
    for path, functions in CHANGES.items()
    for function, changes in functions.items()
    for old, new in changes.items()
]
