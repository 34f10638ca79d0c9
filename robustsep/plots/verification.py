"""A verification report as one figure: the primal beside its dual, over the identities that join them."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from robustsep.checker.certificate import relative_gap
from robustsep.data.errors import InputError
from robustsep.plots.curves import plot_bounds
from robustsep.plots.solutions import plot_solution
from robustsep.plots.style import GREY, SMALL, TEXT, TITLE, colour, new_figure, plain
from robustsep.results.solution import BaseSolution
from robustsep.results.verification import Identity, Report

PANEL = 5.6  # inches
ROUNDING = 1e-16
MAX_BANDS = 30  # a picture wider than this many half-widths of the band is zoomed


def plot_verification(report: Report, figure: Figure | None = None) -> Figure:
    """Draw what `verify` found, and return the Figure. Unless one is given, no display is involved."""
    if not isinstance(report, Report):
        raise InputError(f"A Report is needed, as rs.verify returns, not {type(report).__name__}.")
    panels = _panels(report)
    laws = [identity for identity in report.identities if not identity.name.endswith("primal = dual")]
    duals = [identity for identity in report.identities if identity not in laws]
    laws += sorted(duals, key=lambda identity: (identity.holds, -_spread(identity)))[:1]
    strip = 0.8 + 0.3 * len(laws)
    figure = new_figure(window=False) if figure is None else figure
    has_bounds = len(panels) == 1 and bool(panels[0][1].history)
    figure.set_size_inches(max(len(panels), 2) * PANEL, PANEL + 0.35 + strip * bool(laws))
    parts: Any = figure.subfigures(2, height_ratios=[PANEL, strip]) if laws else [figure]
    axes = parts[0].subplots(1, len(panels) + has_bounds, squeeze=False)[0]
    for ax, (side, solution, zoom) in zip(axes, panels):
        plot_solution(solution, ax, zoom=zoom)
        ax.set_title(side + ax.get_title(), fontsize=TITLE)
    if has_bounds:
        plot_bounds(panels[0][1], axes[1])
    if laws:
        _draw_identities(laws, len(duals), parts[1].subplots())
    kind = {True: ", separable", False: ", not separable", None: ""}[report.separable]
    verdict = "verified" if report.ok else "NOT verified"
    figure.suptitle(f"{report.data.n:,} rows × {report.data.p:,} features{kind}: {verdict}", fontsize=16)
    return figure


def _panels(report: Report) -> list[tuple[str, BaseSolution, float | None]]:
    found = report.solutions
    if len(found) == 1:
        return [("", solution, None) for solution in found.values()]
    if report.separable:
        chosen = [("Primal: ", "sphere"), ("Dual: ", "convex_hull"), ("The same for boxes: ", "box")]
    else:
        chosen = [
            ("Primal: ", "soft_margin"),
            ("Dual: ", "reduced_hull"),
            ("No hard margin: ", "convex_hull"),
        ]
    zoom = _zoom(found[chosen[0][1]])
    panels = [(side, found[label], zoom) for side, label in chosen if label in found]
    if zoom is None:
        return panels
    near = [(side.replace(":", ", near the plane:"), solution, zoom) for side, solution, _ in panels[:2]]
    return [("From afar: ", panels[0][1], None), *near]


def _zoom(solution: BaseSolution) -> float | None:
    """Real data can leave the band thinner than a line. Then show only the rows near it."""
    if solution.model is None or solution.model.n_features <= 2:
        return None
    return 8 if np.ptp(solution.decision_function(solution.data)) > MAX_BANDS else None


def _spread(identity: Identity) -> float:
    """How far apart the two sides could be, given their bounds."""
    ends = *identity.left, *identity.right
    return relative_gap(min(ends), max(ends))


def _draw_identities(laws: list[Identity], duals: int, ax: Axes) -> None:
    """A bar for each identity, as long as the number of digits to which its two sides are shown to agree."""
    digits = -np.log10(np.clip([_spread(identity) for identity in laws], ROUNDING, 1))
    names = [plain(identity.name, 60) for identity in laws]
    names[-1] = f"primal = dual, the loosest of {duals}" if duals > 1 else names[-1]
    colours = [colour(2 if identity.holds else 1) for identity in laws]
    ax.barh(range(len(laws)), digits, 0.62, color=colours, alpha=0.75, gid="identities")
    for row, identity in enumerate(laws):
        left, right = (f"{sum(side) / 2:.9g}" for side in (identity.left, identity.right))
        text = f"holds, at {left}" if identity.holds else f"FAILS: {left} against {right}"
        style: dict[str, Any] = {"va": "center", "fontsize": SMALL, "annotation_clip": False}
        ax.annotate(text, (16, row), (10, 0), textcoords="offset points", **style)
    ax.set_yticks(range(len(laws)), names, fontsize=TEXT)
    ax.set(xlim=(0, 16), ylim=(len(laws) - 0.5, -0.5))
    ax.set_xlabel("digits to which independent solves are shown to agree", fontsize=TEXT)
    ax.grid(axis="x", color=GREY, alpha=0.25)
    ax.spines[["top", "right"]].set_visible(False)
