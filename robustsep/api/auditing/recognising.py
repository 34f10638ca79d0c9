"""From a fitted object and its training data to what it claims."""

from dataclasses import replace
from typing import Any, Protocol, runtime_checkable

from robustsep.api.auditing.claims import Claim, with_places
from robustsep.api.auditing.imported import imported_claim
from robustsep.api.solution import Solution
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, unknown
from robustsep.files.data.model_data import model_data
from robustsep.files.foreign.model import ImportedModel
from robustsep.formulations.catalogue import lookup
from robustsep.modelling.class_weights import without_class_weight
from robustsep.results.decomposition import as_one_problem, scheme_of
from robustsep.results.ensembles import Ensemble, KernelEnsemble, alone
from robustsep.results.schemes import parts_of
from robustsep.results.splitting import is_precomputed
from robustsep.results.withheld import restored


@runtime_checkable
class StatesItsProblem(Protocol):
    """An estimator that says what its `fit` solves, as robustsep's own do."""

    def problem(self, data: Dataset, **given: Any) -> tuple[Any, dict[str, Any]]: ...


def claim_of(model: Any, X: Any, y: Any, sample_weight: Any, given: dict[str, Any]) -> Claim:
    if "assume_psd" in given:  # it says how to check the kernel, whoever fitted the model
        claim = claim_of(model, X, y, sample_weight, {k: v for k, v in given.items() if k != "assume_psd"})
        return replace(claim, params=claim.params | {"assume_psd": given["assume_psd"]})
    if isinstance(model, Solution):
        return _solution_claim(model, model_data(model, X, y, sample_weight, every_row=False), given)
    if isinstance(model, ImportedModel):
        return imported_claim(model, _dataset(X, y, sample_weight), given)
    return _estimator_claim(model, X, y, sample_weight, given)


def _dataset(X: Any, y: Any, sample_weight: Any) -> Dataset:
    if not isinstance(X, Dataset):
        return Dataset(X, y, sample_weight)
    data = X if y is None else X.with_target(y)
    return data if sample_weight is None else data.with_weights(sample_weight)


def _require_columns(data: Dataset, count: int, names: Any) -> None:
    if data.p != count:
        raise InputError(f"X has {data.p} columns, but the model was fitted on {count}.")
    if names is not None and data.feature_names not in (None, tuple(names)):
        raise InputError("The columns of X are not those that the model was fitted on, in the same order.")


def _solution_claim(solution: Solution, data: Dataset, given: dict[str, Any]) -> Claim:
    model, classes = solution.required_model(), solution.classes
    _require_columns(data, model.n_features, solution.feature_names)
    params = restored(solution.params | given, data, {})
    return _own_claim(solution.formulation, params, data, classes, alone(model))


def _own_claim(name: Any, params: dict[str, Any], data: Dataset, classes: Any, model: Ensemble) -> Claim:
    """The claim of a model that `solve` gave for these parameters."""
    formulation = lookup(name)
    if isinstance(model, KernelEnsemble) and model.kernel.is_formula:
        params = params | {"gamma": model.kernel.gamma}  # an automatic one must not follow other data
    scheme = scheme_of(formulation, params) or "joint"
    formulation, params = as_one_problem(formulation, params)
    data, params = without_class_weight(formulation, data, params)
    params = dict(formulation.with_error_bars(data, params))
    data = data if classes is None else with_places(data, classes)
    parts = parts_of(data, classes, scheme, is_precomputed(params))
    return Claim(formulation, params, data, classes, scheme, parts, model)


def _estimator_claim(model: Any, X: Any, y: Any, sample_weight: Any, given: dict[str, Any]) -> Claim:
    from sklearn.pipeline import Pipeline

    from robustsep.api.auditing.pipelines import final_rows
    from robustsep.api.auditing.scikit_learn import READERS

    if hasattr(model, "best_estimator_"):  # a search that has refitted
        return claim_of(model.best_estimator_, X, y, sample_weight, given)
    if isinstance(model, Pipeline):
        _require_fitted(model)
        if isinstance(X, Dataset):
            data = _dataset(X, y, sample_weight)
            X, y, sample_weight = data.X, data.y, data.sample_weight
        return claim_of(model[-1], final_rows(model, X, y), y, sample_weight, given)
    is_ours = isinstance(model, StatesItsProblem)
    if type(model) not in READERS and not is_ours:
        raise InputError(
            f"audit does not know the objective of {type(model).__name__}. It takes "
            f"{', '.join(kind.__name__ for kind in READERS)}, robustsep's own estimators and solutions, "
            "imported models, and a Pipeline that ends in one of them. For any other plane, use certify."
        )
    _require_fitted(model)
    if is_ours and hasattr(model, "estimators_"):
        raise InputError("Each target has a problem of its own. Audit each of the estimator's estimators_.")
    data = _dataset(X, y, sample_weight)
    _require_columns(data, getattr(model, "n_features_in_", data.p), getattr(model, "feature_names_in_", None))
    known = getattr(model, "given_to_fit_", ())
    if missing := [name for name in known if name not in given]:
        raise InputError(f"The model's fit was given {' and '.join(missing)}. Give audit the same.")
    for name in given.keys() - set(known):
        raise unknown(f"parameter for the audit of {type(model).__name__}", name, known)
    if not is_ours:
        return READERS[type(model)](model, data)
    formulation, params = model.problem(data, **given)
    return _own_claim(formulation, params, data, getattr(model, "classes_", None), alone(model.model_))


def _require_fitted(model: Any) -> None:
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        check_is_fitted(model)
    except NotFittedError:
        raise InputError(f"This {type(model).__name__} has not been fitted.") from None
