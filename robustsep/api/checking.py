"""Check a saved answer against the data again. Nothing here calls or imports a solver."""

import dataclasses
import math
import os
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from robustsep.api.checking_trees import checked_tree, shown_parts
from robustsep.checker import check as checker
from robustsep.checker.certificate import Certificate, Status, relative_gap
from robustsep.checker.hull_plane import placement_faults
from robustsep.checker.separation.infimum import check_infimum, rows_off
from robustsep.data.arrays import is_frame
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, flag, listing, number, unknown
from robustsep.data.tasks import Task
from robustsep.files.data.model_data import model_data
from robustsep.files.saved.archive import damage_reported
from robustsep.files.saved.fingerprint import fingerprint
from robustsep.files.saved.schemas import reading_faults
from robustsep.files.saved.solutions import read_solution
from robustsep.formulations.catalogue import lookup, names
from robustsep.formulations.convex_hull import DUAL_NORM
from robustsep.modelling.building import alone, is_tree
from robustsep.modelling.formulation import Formulation, Problem
from robustsep.modelling.structures import Hull
from robustsep.operators.threads import using_threads
from robustsep.results.decomposition import Decomposition, decomposed
from robustsep.results.ensembles import joined, without_vectors
from robustsep.results.fitted import model_from
from robustsep.results.parts import multipliers_by_class
from robustsep.results.radius import radius_of
from robustsep.results.schemes import combined
from robustsep.results.solution import BaseSolution
from robustsep.results.trees import SOLVED_WITH, ScoredModel
from robustsep.results.withheld import Withheld, restored
from robustsep.results.witnesses import common_point, hull_points

PARTS = {"X": "feature values", "y": "labels", "sample_weight": "weights"}
OTHER_CLASSES = "the saved classes are not the data's"
OTHER_MODEL = "the model that predicts is not the point that the bounds are for"
OTHER_MULTIPLIERS = "the saved multipliers are not those that the bounds are for"
AGREEMENT = 1e-6  # of numbers that are computed again, perhaps on another machine


def check(solution: Any, data: Any, *, exact: bool = False, formulation: Any = None, **params: Any) -> Certificate:
    """Compute the certificate of a Solution, or of the file at a path, afresh from the data.

    It is not `ok` if the data is not what was solved, if the model that predicts is not the point that the
    bounds are for, or if the solution claims more than they show. `exact` computes them in rationals.
    `params` are the error bars by row, which a file does not hold, unless they were read with the data, and
    any `constraints`. `formulation` is a user's own, unless it is registered. A cvxpy.Problem is its own data.
    """
    if not (isinstance(data, Dataset) or is_frame(data) or is_tree(data)):
        raise InputError(f"data must be a Dataset, as in Dataset(X, y), not {type(data).__name__}.")
    if is_path := isinstance(solution, str | os.PathLike):
        saved = read_solution(solution, BaseSolution)
    elif isinstance(solution, BaseSolution):
        saved = solution
        if solution.data is not None and solution.data is not data:
            saved = replace(solution, fingerprint=fingerprint(solution.data, solution.task))
    else:
        raise InputError(f"check takes a Solution or the path of a saved one, not {type(solution).__name__}.")
    data = model_data(saved, data, every_row=False) if is_frame(data) else data
    with damage_reported(solution if is_path else "The solution"), using_threads():
        if is_tree(data):
            return _checked_tree(saved, alone(data, None, params), flag("exact", exact))
        return _checked(saved, _formulation(saved, formulation), data, flag("exact", exact), params)


def _formulation(saved: BaseSolution, given: Any) -> Formulation:
    known = given or SOLVED_WITH.get(saved.certificate)
    if saved.formulation not in names() and known is None:
        raise InputError(
            f"{saved.formulation!r} is a user's formulation, which a file cannot hold. Register it, or pass it as "
            "formulation= (--formulation FILE.py). For the solution of a cvxpy.Problem, pass that problem as the data."
        )
    return lookup(known or saved.formulation)


def _checked_tree(saved: BaseSolution, posed: Any, exact: bool) -> Certificate:
    if not saved.certificate.candidates:
        raise InputError("This answer holds no proof to check, as none from version 0.1.0 does. certify can judge it.")
    found, shown = checked_tree(saved, posed, number("The saved tol", saved.certificate.tol, above=0, most=0.5), exact)
    faults = list(_false_figures(saved, found))
    if isinstance(posed, Problem) and (saved.task != posed.task or not _same(saved.classes, posed.classes)):
        faults.append(OTHER_CLASSES)
    if any(candidate.kind == "point" for candidate in found.candidates):
        if not _same(_saved_form(saved.model), _saved_form(shown.model), AGREEMENT):
            faults.append(OTHER_MODEL)
        parts = shown_parts(saved, shown)
        faults += [f"the saved {name} are not those of the proof" for name, a, b in parts if not _same(a, b, AGREEMENT)]
    return replace(found, faults=(*found.faults, *faults))


def _saved_form(model: Any) -> Any:
    return (model.formulation, *model.variables.values()) if isinstance(model, ScoredModel) else model


def _checked(
    saved: BaseSolution, formulation: Formulation, data: Dataset, exact: bool, given: dict[str, Any]
) -> Certificate:
    name, claimed = saved.formulation, saved.certificate
    tol = number("The saved tol", claimed.tol, above=0, most=0.5)
    if fault := _other_data(saved, data):
        return Certificate(name, -math.inf, math.inf, math.nan, tol, proved=False, faults=(fault,))
    params = _parameters(saved, data, given)
    if saved.part_answers:
        found = _checked_parts(saved, decomposed(formulation, data, params), tol, exact)
    else:
        found = _checked_problem(saved, formulation.pose(data, params), tol, exact)
    return replace(found, faults=(*found.faults, *reading_faults(saved, data)))


def _checked_parts(saved: BaseSolution, problems: Decomposition | None, tol: float, exact: bool) -> Certificate:
    """Check each part, with the model that the whole solution has for it, and then what is said of the whole."""
    parts = saved.parts
    if problems is None or not _same(saved.classes, problems.classes) or saved.task is not Task.MANY_CLASSES:
        return Certificate(saved.formulation, -math.inf, math.inf, math.nan, tol, False, faults=(OTHER_CLASSES,))
    if not len(parts) == len(parts.names) == problems.count:
        raise ValueError("its parts do not fit its classes")
    certificates, models, rows = {}, [], []
    for part, solution in zip(problems.parts(), parts):
        certificates[part.name] = _checked_problem(solution, problems.posed(part), tol, exact)
        models.append(without_vectors(solution.model))
        rows.append(part.rows)
    found, codes = combined(certificates), problems.data.y
    faults = list(_false_figures(saved, found))
    if tuple(certificates) != parts.names:
        faults.append("the saved names of the parts are not the data's")
    has_model = all(model is not None for model in models)
    if not _same(saved.model, joined(models, rows, problems.data.X, codes) if has_model else None):
        faults.append(OTHER_MODEL)
    alphas = [answer.alpha for answer in saved.part_answers]
    if not _same(saved.alpha, multipliers_by_class(alphas, rows, codes, problems.scheme)):
        faults.append(OTHER_MULTIPLIERS)
    return replace(found, faults=(*found.faults, *faults))


def _checked_problem(saved: BaseSolution, problem: Problem, tol: float, exact: bool) -> Certificate:
    if problem.structure is None:
        return _checked_tree(saved, problem, exact)
    claimed = saved.certificate
    exact = exact or bool(claimed.exact)
    for point in filter(None, (claimed.point, claimed.direction)):
        has_offset = np.any(point.b != 0) and not problem.params.get("intercept", True)
        if point.w is not None and (np.shape(point.b) not in ((), np.shape(point.w)[:-1]) or has_offset):
            raise ValueError("its intercept does not fit its formulation")
    if claimed.direction is None:
        found = checker.check(problem, claimed.point, tol, exact=exact)
    else:
        found = check_infimum(problem, claimed.direction, claimed.point, tol, exact)
    if found.point.is_exact and found.point.w is not None and found.ok and found.direction is None:
        found = checker.with_model_gap(problem, found)
    return replace(found, faults=(*found.faults, *_false_claims(saved, problem, found)))


def _parameters(saved: BaseSolution, data: Dataset, given: dict[str, Any]) -> dict[str, Any]:
    """The saved parameters in full. One that the solution does hold may be given too, but must agree."""
    params = restored(saved.params, data, given)
    if isinstance(params.get("constraints"), str) and given.get("constraints") is None:
        raise InputError("The model was fitted with constraints, which a file cannot hold. Pass the same constraints=.")
    if "constraints" in params and given.get("constraints") is not None:
        params["constraints"] = given["constraints"]
    for key in given:
        if key not in params:
            raise unknown(f"{saved.formulation} parameter", key, params)
        if not isinstance(saved.params[key], Withheld) and not _same(params[key], given[key]):
            raise InputError(f"The solution was fitted with another {key}. Leave it out to check that one.")
    return params


def _other_data(saved: BaseSolution, data: Dataset) -> str | None:
    if (expected := saved.fingerprint) is None:
        return None
    opening = "this is not the data that was solved"
    if expected["shape"] != [data.n, data.p]:
        return f"{opening}: that had {{:,}} rows and {{:,}} features, and this has {{:,}} and {{:,}}".format(
            *expected["shape"], data.n, data.p
        )
    try:
        found = fingerprint(data, saved.task)
    except InputError as error:
        return f"{opening}: {error}"
    differing = [words for part, words in PARTS.items() if part in expected and found[part] != expected[part]]
    return f"{opening}: its {listing(differing)} differ" if differing else None


def _false_claims(saved: BaseSolution, problem: Problem, found: Certificate) -> Iterator[str]:
    alpha = found.alpha
    if saved.task != problem.task or not _same(saved.classes, problem.classes):
        yield OTHER_CLASSES
    is_overlap = checker.shows_overlap(problem, found)
    has_model = not is_overlap and found.direction is None
    if not _same(saved.model, model_from(problem, found.point.rounded()) if has_model else None, 1e-12):
        yield OTHER_MODEL
    if has_model and found.ok and isinstance(problem.structure, Hull):
        yield from placement_faults(problem, found.point, max(found.tol, AGREEMENT))
        if abs(np.linalg.norm(found.point.rounded().w, DUAL_NORM[problem.structure.norm]) - 1) > AGREEMENT:
            yield "the saved plane does not have unit norm"
    yield from _false_figures(saved, found)
    if found.ok and found.direction is not None:
        off_plane, witness = np.flatnonzero(rows_off(problem, found.direction)), saved.witness
        off_plane = off_plane if problem.kept is None else problem.kept[off_plane]
        if not (_same(witness.exact, found.direction) and _same(witness.off_plane, off_plane)):
            yield "the saved witness is not the direction that was checked"
    if found.ok:
        radius = radius_of(problem, found) if found.direction is None else None
        if not _same(saved.radius, radius, max(2 * found.tol, AGREEMENT)):
            yield f"the saved radius is {saved.radius}, but the data gives {radius}"
    if not found.ok or alpha is None:
        return
    if not _same(saved.alpha, problem.to_given_rows(alpha), max(found.tol, 1e-3)):
        yield OTHER_MULTIPLIERS
        return
    alpha = problem.from_given_rows(saved.alpha)
    if is_overlap and not _same(saved.witness, common_point(problem, alpha), AGREEMENT):
        yield "the saved witness is not the point that the multipliers name"
    if saved.points is not None and not _same(saved.points, hull_points(problem, alpha), AGREEMENT):
        yield "the saved closest points are not those that the multipliers name"


def _false_figures(saved: BaseSolution, found: Certificate) -> Iterator[str]:
    """What the saved status and bounds claim beyond those that were found."""
    claimed = saved.certificate
    if saved.status not in (found.status, Status.INACCURATE):
        yield f"the saved status is {saved.status}, but the bounds show {found.status}"
    for name in ("lower", "upper", "objective"):
        value, checked = getattr(claimed, name), getattr(found, name)
        is_modest = name == "lower" and value <= checked or name == "upper" and value >= checked
        is_within = name == "objective" and found.lower <= value <= found.upper
        if not (is_modest or is_within or relative_gap(value, checked) <= max(2 * found.tol, AGREEMENT)):
            yield f"the saved {name} is {value:.9g}, but the data gives {checked:.9g}"
    if claimed.proved and not found.proved:
        yield "the saved bounds are marked as proved, but the data does not prove them"


def _same(one: Any, other: Any, share: float = 0.0) -> bool:
    """Field by field. Floats may differ by a share of the largest in their array."""
    if dataclasses.is_dataclass(one) or dataclasses.is_dataclass(other):
        keys = [field.name for field in dataclasses.fields(other)] if type(one) is type(other) else []
        return bool(keys) and all(_same(getattr(one, key), getattr(other, key), share) for key in keys)
    if one is None or other is None:
        return one is other
    if isinstance(one, tuple | list) and type(one) is type(other):
        return len(one) == len(other) and all(_same(*pair, share) for pair in zip(one, other))
    if np.shape(one) != np.shape(other):
        return False
    if sp.issparse(one) or sp.issparse(other):
        return not (sp.csr_array(one) != sp.csr_array(other)).nnz
    one, other = np.asarray(one), np.asarray(other)
    if share and one.dtype.kind == other.dtype.kind == "f":
        return bool((abs(one - other) <= share * abs(other).max(initial=0)).all())
    return bool(np.all(one == other))
