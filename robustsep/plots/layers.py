"""A picture as plain data. `painting` puts it on matplotlib's Axes, and `svg` writes it for a web page.

Places are in the data's units, sizes in typographic points, and colours in any form that matplotlib knows.
"""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from robustsep.data.arrays import Array
from robustsep.plots.style import INK

NOWHERE = np.zeros((0, 2))  # the points of a layer that only lends its looks to a legend


@dataclass(frozen=True, eq=False, kw_only=True)
class Layer:
    """`gid` names the layer, so that a caller can find and restyle it. Higher `zorder`s are drawn on top."""

    gid: str = ""
    zorder: float = 3


@dataclass(frozen=True, eq=False)
class Dots(Layer):
    """Markers, with one area for all or one for each."""

    points: Array
    symbol: str
    areas: Any
    fill: Any = "none"
    edge: Any = INK
    width: float = 1.0
    is_rasterized: bool = False


@dataclass(frozen=True, eq=False)
class Line(Layer):
    """One line through the points. With a `symbol`, each of them also carries a golden marker of this `size`."""

    points: Array
    colour: Any = INK
    width: float = 2.2
    dash: str = "-"
    symbol: str = ""
    size: float = 0


@dataclass(frozen=True, eq=False)
class Lines(Layer):
    """Several lines, with one colour for all or one for each."""

    lines: list[Array]
    colours: Any = INK
    width: float = 2.2
    dash: str = "-"


@dataclass(frozen=True, eq=False)
class Polygons(Layer):
    """Closed outlines, with one fill and edge for all or one for each."""

    outlines: list[Array]
    fills: Any
    edges: Any = "none"
    width: float = 0
    dash: str = "-"


@dataclass(frozen=True, eq=False)
class Region(Layer):
    """One area that may have holes. Its outer rings run anticlockwise, and those of its holes clockwise."""

    rings: list[Array]
    fill: Any


Key = Dots | Line | Polygons | None  # what a legend shows beside a label


@dataclass(frozen=True, eq=False)
class Picture:
    """`frame` holds the lower left and upper right corners, and `rows` the place of each row of the data."""

    layers: list[Layer]
    frame: Array
    is_to_scale: bool = False
    title: str = ""
    xlabel: str = ""
    ylabel: str = ""
    legend: list[tuple[Key, str]] = field(default_factory=list)
    rows: Array = field(default_factory=NOWHERE.copy)
