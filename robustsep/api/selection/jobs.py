"""How many folds run at once, where the caller does not say."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from joblib import effective_n_jobs

from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError
from robustsep.formulations.catalogue import BUILT_IN
from robustsep.modelling.formulation import Formulation
from robustsep.operators.threads import thread_count
from robustsep.solvers.plan.sharing import gains_side_by_side


def jobs_for(
    n_jobs: Any,
    formulation: Formulation,
    data: Dataset,
    settings: Sequence[Mapping[str, Any]],
    scoring: Any,
    count: int,
) -> int | None:
    """joblib's n_jobs for `count` jobs. None leaves it to joblib, which runs one at a time unless configured."""
    if n_jobs is not None:
        if not isinstance(n_jobs, int | np.integer) or n_jobs == 0:
            raise InputError(f"n_jobs must be a whole number other than 0, or None, not {n_jobs!r}.")
        return int(n_jobs)
    if effective_n_jobs(None) > 1 or data.is_remote or count < thread_count():
        return None
    # The caller's own code may not be safe on threads.
    is_ours = formulation in BUILT_IN and isinstance(scoring, str)
    return (
        thread_count() if is_ours and all(_gains(data, {**formulation.defaults, **own}) for own in settings) else None
    )


def _gains(data: Dataset, params: Mapping[str, Any]) -> bool:
    """Whether such fits end sooner side by side, on a thread each, than in turn on all cores."""
    kernel = params.get("kernel", "linear")
    is_directed = params.get("threads") or params.get("time_limit") or params.get("solver", "auto") != "auto"
    return not is_directed and isinstance(kernel, str) and gains_side_by_side(data, has_kernel=kernel != "linear")
