"""A picture of rows in the making: the layers that every kind of solution shares."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from robustsep.data.arrays import Array
from robustsep.plots import geometry
from robustsep.plots.framing import box_around, bulk_box, frame_around, is_inside
from robustsep.plots.style import COLOURS, GOLD, GREY, INK, add_legend, annotate, colour, marker
from robustsep.plots.subject import Subject
from robustsep.plots.views import View

CROWD = 2000  # points; beyond it they are small, translucent and rasterised
MOST_MARKED = 150  # rings, slacks or sets; more would hide the data
MOST_NAMED = 12  # classes in a legend
MOST_STRETCH = 12  # of one axis's spread over the other's, for a picture to scale


def key(symbol: str, size: float = 8, **style: Any) -> Line2D:
    """A marker for the legend."""
    return Line2D([], [], linestyle="", marker=symbol, markersize=size, **style)


@dataclass(eq=False)
class Scene:
    """Layers carry a `gid`, by which a caller can find and restyle them."""

    ax: Axes
    view: View
    subject: Subject
    frame: Array = field(init=False)
    equal: bool = field(init=False)
    entries: list[tuple[Any, str]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.codes, self.names, self.options = self.subject.codes, self.subject.names, self.subject.options
        self.shown = self.view.points[self.codes >= 0]
        self.box = self._rows_box()
        in_sight = is_inside(self.shown, self.box).sum()
        self.is_cropped = in_sight < len(self.shown)
        self.dot_area = float(np.clip(420 / np.sqrt(max(in_sight, 1)), 3, 48))
        self.fit()

    def _rows_box(self) -> Array:
        """Around the rows to be seen: the bulk of them, or with `zoom` of those near the plane."""
        options, points, codes = self.options, self.shown, self.codes[self.codes >= 0]

        def around(rows: Any) -> Array:
            return bulk_box(points[rows], codes[rows]) if options.crop else box_around(points[rows])

        if options.zoom and self.view.is_projection and self.view.normal is not None:
            reach = options.zoom * self.subject.half_width / self.view.normal[0]
            is_near = abs(points[:, 0]) <= reach
            if 1 < is_near.sum() < len(points):
                return np.column_stack([[-reach, reach], around(is_near)[:, 1]])
        return around(slice(None))

    def fit(self, *outlines: Array, equal: bool | None = None) -> None:
        """Choose the frame. It holds these outlines too, unless it leaves out rows."""
        narrow, wide = np.sort(np.ptp(self.box, axis=0))
        is_legible = narrow <= 1e-12 * wide or wide <= MOST_STRETCH * narrow  # more than a streak, to scale
        self.equal = next(bool(wish) for wish in (self.options.equal, equal, is_legible) if wish is not None)
        self.frame = frame_around(self.box if self.is_cropped else np.vstack([self.box, *outlines]), self.equal)
        if self.options.limits is not None:
            self.frame = self.options.limits.T

    def keep_in_sight(self, points: Array) -> None:
        """Points that the argument turns on are shown, however far out they lie."""
        if self.is_cropped:
            self.box = box_around(np.vstack([self.box, points]))

    def nearby(self, points: Array) -> Array:
        """The points that the frame can take in without dwarfing the rows."""
        return points[(abs(points - self.box.mean(axis=0)) <= np.ptp(self.box, axis=0).max()).all(axis=1)]

    def points(self) -> None:
        is_crowd = len(self.codes) > CROWD
        style: dict[str, Any] = {"s": self.dot_area, "linewidths": 0.5, "edgecolors": "white", "zorder": 4}
        if is_crowd:  # paler and beneath the geometry, which it would bury
            style |= {"linewidths": 0, "alpha": 0.6, "zorder": 1.5, "rasterized": True}
        tint = 0.35 * (len(self.codes) > 5 * CROWD)
        turns = 8 if is_crowd and len(self.names) <= MOST_NAMED else 1  # so that no class buries another
        classes = [(k, self.view.points[self.codes == k]) for k in range(len(self.names))]
        if is_crowd:  # the rarer on top
            classes.sort(key=lambda pair: -len(pair[1]))
        for turn in range(turns):
            for k, members in classes:
                x, y = members[turn::turns].T
                face = tint + (1 - tint) * to_rgba_array(colour(k))
                self.ax.scatter(x, y, facecolors=face, marker=marker(k), gid=f"class {k}", **style)
        if len(self.names) <= MOST_NAMED:
            self.entries[:0] = [(key(marker(k), color=colour(k)), name) for k, name in enumerate(self.names)]

    def rings(self, label: str = "support, sized by α") -> None:
        """Ring the rows whose multiplier is not 0. A ring's area grows with the multiplier."""
        if (alpha := self.subject.alpha) is None or not alpha.any():
            return
        sizes = abs(alpha) if alpha.ndim == 1 else abs(alpha).max(axis=1)
        rows = np.flatnonzero(sizes)
        if len(rows) > MOST_MARKED:
            self.entries.append((key(""), f"{len(rows):,} support vectors"))
            return
        crowding = max(min((48 / self.dot_area) ** 2, 4), len(rows) / 12, 1)
        areas = 2.4 * self.dot_area + 260 / crowding * sizes[rows] / sizes.max()
        style: dict[str, Any] = {
            "facecolors": "none",
            "edgecolors": INK,
            "linewidths": 0.4 + 0.7 / crowding**0.5,
        }
        x, y = self.view.points[rows].T
        self.ax.scatter(x, y, areas, zorder=5, gid="support", **style)
        self.entries.append((key("o", 12, color=INK, markerfacecolor="none"), label))

    def line(self, points: Array, gid: str, label: str | None = None, **style: Any) -> None:
        line = Line2D(points[:, 0], points[:, 1], color=INK, linewidth=2.2, zorder=3, gid=gid)
        line.set(**style)
        self.ax.add_artist(line).set_in_layout(False)
        if label:
            self.entries.append((line, label))

    def level(self, value: float) -> Array:
        """The line on which f takes this value."""
        assert self.view.normal is not None
        return geometry.level_line(self.view.normal, self.view.offset - value, self.frame)

    def band(self, low: Array, high: Array, label: str) -> None:
        """Shade the strip between two lines or curves."""
        strip = PolyCollection([np.vstack([low, high[::-1]])], facecolors=GREY, alpha=0.1, gid="band")
        self.ax.add_collection(strip, autolim=False)
        self.line(low, "margin", label, linestyle="--", linewidth=1.2, color=GREY)
        self.line(high, "margin", linestyle="--", linewidth=1.2, color=GREY)

    def shapes(self, outlines: Any, codes: Any, gid: str, label: str | None, fill: float, edge: Any = 0.9) -> None:
        """Polygons in their classes' colours, with these opacities. Without a fill they are dotted."""
        colours = to_rgba_array(COLOURS)[np.asarray(codes) % len(COLOURS)]
        style: dict[str, Any] = {
            "linestyle": "-" if fill else ":",
            "linewidth": 1.6 if len(colours) < 3 else 1,
        }
        fills, edges = to_rgba_array(colours, fill), to_rgba_array(colours, edge)
        shapes = PolyCollection(outlines, facecolors=fills, edgecolors=edges, zorder=2, gid=gid, **style)
        self.ax.add_collection(shapes, autolim=False)
        if label:
            self.entries.append((Patch(facecolor=(GREY, 0.15), edgecolor=GREY, **style), label))

    def slacks(self, rows: Array, ends: Array, starts: Array | None = None, label: str = "slack") -> None:
        """Join each row to where it would have to be to cost nothing."""
        if not 0 < len(rows) <= MOST_MARKED:
            return
        segments = np.stack([self.view.points[rows] if starts is None else starts, ends], axis=1)
        colours = [colour(k) for k in self.codes[rows]]
        lines = LineCollection(list(segments), colors=colours, linewidths=1.4, zorder=3, gid="slacks")
        self.ax.add_collection(lines, autolim=False)
        self.entries.append((Line2D([], [], color=colour(len(self.names) - 1), linewidth=1.4), label))

    def mark(self, points: Array, gid: str, label: str, symbol: str, size: float, zorder: float) -> None:
        """Points that the argument turns on, joined if there are two."""
        style: dict[str, Any] = {
            "marker": symbol,
            "markersize": size,
            "markerfacecolor": GOLD,
            "markeredgewidth": 1.2,
        }
        style["linestyle"] = "-" if len(points) > 1 else ""
        self.line(points, gid, zorder=zorder, **style)
        style["markersize"] = min(size, 15)
        self.entries.append((Line2D([], [], color=INK, **style), label))

    def finish(self, title: str, is_geometry: bool = True) -> Axes:
        """Label the picture, and own up to anything that it distorts or leaves out."""
        xlabel, ylabel = self.view.xlabel, self.view.ylabel
        if ylabel and is_geometry and not self.equal:
            ylabel += " (not to scale)"
        if outside := int((~is_inside(self.shown, self.frame)).sum()):
            self.entries.append((key(""), f"{outside:,} row{'s' * (outside > 1)} out of frame"))
        ax = annotate(self.ax, title if self.options.title is None else self.options.title, xlabel, ylabel)
        ax.set(xlim=self.frame[:, 0], ylim=self.frame[:, 1], aspect="equal" if self.equal else "auto")
        if not 1 < np.ptp(self.frame[:, 0]) < 1e4:  # long numbers need more room
            ax.locator_params(axis="x", nbins=4)
        if not ylabel:
            ax.set_yticks([])
        if callable(self.options.legend):
            self.options.legend(self.entries)
        elif self.options.legend and self.entries:
            add_legend(ax, self.entries, 5 if max(len(label) for _, label in self.entries) < 8 else 3)
        return ax
