"""A figure that redraws only what moves."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure


class Sheet(Figure):
    """Keeps the pixels of everything but the `live` artists, which it draws on top.

    Matplotlib's own blitting does the same, but not in a browser or a notebook. `prepare` runs before each
    draw, so that a burst of mouse events costs one solve.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.live: list[Artist] = []
        self.prepare: Callable[[], None] = lambda: None
        self._still: dict[tuple[float, ...], Any] = {}

    def keep_live(self, *artists: Artist) -> None:
        for artist in artists:
            artist.set_animated(True)
        self.live += artists

    def scale_to_window(self, inches: tuple[float, float]) -> None:
        """Change the resolution in place of the size, so that text grows and shrinks with the window."""
        pixels = np.round(self.bbox.size)
        dpi = (pixels / inches).min()
        if dpi > 10:  # a window starts its life as a speck
            self._set_dpi(dpi, forward=False)  # type: ignore[attr-defined]  # set_dpi would resize the window
            self.set_size_inches((pixels + 1e-6) / dpi, forward=False)

    def forget(self) -> None:
        """Something that is not live has changed."""
        self._still.clear()

    def draw(self, renderer: Any) -> None:
        self.prepare()
        size = (*self.bbox.size, self.dpi)
        is_screen = hasattr(renderer, "copy_from_bbox") and not self.canvas.is_saving()
        if is_screen and size in self._still:
            renderer.restore_region(self._still[size])
        else:
            super().draw(renderer)  # which leaves out animated artists
            if is_screen:
                self._still = {size: renderer.copy_from_bbox(self.bbox)}
        for artist in self.live:
            artist.draw(renderer)
        self.stale = False
