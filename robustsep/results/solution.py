"""What a solution holds, and how it predicts. `Solution` adds showing, drawing and saving."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from robustsep.checker.certificate import Certificate, Status
from robustsep.data.arrays import Array, ReadOnlyArrays, in_order
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError
from robustsep.data.tasks import Task
from robustsep.operators.threads import using_threads
from robustsep.results.ensembles import with_unseen_features
from robustsep.results.fitted import Model, NoModelError, least_inside
from robustsep.results.history import Step
from robustsep.results.parts import PartAnswer, Parts
from robustsep.results.schemes import class_scores, winners


@dataclass(frozen=True, eq=False, repr=False)
class BaseSolution(ReadOnlyArrays):
    """An answer with its certificate. `alpha` and `support` refer to the caller's rows."""

    formulation: str
    params: dict[str, Any]
    task: Task
    status: Status
    certificate: Certificate
    model: Model | None
    alpha: Any
    classes: Array | None
    solver: str  # "native", or the name of a general solver
    method: str
    radius: float | None = None  # of the spheres (for `box`, the boxes) that fit between plane and margin
    points: tuple[Array, Array] | None = None  # a hull problem's x₊ and x₋
    witness: Any = None  # why there is no plane
    notes: tuple[str, ...] = ()
    history: tuple[Step, ...] = ()
    feature_names: tuple[str, ...] | None = None
    schema: Any = None
    variables: dict[str, Any] = field(default_factory=dict)  # every variable of a user's formulation
    multipliers: dict[str, Any] = field(default_factory=dict)  # the shadow price of each labelled constraint
    data: Dataset | None = None  # as the caller gave it; not saved
    fingerprint: dict[str, Any] | None = None  # of the data, in a solution that was loaded
    part_answers: tuple[PartAnswer, ...] = ()

    @property
    def parts(self) -> Parts[Self]:
        """With "ovr" or "ovo", the solution of each two-class problem, by place or by name. Otherwise empty."""
        return Parts(self)

    @property
    def scheme(self) -> str:
        """How the classes were fitted: "ovr" or "ovo" in parts, or "joint" in one problem."""
        return self.params["multi_class"] if self.part_answers else "joint"

    @property
    def objective(self) -> float:
        return self.certificate.objective

    @property
    def w(self) -> Array:
        return self.required_model().w

    @property
    def W(self) -> Array:
        """The weights as a matrix, with a row for each class or, one against one, for each pair."""
        return np.atleast_2d(self.w)

    @property
    def b(self) -> Any:
        return self.required_model().b

    @property
    def direction(self) -> Any:
        """With `no_minimizer`, the `w` and `b` along which the objective falls for ever."""
        return self.certificate.direction and self.certificate.direction.rounded()

    @property
    def support(self) -> Array:
        """The rows whose multiplier is not 0."""
        if self.alpha is None:
            return np.arange(0)
        return np.flatnonzero(self.alpha if self.alpha.ndim == 1 else self.alpha.any(axis=1))

    def decision_function(self, X: Any) -> Array:
        """f(x) for each row of a matrix, data frame or Dataset. A positive score means the greater label.

        Many classes have a column each. One against one, it holds the class's votes, and a fraction that ranks ties.
        """
        scores = self._model_scores(X)
        if self.classes is None or not self.part_answers:
            return scores
        return class_scores(scores, self.scheme, len(self.classes))

    def part_scores(self, X: Any) -> Array:
        """A column of scores for each of `parts`. A positive score is for the class that the part names first."""
        scores = self._model_scores(X)
        return scores.reshape(len(scores), -1)

    def _model_scores(self, X: Any) -> Array:
        model = self.required_model()
        data = self._in_own_units(X)
        X = in_order(data.X, data.feature_names, self.feature_names)
        if X.shape[1] != model.n_features:
            raise InputError(f"X has {X.shape[1]} columns, but the model was fitted on {model.n_features}.")
        with using_threads():
            scores = model.scores(X)
        return with_unseen_features(model, scores, getattr(data.schema, "unseen_squares", None))

    def predict(self, X: Any) -> Array:
        """The caller's labels, the regression's values, or for unlabelled data +1 inside and −1 outside."""
        scores = self.decision_function(X)
        if self.classes is not None:
            return self.classes[winners(scores)]
        return (
            scores
            if self.task is Task.REGRESSION
            else np.where(scores >= least_inside(getattr(self.model, "b", 0.0)), 1, -1)
        )

    def _in_own_units(self, X: Any) -> Dataset:
        """The rows to score. `Solution` also takes raw data, which it reads through the schema."""
        return X if isinstance(X, Dataset) else Dataset(X)

    def required_model(self) -> Model:
        """`model`, or an error that says why there is none."""
        if self.model is None:
            raise NoModelError(f"This {self.formulation} answer ({self.status}) has no plane. {' '.join(self.notes)}")
        return self.model

    def lines(self) -> list[tuple[str, str]]:
        """Labels and texts, for the terminal and the notebook alike."""
        lines = [("objective", f"{self.objective:.12g}")]
        if self.part_answers:
            way = "each class against the rest" if self.scheme == "ovr" else "one for each pair of classes"
            lines.append(("parts", f"{len(self.part_answers):,}, {way}; the objective is their sum"))
        lines += [("radius", f"{self.radius:.8g}")] if self.radius is not None else []
        lines += [("support", f"{len(self.support):,} of {len(self.alpha):,} rows")] if self.alpha is not None else []
        lines += [("solver", self.solver if self.method == self.solver else f"{self.solver} ({self.method})")]
        if self.witness is not None and not isinstance(self.witness, dict):
            lines.append(("witness", str(self.witness)))
        return lines + [("note", note) for note in self.notes]
