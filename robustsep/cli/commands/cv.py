"""Score every combination of the parameters that are given as lists, such as --C 0.1,1,10."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from typing import Any

import robustsep as rs
from robustsep.cli.answers import Answer
from robustsep.cli.class_options import add_class_options, class_parameters, require_use_of_classes
from robustsep.cli.data_options import read_data
from robustsep.cli.destinations import (
    add_force_option,
    add_plot_option,
    add_save_option,
    picture,
    require_writable,
    writer,
)
from robustsep.cli.error_options import FORMS, SIZES, error_parameters, require_use_of_errors, takes_error_bars
from robustsep.cli.feature_options import in_units_of_x
from robustsep.cli.parameters import dashed, holds_values_to_try, parameters, solver_options
from robustsep.cli.problem_options import add_problem_options
from robustsep.cli.terminal import tell
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, number
from robustsep.data.tasks import Task
from robustsep.formulations.catalogue import lookup

USAGE = "NAME DATA"


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--folds", metavar="K", type=int, default=5, help="stratified by class (default: 5)")
    parser.add_argument("--shuffle", action="store_true", help="mix the rows first, the same way every time")
    parser.add_argument("--scoring", metavar="NAME", help="a scikit-learn scorer (default: accuracy, or r2)")
    parser.add_argument("--jobs", metavar="N", type=int, help="cores to share the folds; -1 for all (default: by size)")
    add_save_option(parser, "solve the best setting on all rows, and keep it")
    add_plot_option(parser, "the scores")
    add_force_option(parser)
    add_problem_options(parser)
    add_class_options(parser)


def run(args: Namespace) -> Answer:
    formulation = lookup(args.name)
    params = parameters(args, formulation, lists=True)
    number("--folds", args.folds, least=2)
    require_use_of_errors(args, formulation)
    require_use_of_classes(args, formulation)
    grid = {name: params.pop(name) for name in list(params) if holds_values_to_try(name, params[name])}
    forms = {name: getattr(args, name) for name in FORMS if holds_values_to_try(name, getattr(args, name))}
    sizes = _sizes_to_try(args)
    if not takes_error_bars(formulation):
        forms, sizes = forms | sizes, {}
    grid |= forms
    if args.plot and not (grid or sizes):
        raise InputError("--plot needs values to compare, such as --C 0.1,1,10.")
    require_writable(args)
    data = read_data(args)
    shared = Namespace(**vars(args) | dict.fromkeys(sizes, 1.0) | dict.fromkeys(forms))
    params = in_units_of_x(params, data) | error_parameters(shared, data, formulation)
    params |= class_parameters(args, data)
    task = formulation.task_for(params | {name: values[0] for name, values in grid.items()})
    search = rs.cross_validate(
        formulation,
        data,
        grid | dict(zip(["rho_scale"], sizes.values())),
        cv=_shuffled(args.folds, task) if args.shuffle else args.folds,
        scoring=args.scoring,
        n_jobs=args.jobs,
        refit=args.save is not None,
        **solver_options(args),
        **params,
    )
    if _is_constant(search.best_solution, data):
        tell("The best setting gives every row the same prediction.", "warning")
    search = replace(search, grid=replace(search.grid, axes=grid | sizes))  # under the names that were typed
    fields = search.to_dict()
    writes = writer(args.save, lambda path: _save(search.best_solution, path))
    writes += picture(args.plot, lambda: rs.plots.plot_cross_validation(search))
    best = " ".join(f"{dashed(name)} {value}" for name, value in (fields["best_params"] or {}).items())
    return Answer(repr(search) + f"\n\nBest: {best}" * bool(best), fields, search.certified, writes)


def _sizes_to_try(args: Namespace) -> dict[str, list[Any]]:
    """Here a list of sizes holds values to try: each is a multiple of the error bars of size 1."""
    lists = {name: value for name in SIZES if isinstance(value := getattr(args, name), list)}
    if len(lists) > 1 or lists.keys() & {"rho_below", "rho_above"}:
        raise InputError("Give a list to only one of --rho, --rho-fraction and --rho-scale.")
    return lists


def _shuffled(folds: int, task: Task) -> Any:
    from sklearn.model_selection import KFold, StratifiedKFold

    splitter = StratifiedKFold if task in (Task.TWO_CLASSES, Task.MANY_CLASSES) else KFold
    return splitter(folds, shuffle=True, random_state=0)


def _is_constant(best: Any, data: Dataset) -> bool:
    """Asked only of linear classifiers, whose predictions cost one pass."""
    return hasattr(best, "w") and best.classes is not None and len(set(best.predict(data).tolist())) == 1


def _save(best: Any, path: str) -> None:
    if best is None:
        raise InputError("No setting has a model on every fold, so there is none to save.")
    best.save(path)
