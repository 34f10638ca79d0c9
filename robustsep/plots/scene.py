"""A picture of rows in the making: the layers that every kind of solution shares."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from matplotlib.colors import to_rgba, to_rgba_array

from robustsep.data.arrays import Array
from robustsep.plots import geometry
from robustsep.plots.framing import box_around, bulk_box, frame_around, is_inside, is_legible
from robustsep.plots.layers import NOWHERE, Dots, Key, Layer, Line, Lines, Picture, Polygons
from robustsep.plots.style import COLOURS, GREY, colour, marker
from robustsep.plots.subject import Subject
from robustsep.plots.views import View

CROWD = 2000  # points; beyond it they are small, translucent and rasterised
MAX_MARKED = 150  # rings, slacks or sets; more would hide the data
MAX_NAMED = 12  # classes in a legend
DOT_AREA = 48  # square points, where the rows are few
MARGIN_STYLE: dict[str, Any] = {"colour": GREY, "width": 1.2, "dash": "--"}


def class_dots(points: Array, k: int, area: float = DOT_AREA) -> Dots:
    """The rows of the k-th class, in its colour and shape."""
    return Dots(points, marker(k), area, colour(k), "white", 0.5, gid=f"class {k}", zorder=4)


def class_keys(names: list[str]) -> list[tuple[Key, str]]:
    """A legend's entries for the classes."""
    return [(Dots(NOWHERE, marker(k), 64, colour(k), colour(k)), name) for k, name in enumerate(names)]


@dataclass(eq=False)
class Scene:
    """Gathers the layers and the legend's entries, and chooses the frame."""

    view: View
    subject: Subject
    frame: Array = field(init=False)
    equal: bool = field(init=False)
    layers: list[Layer] = field(default_factory=list)
    entries: list[tuple[Key, str]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.codes, self.names, self.options = self.subject.codes, self.subject.names, self.subject.options
        self.shown = self.view.points[self.codes >= 0]
        self.box = self._rows_box()
        in_sight = is_inside(self.shown, self.box).sum()
        self.is_cropped = in_sight < len(self.shown)
        self.dot_area = float(np.clip(420 / np.sqrt(max(in_sight, 1)), 3, DOT_AREA))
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
        self.equal = next(bool(wish) for wish in (self.options.equal, equal, is_legible(self.box)) if wish is not None)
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
        tint = 0.35 if len(self.codes) > 5 * CROWD else 0.0
        turns = 8 if is_crowd and len(self.names) <= MAX_NAMED else 1  # so that no class buries another
        classes = [(k, self.view.points[self.codes == k]) for k in range(len(self.names))]
        if is_crowd:  # the rarer on top
            classes.sort(key=lambda pair: -len(pair[1]))
        for turn in range(turns):
            for k, members in classes:
                dots = class_dots(members[turn::turns], k, self.dot_area)
                if is_crowd:  # paler and beneath the geometry, which it would bury
                    pale = to_rgba_array(tint + (1 - tint) * to_rgba_array(colour(k)), 0.6)
                    dots = replace(dots, fill=pale, width=0, zorder=1.5, is_rasterized=True)
                self.layers.append(dots)
        if len(self.names) <= MAX_NAMED:
            self.entries[:0] = class_keys(self.names)

    def rings(self, label: str = "support, sized by α") -> None:
        """Ring the rows whose multiplier is not 0. A ring's area grows with the multiplier."""
        if (alpha := self.subject.alpha) is None or not alpha.any():
            return
        sizes = abs(alpha) if alpha.ndim == 1 else abs(alpha).max(axis=1)
        rows = np.flatnonzero(sizes)
        if len(rows) > MAX_MARKED:
            self.entries.append((None, f"{len(rows):,} support vectors"))
            return
        crowding = max(min((DOT_AREA / self.dot_area) ** 2, 4), len(rows) / 12, 1)
        areas = 2.4 * self.dot_area + 260 / crowding * sizes[rows] / sizes.max()
        width = 0.4 + 0.7 / crowding**0.5
        self.layers.append(Dots(self.view.points[rows], "o", areas, width=width, gid="support", zorder=5))
        self.entries.append((Dots(NOWHERE, "o", 144), label))

    def line(self, points: Array, gid: str, label: str | None = None, **style: Any) -> None:
        """Add a Line, whose fields `style` sets."""
        line = Line(points, gid=gid, **style)
        self.layers.append(line)
        if label:
            self.entries.append((Line(NOWHERE, **style), label))

    def level(self, value: float) -> Array:
        """The line on which f takes this value."""
        assert self.view.normal is not None
        return geometry.level_line(self.view.normal, self.view.offset - value, self.frame)

    def band(self, low: Array, high: Array, label: str) -> None:
        """Shade the strip between two lines or curves."""
        self.layers.append(Polygons([np.vstack([low, high[::-1]])], to_rgba(GREY, 0.1), gid="band", zorder=1))
        self.line(low, "margin", label, **MARGIN_STYLE)
        self.line(high, "margin", **MARGIN_STYLE)

    def shapes(self, outlines: Any, codes: Any, gid: str, label: str | None, fill: float, edge: Any = 0.9) -> None:
        """Polygons in their classes' colours, with these opacities. Without a fill they are dotted."""
        colours = to_rgba_array(COLOURS)[np.asarray(codes) % len(COLOURS)]
        dash = "-" if fill else ":"
        width = 1.6 if len(colours) < 3 else 1
        fills, edges = to_rgba_array(colours, fill), to_rgba_array(colours, edge)
        self.layers.append(Polygons(outlines, fills, edges, width, dash, gid=gid, zorder=2))
        if label:
            self.entries.append((Polygons([], to_rgba(GREY, 0.15), GREY, width, dash), label))

    def slacks(self, rows: Array, ends: Array, starts: Array | None = None, label: str = "slack") -> None:
        """Join each row to where it would have to be to cost nothing."""
        if not 0 < len(rows) <= MAX_MARKED:
            return
        segments = np.stack([self.view.points[rows] if starts is None else starts, ends], axis=1)
        self.layers.append(Lines(list(segments), [colour(k) for k in self.codes[rows]], 1.4, gid="slacks"))
        self.entries.append((Line(NOWHERE, colour(len(self.names) - 1), 1.4), label))

    def mark(self, points: Array, gid: str, label: str, symbol: str, size: float, zorder: float) -> None:
        """Points that the argument turns on, joined if there are two."""
        self.layers.append(Line(points, symbol=symbol, size=size, gid=gid, zorder=zorder))
        width = 1.5 if len(points) > 1 else 0
        self.entries.append((Line(NOWHERE, width=width, symbol=symbol, size=min(size, 15)), label))

    def finish(self, title: str, is_geometry: bool = True) -> Picture:
        """Label the picture, and own up to anything that it distorts or leaves out."""
        ylabel = self.view.ylabel
        if ylabel and is_geometry and not self.equal:
            ylabel += " (not to scale)"
        if outside := int((~is_inside(self.shown, self.frame)).sum()):
            self.entries.append((None, f"{outside:,} row{'s' * (outside > 1)} out of frame"))
        title = title if self.options.title is None else self.options.title
        legend = self.entries if self.options.legend else []
        return Picture(self.layers, self.frame, self.equal, title, self.view.xlabel, ylabel, legend, self.view.points)
