"""Paint a picture on matplotlib's Axes."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection, PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.path import Path

from robustsep.plots.layers import Dots, Key, Layer, Line, Lines, Picture, Polygons, Region
from robustsep.plots.style import GOLD, MARK_EDGE, add_legend, annotate


def paint(picture: Picture, ax: Axes) -> Axes:
    """Add the layers to the Axes, and give it the picture's frame, labels and legend."""
    for layer in picture.layers:
        _add(layer, ax).set(gid=layer.gid, zorder=layer.zorder)
    annotate(ax, picture.title, picture.xlabel, picture.ylabel)
    ax.set(xlim=picture.frame[:, 0], ylim=picture.frame[:, 1], aspect="equal" if picture.is_to_scale else "auto")
    if not 1 < np.ptp(picture.frame[:, 0]) < 1e4:  # long numbers need more room
        ax.locator_params(axis="x", nbins=4)
    if not picture.ylabel:
        ax.set_yticks([])
    if picture.legend:
        columns = 5 if max(len(label) for _, label in picture.legend) < 8 else 3
        add_legend(ax, [(_handle(key), label) for key, label in picture.legend], columns)
    return ax


def _add(layer: Layer, ax: Axes) -> Artist:
    collection: Any
    match layer:
        case Dots():
            x, y = layer.points.T
            looks: dict[str, Any] = {"facecolors": to_rgba_array(layer.fill), "edgecolors": layer.edge}
            looks |= {"marker": layer.symbol, "linewidths": layer.width, "rasterized": layer.is_rasterized}
            return ax.scatter(x, y, layer.areas, **looks)
        case Line():
            line = ax.add_artist(_line(layer))
            line.set_in_layout(False)
            return line
        case Lines():
            collection = LineCollection(layer.lines, colors=layer.colours, linewidth=layer.width, linestyle=layer.dash)
        case Polygons():
            collection = PolyCollection(layer.outlines, facecolors=layer.fills, edgecolors=layer.edges)
            collection.set(linewidth=layer.width, linestyle=layer.dash)
        case Region():
            path = Path.make_compound_path(*(Path(ring, closed=True) for ring in layer.rings))
            collection = PathCollection([path], facecolors=[layer.fill], linewidths=0)
    return ax.add_collection(collection, autolim=False)


def _line(layer: Line) -> Line2D:
    line = Line2D(layer.points[:, 0], layer.points[:, 1], color=layer.colour, linewidth=layer.width)
    line.set(linestyle=layer.dash)
    line.set(marker=layer.symbol, markersize=layer.size, markerfacecolor=GOLD, markeredgewidth=MARK_EDGE)
    return line


def _handle(key: Key) -> Artist:
    match key:
        case Dots():
            dot = Line2D([], [], linestyle="", marker=key.symbol, markersize=key.areas**0.5)
            dot.set(markerfacecolor=key.fill, markeredgecolor=key.edge)
            return dot
        case Line():
            return _line(key)
        case Polygons():
            patch = Patch(facecolor=key.fills, edgecolor=key.edges)
            patch.set(linewidth=key.width, linestyle=key.dash)
            return patch
    return Line2D([], [], linestyle="")
