"""Reach a weak L1 penalty through stronger ones, whose answers are sparse and each near the next."""

from dataclasses import replace

import numpy as np

from robustsep.solvers.forms.iterate import Iterate, Method
from robustsep.solvers.forms.linear import Form
from robustsep.solvers.run import Run

GROWTH = 8.0  # of C from one stage to the next
MIN_STAGES, MAX_STAGES = 2, 20  # a C that needs fewer is reached sooner at one go
STAGE_TOL = 0.3
SLIGHT = 0.1  # of the objective; once the penalty is less, a greater C changes little
FIRST_C = 20.0  # times the greatest C whose answer is 0


def by_homotopy(method: Method, form: Form, run: Run, start: Iterate | None) -> Iterate:
    """Without a start, solve roughly at a rising sequence of C, each time from the last answer."""
    if start is not None:
        return method(form, run, start)
    reach = form.first_correlations.max() / form.penalty.norm_weight / FIRST_C
    stages = int(np.log(reach) / np.log(GROWTH)) if 1 < reach < np.inf else 0
    for stage in range(min(stages, MAX_STAGES) if stages >= MIN_STAGES else 0, 0, -1):
        x = method(replace(form, cost=form.cost / GROWTH**stage), run.guess(STAGE_TOL), start)
        if x.is_abandoned:
            return x
        start = replace(x, alpha=GROWTH * x.alpha)
        is_slight = form.penalty.value(x.w) < SLIGHT * (x.value or 0) and np.count_nonzero(x.w) > form.rows.p / 2
        if run.expired or is_slight:
            start = replace(x, alpha=GROWTH**stage * x.alpha)
            break
    return method(form, run, start)
