"""Cross-validation: a path on each fold's training rows, scored on its other rows."""

import itertools
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from robustsep.api.reporting import without_accuracy_warnings
from robustsep.api.selection.folds import folds_of
from robustsep.api.selection.grid import grid_of
from robustsep.api.selection.jobs import jobs_for
from robustsep.api.selection.paths import follow, require_dataset
from robustsep.api.selection.scoring import score, scoring_name
from robustsep.api.solution import AccuracyWarning
from robustsep.data.arrays import Array
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, flag
from robustsep.data.tasks import Task
from robustsep.files.data.refitting import in_refitted_units, refitted
from robustsep.formulations.catalogue import BUILT_IN, lookup
from robustsep.modelling.formulation import Formulation, names_by_row
from robustsep.operators.sharing import sharing_rows
from robustsep.operators.threads import using_threads
from robustsep.results.decomposition import scheme_of
from robustsep.results.grid import Grid
from robustsep.results.selection import CrossValidation
from robustsep.results.splitting import is_precomputed, rows_of_data, rows_of_params
from robustsep.solvers.plan.choice import on_folds
from robustsep.solvers.plan.kernel import compiling_at_any_size


class Fold(NamedTuple):
    number: int
    rows: Array  # which rows `train` holds
    out_of: int
    train: Dataset
    test: Dataset


class Fit(NamedTuple):
    """All that a worker sends back about one solve."""

    score: float
    status: str
    objective: float
    gap: float


def cross_validate(
    name: str | Formulation,
    data: Dataset,
    grid: Mapping[str, Any] | None = None,
    *,
    cv: Any = 5,
    scoring: Any = None,
    n_jobs: int | None = None,
    groups: Any = None,
    refit: bool = True,
    **params: Any,
) -> CrossValidation:
    """Score every value of the parameters that are given as lists, such as C=[0.1, 1, 10], or in `grid`.

    `cv`, `scoring`, `groups` and `n_jobs` are as in scikit-learn. The other parameters go to `solve`.
    What `load` standardised or filled in is fitted again on each fold's training rows.
    """
    if hasattr(name, "fit"):
        raise InputError(
            'rs.cross_validate takes a formulation, as in cross_validate("erm", Dataset(X, y), C=[0.1, 1]). '
            "For an estimator, use scikit-learn's cross_validate or GridSearchCV."
        )
    formulation, refit = lookup(name), flag("refit", refit)
    settings = grid_of(formulation, require_dataset(data), grid, params)
    every = settings.complete
    tasks = {formulation.task_for(own) for own in every}
    if len(tasks) > 1 or len({is_precomputed(own) for own in every}) > 1:
        raise InputError("The settings must all read X and y in the same way, or their scores cannot be compared.")
    scoring = scoring_name(scoring, task := tasks.pop())
    takes_many = all(scheme_of(formulation, own) or own.get("class_weight") for own in every)
    has_classes = task in (Task.TWO_CLASSES, Task.MANY_CLASSES)
    target = Task.MANY_CLASSES if takes_many and has_classes else task
    target.encoded(data.y if data.y is None else data.y[data.sample_weight > 0])
    folds = folds_of(data, task, cv, groups)
    fits = _fit_folds(formulation, data, settings, folds, scoring, n_jobs)
    scores, statuses, objectives, gaps = (np.array(table) for table in zip(*(zip(*row) for row in fits)))
    label = scoring if isinstance(scoring, str) else getattr(scoring, "__name__", "score")
    result = CrossValidation(formulation.name, settings, label, scores, statuses, objectives, gaps)
    if refit and not np.isnan(result.mean_scores).all():
        data.require_unchanged()  # the caller's scorer has run since
        with without_accuracy_warnings():
            result = replace(result, best_solution=next(follow(formulation, data, [every[result.best_index]])))
    if not result.certified:
        warnings.warn(f"{result.headline()}.", AccuracyWarning, stacklevel=2)
    return result


def _fit_folds(
    formulation: Formulation,
    data: Dataset,
    grid: Grid,
    folds: list[tuple[Array, Array]],
    scoring: Any,
    n_jobs: Any,
) -> list[list[Fit]]:
    """A row for each setting and a column for each fold. One job follows one chain on one fold."""
    chains, every = grid.chains(), grid.complete
    count = len(chains) * len(folds)
    is_our_choice = n_jobs is None and effective_n_jobs(None) == 1
    n_jobs = jobs_for(n_jobs, formulation, data, every, scoring, count)
    # A worker in another process knows only the built-in formulations by name.
    name = formulation.name if formulation in BUILT_IN else formulation
    workers = effective_n_jobs(n_jobs)
    threads = _threads_of_jobs(count, workers) if is_our_choice else itertools.repeat(1)

    def jobs() -> Iterator[Any]:
        for number, (train, test) in enumerate(folds, 1):
            columns = train if is_precomputed(every[0]) else None
            sides = rows_of_data(data, train, columns), rows_of_data(data, test, columns)
            fold = Fold(number, train, data.n, *refitted(*sides))
            for chain in chains:
                shared = {"threads": next(threads), "progress": False} if workers > 1 else {}
                settings = [in_refitted_units(shared | every[k], data.schema, fold.train.schema) for k in chain]
                yield delayed(_fit_chain)(name, fold, settings, scoring)

    # BLAS's limit belongs to the whole process, so worker threads must find it set.
    with using_threads():
        done = Parallel(n_jobs, prefer="threads")(jobs())
    fits: list[list[Fit]] = [[] for _ in every]
    for chain, results in zip(chains * len(folds), done):
        for k, fit in zip(chain, results):
            fits[k].append(fit)
    return fits


def _threads_of_jobs(count: int, workers: int) -> Iterator[int]:
    """One for each job. Those of a last round that is not full share the cores that would be idle."""
    last_round = count % workers
    for left in range(count, 0, -1):
        yield workers // last_round if left <= last_round else 1


def _fit_chain(name: Any, fold: Fold, chain: list[dict[str, Any]], scoring: Any) -> list[Fit]:
    try:
        own = _on_training_rows(chain, lookup(name).per_row, fold)
        with without_accuracy_warnings(), sharing_rows(), compiling_at_any_size(), on_folds(chain[0].get("tol")):
            return [
                Fit(score(scoring, s, fold.test), str(s.status), s.objective, s.certificate.gap)
                for s in follow(name, fold.train, own)
            ]
    except InputError as error:
        raise InputError(f"In fold {fold.number}: {error}") from None


def _on_training_rows(chain: list[dict[str, Any]], per_row: tuple[str, ...], fold: Fold) -> list[dict[str, Any]]:
    """The settings differ in one number alone, so they share one copy of what goes by row."""
    first = rows_of_params(chain[0], per_row, fold.rows, fold.out_of)
    by_row = {name: first[name] for name in names_by_row(chain[0], per_row, fold.out_of)}
    return [params | by_row for params in chain]
