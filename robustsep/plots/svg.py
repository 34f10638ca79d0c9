"""Write a picture as SVG for a web page. It is quick enough to follow a drag, which matplotlib is not."""

import functools
import html
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.colors import to_rgba_array
from matplotlib.markers import MarkerStyle
from matplotlib.ticker import MaxNLocator

from robustsep.data.arrays import Array
from robustsep.plots.layers import Dots, Key, Layer, Line, Lines, Picture, Polygons, Region
from robustsep.plots.style import GOLD, GREY, INK, MARK_EDGE, as_typed

PIXELS = 4 / 3  # to a typographic point
MARGINS = np.array([[54, 4], [6, 40]])  # pixels for the axes' labels: left and top, then right and bottom
TICK_SPACING = (56, 36)  # pixels across and up, at least
FAR = 1e6  # pixels; a browser cannot draw much beyond it
DASHES = {"-": (), "--": (3.7, 1.6), "-.": (6.4, 1.6, 1, 1.6), ":": (1, 1.65)}  # in line widths, as matplotlib's


@dataclass(frozen=True, eq=False)
class Viewport:
    """Where a frame lies on the page. `area` holds its upper left and lower right corners, in pixels."""

    frame: Array
    area: Array

    def pixels(self, points: Array) -> Array:
        shares = (points - self.frame[0]) / (self.frame[1] - self.frame[0])
        shares = shares * [1, -1] + [0, 1]  # a page counts downwards
        return (self.area[0] + shares * (self.area[1] - self.area[0])).clip(-FAR, FAR)


def plot_area(size: Array) -> Array:
    """The part of a drawing of this width and height that lies between its axes."""
    return np.array([MARGINS[0], size - MARGINS[1]])


def as_svg(picture: Picture, size: Array) -> str:
    """The layers, cut off at the axes. The title and the legend are left to the page."""
    viewport = Viewport(picture.frame, plot_area(size))
    (left, top), (width, height) = viewport.area[0], viewport.area[1] - viewport.area[0]
    box = f'x="{left:g}" y="{top:g}" width="{width:g}" height="{height:g}"'
    layers = f'<svg {box} viewBox="{left:g} {top:g} {width:g} {height:g}">{_layers(picture.layers, viewport)}</svg>'
    return f'<svg viewBox="0 0 {size[0]:g} {size[1]:g}">{layers}</svg>'


def axes_as_svg(picture: Picture, size: Array) -> str:
    """The grid, its numbers and the axes' names. They stand apart, so that a drag need not redraw them."""
    viewport = Viewport(picture.frame, plot_area(size))
    return f'<svg viewBox="0 0 {size[0]:g} {size[1]:g}" font-size="13" fill="{INK}">{_axes(picture, viewport)}</svg>'


def as_bare_svg(picture: Picture, size: Array) -> str:
    """The layers alone, filling the drawing."""
    layers = _layers(picture.layers, Viewport(picture.frame, np.array([[0, 0], size])))
    return f'<svg viewBox="0 0 {size[0]:g} {size[1]:g}" aria-hidden="true">{layers}</svg>'


def key_as_svg(key: Key) -> str:
    """The sample that a legend shows beside a label."""
    centre = np.zeros((1, 2))
    layers: list[Layer] = []
    match key:
        case Dots():
            layers = [replace(key, points=centre)]
        case Line():
            layers = [replace(key, points=centre if key.symbol else np.array([[-1, 0], [1, 0]]))]
        case Polygons():
            layers = [replace(key, outlines=[np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * [0.9, 0.55]])]
    return as_bare_svg(Picture(layers, np.array([[-1, -1], [1, 1]])), np.array([24, 20]))


def _layers(layers: list[Layer], viewport: Viewport) -> str:
    in_order = sorted(layers, key=lambda layer: layer.zorder)
    return "".join(f'<g data-layer="{layer.gid}">{_layer(layer, viewport)}</g>' for layer in in_order)


def _layer(layer: Layer, viewport: Viewport) -> str:
    match layer:
        case Dots():
            sizes = np.broadcast_to(PIXELS * np.sqrt(layer.areas), len(layer.points)).round(1).tolist()
            places = viewport.pixels(layer.points).tolist()
            trace = "".join(f"M{x:.1f},{y:.1f}{_marker(layer.symbol, size)}" for (x, y), size in zip(places, sizes))
            return _paths([trace], layer.fill, layer.edge, layer.width)
        case Line():
            line = _paths(_traces([layer.points], viewport), "none", layer.colour, layer.width, layer.dash)
            if not layer.symbol:
                return line
            return line + _layer(Dots(layer.points, layer.symbol, layer.size**2, GOLD, width=MARK_EDGE), viewport)
        case Lines():
            return _paths(_traces(layer.lines, viewport), "none", layer.colours, layer.width, layer.dash)
        case Polygons():
            return _paths(_traces(layer.outlines, viewport, "Z"), layer.fills, layer.edges, layer.width, layer.dash)
    assert isinstance(layer, Region)
    return _paths(["".join(_traces(layer.rings, viewport, "Z"))], layer.fill, "none", 0)


@functools.lru_cache(maxsize=1024)
def _marker(symbol: str, size: float) -> str:
    """The outline of one of matplotlib's markers, in steps from its centre."""
    if symbol == "o":
        half_circle = f"a{size / 2:g},{size / 2:g} 0 0 0"
        return f"m{-size / 2:g},0{half_circle} {size:g},0{half_circle} {-size:g},0z"
    style = MarkerStyle(symbol)
    corners = style.get_transform().transform(style.get_path().vertices)[:-1] * [size, -size]
    return "m" + " ".join(f"{x:.2f},{y:.2f}" for x, y in np.diff(corners, axis=0, prepend=0)) + "z"


def _traces(lines: list[Array], viewport: Viewport, ending: str = "") -> list[str]:
    """Each line as a path. They are mapped and formatted together, since a drag redraws thousands of corners."""
    template = "\n".join("M" + "%.1f,%.1f " * len(line) + ending for line in lines if len(line))
    if not template:
        return []
    return (template % tuple(viewport.pixels(np.vstack(lines)).ravel().tolist())).split("\n")


def _paths(traces: list[str], fills: Any, edges: Any, width: float, dash: str = "-") -> str:
    width *= PIXELS
    pattern = " ".join(f"{length * width:.1f}" for length in DASHES[dash]) or "none"
    looks = zip(traces, _colours(fills, len(traces)), _colours(edges, len(traces)))
    paths = "".join(f'<path d="{trace}" fill="{fill}" stroke="{edge}"/>' for trace, fill, edge in looks)
    return f'<g stroke-width="{width:.2f}" stroke-dasharray="{pattern}">{paths}</g>'


def _colours(colours: Any, count: int) -> list[str]:
    """A colour for each of `count` things, from one for all or one for each."""
    if isinstance(colours, str):  # a name or a hexadecimal code, which SVG reads as it is
        return [colours] * count
    codes = np.round(255 * to_rgba_array(colours)).astype(np.uint8).tobytes().hex(" ", 4).split()
    return [f"#{code}" for code in (codes * count if len(codes) == 1 else codes)]


def _axes(picture: Picture, viewport: Viewport) -> str:
    (left, top), (right, bottom) = viewport.area
    grid, texts = [], []
    for x, text in _ticks(viewport, 0):
        grid.append(f"M{x:.1f},{top:g}V{bottom:g}")
        texts.append(f'<text x="{x:.1f}" y="{bottom + 16:g}" text-anchor="middle">{text}</text>')
    for y, text in _ticks(viewport, 1):
        grid.append(f"M{left:g},{y:.1f}H{right:g}")
        texts.append(f'<text x="{left - 5:g}" y="{y + 4:.1f}" text-anchor="end"{_squeeze(text)}>{text}</text>')
    xlabel, ylabel = (html.escape(as_typed(label)) for label in (picture.xlabel, picture.ylabel))
    return (
        f'<path d="{"".join(grid)}" stroke="#ececec"/><g fill="{GREY}">{"".join(texts)}</g>'
        f'<path d="M{left:g},{top:g}H{right:g}V{bottom:g}H{left:g}Z" fill="none" stroke="{GREY}"/>'
        f'<g text-anchor="middle" font-size="15"><text x="{(left + right) / 2:g}" y="{bottom + 35:g}">{xlabel}</text>'
        f'<text transform="translate(12,{(top + bottom) / 2:g}) rotate(-90)">{ylabel}</text></g>'
    )


def _ticks(viewport: Viewport, axis: int) -> list[tuple[float, str]]:
    """The pixel and the text of each round number along an axis."""
    low, high = viewport.frame[:, axis]
    count = max(3, int(np.ptp(viewport.area[:, axis]) // TICK_SPACING[axis]))
    values = np.asarray(MaxNLocator(count, steps=[1, 2, 5, 10]).tick_values(low, high))
    step = values[1] - values[0]
    values = np.round(values[(low <= values) & (values <= high)] / step) * step + 0.0
    digits = max(6, 2 + int(np.log10(abs(viewport.frame[:, axis]).max() / step)))
    places = viewport.pixels(np.column_stack([values, values]))[:, axis]
    return [(place, f"{value:.{digits}g}".replace("-", "−")) for place, value in zip(places, values)]


def _squeeze(text: str) -> str:
    """Narrow a long number, so that it stays clear of the axis's name."""
    return ' textLength="34" lengthAdjust="spacingAndGlyphs"' if len(text) > 4 else ""
