"""The dual picture: the multipliers are weights that pick a point in each class's hull."""

import math
from dataclasses import replace

import numpy as np

from robustsep.data.arrays import Array
from robustsep.data.errors import InputError
from robustsep.formulations.reduced_hull import weight_cap
from robustsep.modelling.kernels import KERNELS, gram_of
from robustsep.plots import geometry
from robustsep.plots.layers import Lines, Picture
from robustsep.plots.scene import MAX_MARKED, Scene
from robustsep.plots.style import GREY, INK, colour
from robustsep.plots.subject import HULLS, MARGINS, Subject
from robustsep.plots.views import View, feature_space_view, means_view, plane_view

MAX_SPOKES = 12
MAX_MAPPED = 3000  # rows, since their whole kernel matrix is factored


def draw_hulls(subject: Subject) -> Picture:
    _require_hull_dual(subject)
    is_pair = subject.params["intercept"]  # else there is one hull, that of the yᵢxᵢ, facing the origin
    view = _view(subject)
    if not is_pair:
        view = replace(view, points=view.points * subject.signs[:, None])
        subject.names[0] += ", mirrored"
    scene = Scene(view, subject)
    groups = [subject.codes == 0, subject.codes == 1] if is_pair else [subject.codes >= 0]
    alpha = np.zeros(subject.data.n) if subject.alpha is None else subject.alpha
    total = alpha.sum() / len(groups)
    mu = _weight_limit(subject, total)
    if total:
        ends = np.array([alpha[group] @ view.points[group] / total for group in groups])
        ends = _worst_case(scene, ends, total) if is_pair else np.vstack([np.zeros(2), ends])
        scene.keep_in_sight(ends)
    _draw_outlines(scene, groups, mu)
    scene.points()
    if view.normal is not None:
        scene.line(scene.level(0), "plane", "plane", width=1.4, colour=GREY)
    if not total:
        return scene.finish(subject.heading("every multiplier is 0" if subject.is_training else "other rows"))
    scene.rings("weights α")
    if view.normal is not None and subject.name != "slack_lp":
        cap = [f"weights ≤ {mu:.2g}"] if mu < 1 and subject.name != "reduced_hull" else []
        return scene.finish(subject.heading(_draw_pair(scene, ends, total), *cap))
    if not subject.solution.certificate.ok:  # a solver's weights alone do not show that the hulls meet
        return scene.finish(subject.heading("nothing is proved"))
    _draw_common_point(scene, ends[0])
    what = "the hulls share a point"
    if subject.solution.model is not None:  # only a plane between them shows that they do no more than touch
        what = "the reduced hulls share a point" if view.normal is None else "the reduced hulls touch"
    return scene.finish(subject.heading(what if is_pair else "the hull holds the origin"))


def _require_hull_dual(subject: Subject) -> None:
    if subject.solution.parts:
        raise InputError("The hulls' picture is for two classes. Solve for a pair of them, from data.select(a, b).")
    loss, sets = subject.loss, subject.error_bars
    is_svm = loss is not None and loss.name == "hinge" and subject.params.get("penalty", "l2") == "l2"
    if not (is_svm or subject.name in HULLS + MARGINS):
        raise InputError("Hulls are the dual of the margin problems, and of the hinge loss with an L2 penalty.")
    if subject.params.get("bounds") is not None or "constraints" in subject.params:
        raise InputError(
            "With bounds or constraints on the weights, the dual is no longer the distance between two hulls."
        )
    if sets is not None and (any(len(rho) > 1 for rho in sets.radii) or not subject.params["intercept"]):
        raise InputError("The hulls of a robust problem are drawn for shared error bars, with an intercept.")


def _view(subject: Subject) -> View:
    solution, params = subject.solution, subject.params
    if params.get("kernel", "linear") != "linear":
        if subject.alpha is None or subject.data.n > MAX_MAPPED:
            raise InputError(f"Hulls in feature space are drawn for up to {MAX_MAPPED:,} training rows.")
        kernel = {name: value for name, value in params.items() if name in ("kernel", "assume_psd", *KERNELS.defaults)}
        b = None if solution.model is None else solution.b
        return feature_space_view(gram_of(subject.data, **kernel), subject.codes, subject.alpha, b)
    if subject.has_plane:
        return plane_view(subject.data, subject.solution.w, subject.solution.b)
    return means_view(subject.data, subject.codes)


def _weight_limit(subject: Subject, total: float) -> float:
    """μ. Scaled to add up to 1 in a class, multipliers of at most C become weights of at most C / total."""
    if subject.params.get("nu") is not None:
        return (1 + subject.params["intercept"]) / (subject.params["nu"] * subject.data.sample_weight.sum())
    if subject.name == "reduced_hull":
        rows = subject.data.take(subject.codes >= 0)
        return weight_cap(rows.with_target(subject.signs[subject.codes >= 0]), subject.params["mu"])
    return subject.params.get("C", 1.0) / total if total and subject.loss is not None else math.inf


def _draw_outlines(scene: Scene, groups: list[Array], mu: float) -> None:
    subject, points = scene.subject, scene.view.points
    present = [k for k, group in enumerate(groups) if group.any()]
    codes = present if len(groups) == 2 else [2]
    whole = outlines = [geometry.hull(points[groups[k]]) for k in present]
    label = "hulls" if len(groups) == 2 else "hull of the yᵢxᵢ"
    if mu * subject.data.sample_weight[subject.codes >= 0].min() < 1 and subject.is_training:
        outlines = [geometry.hull(points[group], mu * subject.data.sample_weight[group]) for group in groups]
        scene.shapes(whole, codes, "whole hulls", None, fill=0)
        label = "reduced hulls"
    if (sets := subject.error_bars) is not None:
        assert scene.view.basis is not None
        normal = np.ones(2) if scene.view.normal is None else scene.view.normal
        (shadow,) = geometry.set_outlines(sets, scene.view.basis, normal)
        outlines = [geometry.swept(outline, shadow) for outline in outlines]
        label += " + sets"
    scene.shapes(outlines, codes, "hulls", label, fill=0.2)
    origin = [np.zeros((1, 2))] if len(groups) == 1 else []
    scene.fit(*outlines, *origin)


def _worst_case(scene: Scene, ends: Array, total: float) -> Array:
    """With error bars the two points move towards each other, until they are w / total apart."""
    sets, basis = scene.subject.error_bars, scene.view.basis
    if sets is None or basis is None:
        return ends
    middle = ends.mean(axis=0)
    if sets.centres is not None:
        middle = middle + (sets.centres[0] * np.ones(len(basis))) @ basis
    return middle + np.outer([-0.5, 0.5], scene.subject.solution.w @ basis / total)


def _draw_pair(scene: Scene, ends: Array, total: float) -> str:
    """Join the closest pair, and say how far apart it is."""
    subject, solution = scene.subject, scene.subject.solution
    is_max_norm = subject.name == "box" or subject.params.get("norm") in (math.inf, "inf")
    if subject.name in HULLS:
        distance = solution.objective
    else:  # a multiplier's own units: Σ αᵢyᵢxᵢ has dual norm 1 for spheres and boxes, and is w otherwise
        distance = 1 / total if is_max_norm else float(np.hypot(*(ends[1] - ends[0])))
    if is_max_norm and not scene.view.is_projection and subject.params["intercept"]:
        square = ends.mean(axis=0) + distance / 2 * np.array([[1, 1], [-1, 1], [-1, -1], [1, -1], [1, 1]])
        scene.line(square, "ball", "largest box between", width=1.2, dash="--", colour=INK)
    scene.mark(ends, "pair", "closest pair", "D", 8, zorder=7)
    return f"distance d{'∞' if is_max_norm else '₂'} = {distance:.4g}"


def _draw_common_point(scene: Scene, point: Array) -> None:
    """The witness, tied to the rows of either class whose weighted mean it is."""
    rows = scene.subject.solution.support
    if len(rows) <= MAX_SPOKES and scene.subject.solution.model is None:
        spokes = [np.array([point, end]) for end in scene.view.points[rows]]
        colours = [colour(k) for k in scene.codes[rows]]
        scene.layers.append(Lines(spokes, colours, gid="spokes"))
    is_crowded = len(scene.codes) > MAX_MARKED  # else the star goes behind the row that it often coincides with
    scene.mark(point[None], "witness", "common point", "*", 26, zorder=7 if is_crowded else 3.5)
