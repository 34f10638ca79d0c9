"""The one result type: an answer that can be drawn and saved. Those layers are imported on first use."""

import os
from dataclasses import dataclass
from typing import Any

from robustsep.api.summary import summary_lines
from robustsep.checker.certificate import as_html, as_text
from robustsep.data.dataset import Dataset
from robustsep.files.data.model_data import model_data
from robustsep.results.solution import BaseSolution


class AccuracyWarning(UserWarning):
    """An answer falls short of `tol`. Its bounds still hold."""


@dataclass(frozen=True, eq=False, repr=False)
class Solution(BaseSolution):
    """An answer with its certificate. `alpha` and `support` refer to the caller's rows."""

    def _in_own_units(self, X: Any) -> Dataset:
        return model_data(self, X, only_features=True)

    def plot(self, ax: Any = None, **options: Any) -> Any:
        """Draw the picture that suits the formulation, and return the Axes."""
        from robustsep.plots import plot_solution

        return plot_solution(self, ax=ax, **options)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model, its certificate and a fingerprint of the data to one file."""
        from robustsep.files.saved.solutions import write_solution

        write_solution(self, path)

    def __repr__(self) -> str:
        return as_text(f"{self.formulation}: {self.status}", summary_lines(self))

    def _repr_html_(self) -> str:
        details = f"<details><summary>The certificate in full</summary>{self.certificate._repr_html_()}</details>"
        return as_html(f"{self.formulation}: {self.status}", summary_lines(self)) + details


def load_solution(path: str | os.PathLike[str]) -> Solution:
    """The solution as it was saved. Its certificate is only a record: `check` computes it again."""
    from robustsep.files.saved.solutions import read_solution

    return read_solution(path, Solution)
