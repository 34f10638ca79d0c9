"""Read the geometry back from a picture."""

import numpy as np

import robustsep as rs


def new_axes():
    return rs.plots.panels(1, window=False)[0]


def layers(ax, gid):
    return [artist for artist in ax.get_children() if artist.get_gid() == gid]


def line(ax, gid):
    (found,) = layers(ax, gid)
    return np.asarray(found.get_xydata())


def polygons(ax, gid):
    return [path.vertices for layer in layers(ax, gid) for path in layer.get_paths()]


def dots(ax, gid):
    return np.vstack([np.asarray(layer.get_offsets()) for layer in layers(ax, gid)])


def signed_distances(points, ends):
    """From the line through `ends`."""
    along = (ends[1] - ends[0]) / np.linalg.norm(ends[1] - ends[0])
    return (np.atleast_2d(points) - ends[0]) @ [along[1], -along[0]]


def in_frame(ax, points):
    low, high = np.transpose([ax.get_xlim(), ax.get_ylim()])
    return bool(((low <= points) & (points <= high)).all())


def legend_texts(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]
