"""Export a model to LIBLINEAR or LIBSVM. What a format cannot hold is refused, or reported in the notes."""

import os
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from robustsep.data.arrays import Array
from robustsep.data.errors import InputError, flag, listing, require_memory, unknown
from robustsep.data.tasks import Task
from robustsep.files.atomic import write_atomically
from robustsep.files.foreign.model import LARGEST_LABEL, SOLVER_TYPES
from robustsep.files.foreign.writing import liblinear_lines, libsvm_lines
from robustsep.results.ensembles import Ensemble, KernelEnsemble, alone, scaled
from robustsep.results.fitted import LinearModel, least_inside
from robustsep.results.schemes import pairs
from robustsep.results.solution import BaseSolution
from robustsep.results.statement import Statement

FORMATS = ("liblinear", "libsvm")
SVM_TYPE_FOR = dict.fromkeys(Task, "c_svc") | {Task.REGRESSION: "epsilon_svr", Task.UNLABELLED: "one_class"}
NU_TYPE_FOR = dict.fromkeys(Task, "nu_svc") | {Task.REGRESSION: "nu_svr", Task.UNLABELLED: "one_class"}
LOSS_FOR = {
    Task.TWO_CLASSES: "hinge",
    Task.MANY_CLASSES: "hinge",
    Task.REGRESSION: "epsilon_insensitive",
    Task.UNLABELLED: "one_class",
}


class ExportWarning(UserWarning):
    """The exported model needs other labels or other feature indices than its data had."""


@dataclass
class Export:
    """What was written. `labels` maps each class to its number in the file."""

    format: str
    labels: dict[Any, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    changes: list[str] = field(default_factory=list, repr=False)

    def warn(self, text: str) -> None:
        self.notes.append(text)
        self.changes.append(text)


def export_model(
    model: Any,
    path: str | os.PathLike[str],
    format: str | None = None,
    *,
    labels: Mapping[Any, int] | None = None,
    standardized_input: bool = False,
    warn: bool = True,
) -> Export:
    """Write a Solution, or one of our fitted estimators, as a model file that predicts the same.

    `format` is "liblinear" or "libsvm"; by default the first if it can hold the model. `labels` numbers the
    classes. A standardisation from `load` is folded into a plane, unless `standardized_input` says that the
    file's users will apply it.
    """
    problem, outputs, classes, scheme = _unwrapped(model)
    schema: Any = getattr(model, "schema", None)
    is_voting = scheme == "ovo" and len(outputs.b) > 1
    is_nu = problem.params.get("nu") is not None and problem.task is not Task.UNLABELLED  # which only LIBSVM solves
    format = format or FORMATS[isinstance(outputs, KernelEnsemble) or is_voting or is_nu]
    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    export, zero_based = Export(format), bool(getattr(schema, "zero_based", False))
    numbers = _numbered(classes, labels, export)
    outputs = _for_raw_data(outputs, schema, flag("standardized_input", standardized_input), export)
    if problem.task is Task.UNLABELLED and "nu" in problem.params:
        outputs = scaled(outputs, problem.params["nu"] * problem.rows)
        export.notes.append("Scores are multiplied by nu × the number of rows, as is usual in this format.")
    if problem.task is Task.UNLABELLED:
        outputs = _with_boundary_inside(outputs)
    if isinstance(outputs, KernelEnsemble) and outputs.support is not None and getattr(schema, "kernel_columns", None):
        outputs = replace(outputs, support=np.array(schema.kernel_columns)[outputs.support] - 1)  # the file's numbers
    if format == "libsvm":
        outputs = _for_libsvm(outputs, is_voting)
        types = SVM_TYPE_FOR if problem.params.get("nu") is None else NU_TYPE_FOR
        lines = libsvm_lines(types[problem.task], outputs, numbers, zero_based)
    elif isinstance(outputs, KernelEnsemble) or is_voting:
        raise InputError('LIBLINEAR holds neither kernels nor one against one. Use format="libsvm".')
    else:
        if zero_based:
            export.warn("LIBLINEAR counts features from 1 and the data counted from 0: add 1 to its indices.")
        lines = liblinear_lines(_solver_type(problem, export), outputs, numbers)
    write_atomically(path, "".join(f"{line}\n" for line in lines).encode())
    if warn and export.changes:
        warnings.warn(f"{path}: {' '.join(export.changes)}", ExportWarning, stacklevel=2)
    return export


def _unwrapped(model: Any) -> tuple[Statement, Ensemble, Array | None, str]:
    if isinstance(model, BaseSolution):
        rows = 1 if model.alpha is None else len(model.alpha)
        problem = Statement(model.formulation, model.params, model.task, rows)
        return problem, alone(model.required_model()), model.classes, model.scheme
    if hasattr(model, "certificate_") and hasattr(model, "estimators_"):
        raise InputError("A file holds the model of one target. Export each of the estimator's estimators_.")
    if not hasattr(model, "problem_") or not hasattr(model, "model_"):
        raise InputError(
            f"export_model takes a Solution or a fitted robustsep estimator, which this {type(model).__name__} is not."
        )
    return model.problem_, alone(model.model_), getattr(model, "classes_", None), getattr(model, "scheme_", "")


def _with_boundary_inside(model: Ensemble) -> Ensemble:
    """Both libraries count a row as inside only if its score is above 0, and many rows lie on the boundary."""
    width = max(-least_inside(float(model.b[0])), np.finfo(float).tiny)
    return replace(model, b=model.b + width)


def _numbered(classes: Array | None, labels: Mapping[Any, int] | None, export: Export) -> Array | None:
    """Both formats hold labels as C integers."""
    if classes is None:
        if labels is not None:
            raise InputError("labels applies only to a classifier.")
        return None
    names = classes.tolist()
    if labels is not None:
        numbers = [labels.get(name) for name in names] if isinstance(labels, Mapping) else []
        if not all(map(_is_label, numbers)) or len(set(numbers)) < len(names):
            raise InputError(f"labels must be a dict with a different whole number for each of {listing(names)}.")
    elif not all(map(_is_label, numbers := names)):
        numbers = [-1, 1] if len(names) == 2 else list(range(1, len(names) + 1))
        table = ", ".join(f"{name!r} is {number}" for name, number in zip(names, numbers))
        export.warn(f"The format's labels are whole numbers, so {table}.")
    export.labels = dict(zip(names, map(int, numbers)))  # type: ignore[arg-type]
    return np.array(list(export.labels.values()))


def _is_label(value: Any) -> bool:
    return isinstance(value, int | float | np.integer) and value % 1 == 0 and abs(int(value)) <= LARGEST_LABEL


def _for_raw_data(model: Ensemble, schema: Any, standardized_input: bool, export: Export) -> Ensemble:
    """The model as a function of the file's own numbers."""
    if schema is None:
        return model
    widths = [len(feature.coded_names) for feature in schema.features]
    center = np.repeat([feature.center for feature in schema.features], widths) if widths else 0.0
    scale = np.repeat([feature.scale for feature in schema.features], widths) if widths else schema.scales or 1.0
    if widths:
        report = export.warn if any(feature.categories for feature in schema.features) else export.notes.append
        report(f"The file has no names. Its features are, from 1: {listing(schema.feature_names, 200)}.")
    if not np.any(center) and np.all(np.equal(scale, 1)):
        return model
    if standardized_input:
        export.notes.append("The file expects standardised features, as the model's schema gives them.")
        return model
    if isinstance(model, KernelEnsemble):
        raise InputError(
            "The model standardises its features, which cannot be folded into a kernel. Fit it on "
            "scaled data, or pass standardized_input=True and standardise new data yourself."
        )
    export.notes.append("The standardisation is folded into the weights, so the file takes raw features.")
    w = model.w / np.asarray(scale)
    return replace(model, w=w, b=model.b - (w * center).sum(axis=1))


def _for_libsvm(model: Ensemble, is_voting: bool) -> Ensemble:
    if isinstance(model, KernelEnsemble) and callable(model.kernel.name):
        raise InputError("A LIBSVM file cannot hold a kernel that is a Python function.")
    if is_voting or len(model.b) == 1:
        return model
    if isinstance(model, KernelEnsemble):
        raise InputError('LIBSVM predicts one against one. Fit the model with multi_class="ovo".')
    # The class with the highest score beats every other one in the vote on differences of scores.
    first, second = np.array(pairs(len(model.b)) if len(model.b) > 2 else [(1, 0)]).T
    require_memory(8 * len(first) * model.n_features, "A plane for each pair of classes", 'Use "liblinear".')
    return LinearModel(model.w[first] - model.w[second], model.b[first] - model.b[second])


def _solver_type(problem: Statement, export: Export) -> str:
    """It tells LIBLINEAR how to predict, so the nearest one serves for a problem that LIBLINEAR lacks."""
    loss = problem.params.get("loss", LOSS_FOR[problem.task])
    own = loss, problem.params.get("penalty", "l2")
    by_problem = {problem: kind for kind, problem in reversed(SOLVER_TYPES.items())}
    kind = by_problem.get(own) or by_problem.get((loss, "l2")) or by_problem[LOSS_FOR[problem.task], "l2"]
    is_same = problem.formulation in ("soft_margin", "erm", "svr", "multiclass", "one_class")
    if own not in by_problem or not is_same:
        export.notes.append(f"LIBLINEAR does not solve this problem. The file says {kind}, which predicts alike.")
    elif problem.params.get("intercept"):
        export.notes.append("The intercept was not penalised, as with LIBLINEAR's -B 1 -R.")
    return kind
