"""The look that every figure shares, and the way to a file."""

import os
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.transforms import ScaledTranslation

from robustsep.data.errors import InputError, unknown
from robustsep.plots.saving import write_figure

# Okabe and Ito's colours, which colour-blind readers can tell apart, then three of Paul Tol's.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#332288", "#882255", "#999933")
MARKERS = ("s", "o", "^", "D", "v", "P", "X", "<", ">", "*")
DASHES = ("-", "--", "-.", ":")
INK, GREY, GOLD = "#1A1A1A", "#6E6E6E", "#F0E442"
TEXT, TITLE, SMALL = 12, 13, 11  # points
MARK_EDGE = 1.2  # points, around a golden marker
SIZE = (7.2, 6.0)  # inches
FORMATS = (".png", ".svg", ".pdf")


def class_names(classes: Any) -> list[str]:
    if classes is None:
        return ["rows"]
    return ["−1", "+1"] if list(classes) == [-1, 1] else [plain(label, 24) for label in classes]


def colour(k: int) -> str:
    return COLOURS[k % len(COLOURS)]


def marker(k: int) -> str:
    return MARKERS[k % len(MARKERS)]


def stroke(k: int) -> dict[str, Any]:
    """The k-th curve of a figure. Curves differ by dash as well as by colour."""
    return {"color": colour(k), "linestyle": DASHES[k % len(DASHES)], "linewidth": 2.4}


def plain(text: object, most: int = 40) -> str:
    """A user's label, shortened, in a form that matplotlib does not read as mathematics."""
    text = " ".join((f"{text:.15g}" if isinstance(text, float) else str(text)).split())
    return (text if len(text) <= most else text[: most - 1] + "…").replace("$", r"\$")


def as_typed(text: str) -> str:
    """Undo what `plain` did for matplotlib's sake."""
    return text.replace(r"\$", "$")


def gap_text(gap: float) -> str:
    return f"{gap:.0e}" if gap else "0"


def new_figure(size: tuple[float, float] = SIZE, window: bool = True) -> Figure:
    """A figure that pyplot can show, or with `window=False` one that needs neither pyplot nor a display."""
    layout = ConstrainedLayoutEngine(h_pad=0.1, w_pad=0.1, compress=True)
    if not window:
        return Figure(figsize=size, layout=layout)
    from matplotlib import pyplot

    return pyplot.figure(figsize=size, layout=layout)


def panels(count: int, window: bool = True) -> list[Axes]:
    """A new figure with this many Axes side by side, each with room for its legend."""
    return list(new_figure(SIZE if count == 1 else (6.2 * count, 5.8), window).subplots(1, count, squeeze=False)[0])


def has_window() -> bool:
    """Whether pyplot's figures answer to the mouse here: on a desktop, or through ipympl."""
    from matplotlib import pyplot
    from matplotlib.backends import BackendFilter, backend_registry

    backend = pyplot.get_backend().lower()
    return "inline" not in backend and backend not in backend_registry.list_builtin(BackendFilter.NON_INTERACTIVE)


def axes_or_new(ax: Axes | None, size: tuple[float, float] = SIZE) -> Axes:
    if ax is not None and not isinstance(ax, Axes):
        raise InputError(f"ax must be a matplotlib Axes, not {type(ax).__name__}.")
    return new_figure(size).add_subplot() if ax is None else ax


def annotate(ax: Axes, title: str, xlabel: str, ylabel: str) -> Axes:
    ax.set_title(title, fontsize=TITLE)
    ax.set_xlabel(xlabel, fontsize=TEXT)
    ax.set_ylabel(ylabel, fontsize=TEXT)
    ax.tick_params(labelsize=SMALL)
    return ax


def add_legend(ax: Axes, entries: list[tuple[Any, str]] | None = None, columns: int = 3) -> None:
    """Below the Axes, where it hides nothing, if the figure will make room there."""
    handles, labels = zip(*entries) if entries else ax.get_legend_handles_labels()
    figure: Any = ax.figure.figure
    place: dict[str, Any] = {"loc": "upper right", "framealpha": 0.85}
    if figure.get_layout_engine() is not None:
        anchor = ax.transAxes + ScaledTranslation(0, -0.5, figure.dpi_scale_trans)
        place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "bbox_transform": anchor}
        place |= {"ncols": columns, "frameon": False}
    legend = ax.legend(handles, [""] * len(labels), fontsize=SMALL, columnspacing=1.1, handletextpad=0.5, **place)
    for text, label in zip(legend.get_texts(), labels):  # matplotlib would drop a label that starts with _
        text.set_text(label)


def image_format(path: str | os.PathLike[str], formats: tuple[str, ...] = FORMATS) -> str:
    """The suffix of a path that a picture can be written to."""
    target = Path(path)
    if target.suffix.lower() not in formats:
        raise unknown("picture format", target.suffix, formats)
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {target}: there is no folder {target.parent}.")
    return target.suffix.lower()


def save(picture: Any, path: str | os.PathLike[str], dpi: float = 150) -> None:
    """Write a Figure, or the figure of an Axes, as PNG, SVG or PDF. No display is needed."""
    if not isinstance(picture, Figure | Axes):
        raise InputError(f"save takes a Figure or an Axes, as solution.plot() returns, not {type(picture).__name__}.")
    figure: Any = picture.figure.figure  # an Axes may be in a subfigure
    write_figure(figure, path, image_format(path), dpi=dpi, bbox_inches="tight")
