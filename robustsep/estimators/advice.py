"""What to write in place of the scikit-learn parameters and values that these estimators lack."""

from collections.abc import Container, Iterable
from typing import Any

from robustsep.data.errors import InputError

NO_NEED = "Leave it out: the method is chosen for you, and the answer is checked."
FOR_NAMES = {
    "fit_intercept": "It is called intercept here.",
    "intercept_scaling": "Leave it out: the intercept is never penalised.",
    "max_iter": "A fit goes on until its checked gap is within tol; time_limit caps the seconds.",
    "random_state": "Leave it out: every fit is repeatable.",
    "probability": "Use CalibratedClassifierCV(estimator, ensemble=False).",
    "n_jobs": "Leave it out: a fit uses all cores, or OMP_NUM_THREADS of them.",
    "warm_start": "rs.path and rs.cross_validate start each fit from the last.",
    "decision_function_shape": "decision_function has a column for each class, and part_scores one for each pair.",
} | dict.fromkeys(["dual", "shrinking", "cache_size"], NO_NEED)
FOR_VALUES = {
    ("multi_class", "multinomial"): 'Use loss="multinomial".',
    ("multi_class", "crammer_singer"): 'Use loss="crammer_singer".',
    ("kernel", "sigmoid"): "It is not positive semidefinite, so the problem would not be convex.",
} | {("solver", name): NO_NEED for name in ("lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga")}


def refuse_names(estimator: type, given: Iterable[str], known: Container[str]) -> None:
    """A TypeError, as for any unknown keyword."""
    for name in given:
        if name in FOR_NAMES and name not in known:
            raise TypeError(f"{estimator.__name__} has no parameter {name}. {FOR_NAMES[name]}")


def refuse_values(params: dict[str, Any]) -> None:
    for name, value in params.items():
        if isinstance(value, str) and (name, value) in FOR_VALUES:
            raise InputError(f"There is no {name}={value!r} here. {FOR_VALUES[name, value]}")
