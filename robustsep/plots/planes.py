"""The primal picture: the plane, its band, the slacks, and the sets around the rows."""

import math
from typing import Any

import numpy as np

from robustsep.atoms.sets import uncertainty_named
from robustsep.atoms.sets.uncertainty import Uncertainty
from robustsep.data.arrays import Array
from robustsep.plots import geometry
from robustsep.plots.layers import Picture
from robustsep.plots.scene import MAX_MARKED, Scene
from robustsep.plots.subject import MARGINS, Subject
from robustsep.plots.views import means_view, plane_view

NEAREST_SETS = 50  # of many rows, only so many nearest the plane get their set
MAX_FIRM = 25  # sets that bind, and so get a firm edge
PLURAL = {"box": "boxes", "sphere": "spheres", "ellipsoid": "ellipsoids"}  # any other kind is called "sets"


def draw_plane(subject: Subject) -> Picture:
    solution, loss = subject.solution, subject.loss
    if np.ndim(getattr(solution.witness, "w", 0)) == 1 and solution.witness.w.any():
        return _draw_direction(subject)
    if not subject.has_plane:
        scene = Scene(means_view(subject.data, subject.codes), subject)
        _draw_sets(scene, None)
        scene.points()
        return scene.finish(subject.heading("no plane" if solution.model is None else "w = 0, so no plane"))
    scene = Scene(plane_view(subject.data, solution.w, solution.b), subject)
    slacks = slack_segments(scene) if loss is not None and loss.margin else None
    _draw_sets(scene, None if slacks is None else scene.nearby(slacks[1]))
    scene.points()
    scene.line(scene.level(0), "plane", "plane")
    if loss is not None and not loss.margin:
        scene.band(scene.level(-math.log(9)), scene.level(math.log(9)), "probability 0.1 and 0.9")
    else:
        if loss is not None or subject.name in MARGINS:
            scene.band(scene.level(-1), scene.level(1), "margins, f = ±1")
        scene.rings()
    if slacks is not None:
        scene.slacks(*slacks)
    return scene.finish(subject.heading(*_facts(subject)))


def _draw_direction(subject: Subject) -> Picture:
    """Where there is no minimiser, the plane whose multiples lower the loss for ever."""
    witness = subject.solution.witness
    scene = Scene(plane_view(subject.data, witness.w, witness.b), subject)
    scene.points()
    scene.line(scene.level(0), "witness", "a plane with no row on the wrong side", dash="-.")
    return scene.finish(subject.heading("the loss falls for ever as w grows"))


def slack_segments(scene: Scene) -> tuple[Array, Array, Array]:
    """The rows with a slack, where each meets its margin, and where it starts: its set's worst point."""
    subject, view, starts = scene.subject, scene.view, scene.view.points
    assert view.normal is not None
    slack = 1 - subject.signs * (starts @ view.normal + view.offset)
    if (sets := subject.error_bars) is not None:
        slack = slack + sets.support_function(subject.solution.w, subject.signs)
    rows = np.flatnonzero((slack > 1e-6) & (subject.codes >= 0))
    if len(rows) > MAX_MARKED:  # a thicket of lines would hide the rows
        rows = rows[:0]
    starts = starts[rows]
    if sets is not None:
        starts = starts + sets.of_rows(rows).worst_move(subject.solution.w, subject.signs[rows]) @ view.basis
    length = np.hypot(*view.normal)
    return rows, starts + np.outer(subject.signs[rows] * slack[rows] / length, view.normal / length), starts


def _draw_sets(scene: Scene, also: Array | None) -> None:
    """Draw the spheres, boxes or error bars, in a frame that holds them and the points `also`."""
    subject, view = scene.subject, scene.view
    extra = [] if also is None else [also]
    sets, label = _sets(subject)
    if sets is None or (subject.error_bars is None and not scene.equal):  # a sphere would not look round
        scene.fit(*extra)
        return
    rows, normal = np.flatnonzero(subject.codes >= 0), np.ones(2) if view.normal is None else view.normal
    if len(rows) > MAX_MARKED:
        rows = rows[np.argsort(abs(view.points[rows] @ normal + view.offset))[:NEAREST_SETS]]
        label += f" ({NEAREST_SETS} of them)"
    assert view.basis is not None
    shadows: Any = geometry.set_outlines(sets.of_rows(rows), view.basis, normal)
    dwarfs_rows = np.ptp(shadows[0][:, 1]) > 1.5 * np.ptp(scene.box, axis=0).max()
    if dwarfs_rows and view.is_projection and subject.name == "box":
        scene.fit(*extra)  # as a box's shadow does in very many features
        return
    outlines = [view.points[row] + shadows[k % len(shadows)] for k, row in enumerate(rows)]
    scene.fit(*extra, *outlines)
    fill = min(0.12, 2.4 / len(rows))  # heaped sets must not bury the rows; those that bind stay firm
    binds = np.zeros(len(rows), bool) if subject.alpha is None else subject.alpha[rows] > 0
    binds &= binds.sum() <= MAX_FIRM
    scene.shapes(outlines, subject.codes[rows], "sets", label, fill, np.where(binds, 0.9, 0.1 + 3 * fill))


def _sets(subject: Subject) -> tuple[Uncertainty | None, str]:
    radius = subject.options.radius
    if radius is None and subject.error_bars is not None:
        return subject.error_bars, "error " + PLURAL.get(subject.params["uncertainty"], "sets")
    if radius is None and subject.name in ("sphere", "box"):
        radius = subject.solution.radius
    kind = "box" if subject.name == "box" else "sphere"
    return uncertainty_named(kind, subject.data.X.shape, {"rho": radius}) if radius else None, PLURAL[kind]


def _facts(subject: Subject) -> list[str]:
    solution = subject.solution
    if subject.name in ("sphere", "box") and solution.radius:
        return [f"radius 1/‖w‖{'₁' if subject.name == 'box' else '₂'} = {solution.radius:.4g}"]
    width = [f"width 2/‖w‖ = {2 * solution.radius:.4g}"] if solution.radius else []
    return width if subject.name == "feasibility" else [f"objective {solution.objective:.5g}", *width]
