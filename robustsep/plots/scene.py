"""A picture of rows in the making: the layers that every kind of solution shares."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from formulations.arrays import Array
from robustsep.plots import geometry
from robustsep.plots.style import GREY, INK, add_legend, annotate, colour, marker
from robustsep.plots.views import View

CROWD = 2000  # points; beyond it they are small, translucent and rasterised
MOST_MARKED = 250  # rings, slacks or sets; more would hide the data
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
    codes: Array  # each row's class, or −1 for a row that is left out
    names: list[str]  # of the classes
    equal: bool
    frame: Array = field(init=False)
    entries: list[tuple[Any, str]] = field(default_factory=list)

    def fit(self, *outlines: Array, limits: Array | None = None) -> None:
        """Choose the frame, so that it holds the points and these outlines."""
        everything = np.vstack([self.view.points[self.codes >= 0], *outlines])
        self.frame = geometry.frame_around(everything, self.equal) if limits is None else limits

    def points(self) -> None:
        n = len(self.codes)
        is_crowd = n > CROWD
        style: dict[str, Any] = {"s": np.clip(420 / np.sqrt(n), 3, 48), "rasterized": is_crowd, "zorder": 4}
        style |= {"linewidths": 0, "alpha": 0.5} if is_crowd else {"linewidths": 0.5, "edgecolors": "white"}
        turns = 8 if is_crowd and len(self.names) <= MOST_NAMED else 1  # so that no class buries another
        classes = [self.view.points[self.codes == k] for k in range(len(self.names))]
        for turn in range(turns):
            for k, members in enumerate(classes):
                x, y = members[turn::turns].T
                self.ax.scatter(x, y, facecolors=colour(k), marker=marker(k), gid=f"class {k}", **style)
        if len(self.names) <= MOST_NAMED:
            self.entries[:0] = [(key(marker(k), color=colour(k)), name) for k, name in enumerate(self.names)]

    def rings(self, alpha: Array | None, label: str = "support, sized by α") -> None:
        """Ring the rows whose multiplier is not 0. A ring's area grows with the multiplier."""
        if alpha is None or not alpha.any():
            return
        sizes = abs(alpha) if alpha.ndim == 1 else abs(alpha).max(axis=1)
        rows = np.flatnonzero(sizes)
        if len(rows) > MOST_MARKED:
            self.entries.append((key(""), f"{len(rows):,} support vectors"))
            return
        room = np.clip(1100 / np.sqrt(len(rows)) - 60, 25, 260)
        areas = np.clip(1000 / np.sqrt(len(sizes)), 12, 105) + room * sizes[rows] / sizes.max()
        x, y = self.view.points[rows].T
        self.ax.scatter(
            x, y, areas, facecolors="none", edgecolors=INK, linewidths=1.1, zorder=5, gid="support"
        )
        self.entries.append((key("o", 12, color=INK, markerfacecolor="none"), label))

    def line(self, points: Array, gid: str, label: str | None = None, **style: Any) -> None:
        line = Line2D(*points.T, **{"color": INK, "linewidth": 2.2, "zorder": 3, "gid": gid} | style)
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

    def shapes(self, outlines: Any, codes: Any, gid: str, label: str | None, alpha: float = 0.16) -> None:
        """Polygons in their classes' colours. Without a fill they are dotted."""
        edges = [to_rgba(colour(k), 0.9 if len(outlines) < 5 else 0.55) for k in codes]
        fills = [(*edge[:3], alpha) for edge in edges]
        style: dict[str, Any] = {
            "linestyle": "-" if alpha else ":",
            "linewidth": 1.6 if len(edges) < 5 else 0.8,
        }
        shapes = PolyCollection(outlines, facecolors=fills, edgecolors=edges, zorder=2, gid=gid, **style)
        self.ax.add_collection(shapes, autolim=False)
        if label:
            self.entries.append((Patch(facecolor=to_rgba(GREY, alpha), edgecolor=GREY, **style), label))

    def slacks(self, rows: Array, ends: Array, starts: Array | None = None) -> None:
        """Join each row to where it would have to be to cost nothing."""
        if not 0 < len(rows) <= MOST_MARKED:
            return
        segments = np.stack([self.view.points[rows] if starts is None else starts, ends], axis=1)
        colours = [colour(k) for k in self.codes[rows]]
        lines = LineCollection(list(segments), colors=colours, linewidths=1.4, zorder=3, gid="slacks")
        self.ax.add_collection(lines, autolim=False)
        self.entries.append((Line2D([], [], color=colour(len(self.names) - 1), linewidth=1.4), "slack"))

    def finish(self, title: str, legend: bool = True) -> Axes:
        ax = annotate(self.ax, title, self.view.xlabel, self.view.ylabel)
        ax.set(xlim=self.frame[:, 0], ylim=self.frame[:, 1], aspect="equal" if self.equal else "auto")
        if not self.view.ylabel:
            ax.set_yticks([])
        if legend and self.entries:
            add_legend(ax, self.entries)
        return ax


def fits_to_scale(view: View) -> bool:
    """Whether equal units on both axes would leave the rows more than a streak."""
    narrow, wide = np.sort(np.ptp(view.points, axis=0))
    return bool(narrow <= 1e-12 * wide or wide <= MOST_STRETCH * narrow)
