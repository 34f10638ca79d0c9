"""What a playground holds: points, a problem and its parameters. The page keeps it, and sends it with each request."""

import base64
import itertools
import json
import math
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np

from robustsep.data.arrays import Array, dense
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, listing, number, unknown
from robustsep.data.tasks import Task
from robustsep.data.teaching_sets import generate
from robustsep.plots.framing import frame_around
from robustsep.plots.style import as_typed, class_names
from robustsep.teaching.playground.problems import KERNELS, PROBLEMS

MAX_POINTS = 500
MAX_TEXT = 200  # characters of a name or a label
MAX_NUMBER = 1e100  # and its inverse is the least size of a frame
ROOM = 1.2  # the frame's size over the least that would hold the points
PRESETS = {  # each one's teaching set, and its scale
    "separable": ("separable", 1.0),
    "outlier": ("outlier", 1.0),
    "touching hulls": ("touching", 1.2),
    "overlapping": ("overlapping", 1.1),
    "XOR": ("xor", 1.7),
}
PRESET_POINTS = 20
ROUND_NUMBERS = (1, 1.5, 2, 3, 5, 7)


@dataclass(frozen=True)
class Board:
    """Plain values, checked when the board is made. A point is [x, y, side], where side 1 is the greater label.

    `names` are the labels as they are shown, `frame` the corners of the part of the plane that must be in sight,
    and `preset` the name of the points, until they are edited.
    """

    points: list[list[float]] = field(default_factory=list)
    labels: list[Any] = field(default_factory=lambda: [-1, 1])
    names: list[str] = field(default_factory=lambda: ["−1", "+1"])
    features: list[str] | None = None
    frame: list[list[float]] = field(default_factory=lambda: [[-4, -4], [4, 4]])
    preset: str = ""
    problem: str = "largest spheres"
    kernel: str = "Gaussian"
    C: float = 1.0
    rho: float = 0.3
    gamma: float = 0.5

    def __post_init__(self) -> None:
        for kind, name, known in (("problem", self.problem, PROBLEMS), ("kernel", self.kernel, KERNELS)):
            if not isinstance(name, str) or name not in known:
                raise unknown(kind, name, known)
        number("C", self.C, above=0, most=MAX_NUMBER)
        number("ρ", self.rho, least=0, most=MAX_NUMBER)
        number("γ", self.gamma, above=0, most=MAX_NUMBER**3)
        if isinstance(self.points, list) and len(self.points) > MAX_POINTS:
            raise InputError(f"The board is full: it holds up to {MAX_POINTS} points.")
        if not set(_table(self.points, 3, "point")[:, 2]) <= {0, 1}:
            raise InputError("A point's side must be 0 or 1.")
        _require_frame(_table(self.frame, 2, "corner of the frame"))
        _require_labels(self.labels)
        for texts in (self.names, ["x", "y"] if self.features is None else self.features, [self.preset, ""]):
            if not (isinstance(texts, list) and len(texts) == 2 and all(map(_is_short_text, texts))):
                raise InputError(f"Classes and features come in twos, with names of up to {MAX_TEXT} characters.")

    @classmethod
    def from_json(cls, values: Any) -> Self:
        if not isinstance(values, dict):
            raise InputError("A board must be a JSON object.")
        for name in values.keys() - cls.__dataclass_fields__.keys():
            raise unknown("part of a board", name, cls.__dataclass_fields__)
        return cls(**values)

    @classmethod
    def from_link(cls, link: str) -> Self:
        """The board that a link holds after its "#"."""
        try:
            values = json.loads(base64.urlsafe_b64decode(link.rpartition("#")[2] + "=="))
        except (ValueError, RecursionError):
            raise InputError("This link holds no board. It may have been cut short when it was copied.") from None
        return cls.from_json(values)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def to_link(self) -> str:
        """The part of a link from its "#" on."""
        text = json.dumps(vars(self), separators=(",", ":"))
        return "#" + base64.urlsafe_b64encode(text.encode()).decode().rstrip("=")

    @property
    def X(self) -> Array:
        return np.array(self.points, float).reshape(-1, 3)[:, :2]

    @property
    def sides(self) -> Array:
        return np.array([point[2] for point in self.points], int)

    def parameters(self) -> dict[str, Any]:
        """The keywords that `solve` takes for the chosen problem."""
        choice = PROBLEMS[self.problem]
        kernel = KERNELS[self.kernel] if choice.formulation == "kernel_svm" else {}
        return choice.fixed | kernel | {name: getattr(self, name) for name in choice.sliders}

    def with_data(self, data: Dataset, preset: str = "") -> Self:
        """The board with these rows, in their own units and labels. Rows of weight 0 are left out.

        If the units are of another size than before, ρ and γ start afresh in them.
        """
        if data.p != 2:
            raise InputError(f"The board needs 2 features beside the label, and this data has {data.p:,}.")
        data = data.take(np.flatnonzero(data.sample_weight))
        if data.n > MAX_POINTS:
            raise InputError(f"The board holds up to {MAX_POINTS} points, and this data has {data.n:,}.")
        found = [] if data.y is None else list(dict.fromkeys(data.y.tolist()))
        if len(found) > 2:
            raise InputError(f"The board needs two classes, and this data has {len(found)}: {listing(found)}.")
        signs, classes = Task.TWO_CLASSES.encoded(data.y)
        assert signs is not None and classes is not None
        meanings = dict(enumerate(getattr(data.schema, "class_names", ())))
        names = class_names([meanings.get(label, label) for label in classes.tolist()])
        board = replace(
            self,
            points=[[*row, int(sign > 0)] for row, sign in zip(dense(data.X).tolist(), signs)],
            labels=[_as_json(label) for label in classes.tolist()],
            names=[as_typed(name) for name in names],
            features=None if data.feature_names is None else list(data.feature_names),
            preset=preset,
        ).fitted()
        short, long = board.units()
        if (short, long) == self.units():
            return board
        return replace(board, rho=_rounded(Board.rho * short), gamma=_rounded(Board.gamma / long**2))

    def with_preset(self, preset: Any, n: int = PRESET_POINTS) -> Self:
        """The board with a preset's points. An empty one keeps its units and labels."""
        if not isinstance(preset, str) or preset not in (*PRESETS, "empty"):
            raise unknown("preset", preset, [*PRESETS, "empty"])
        if preset == "empty":
            return replace(self, points=[], preset=preset)
        name, scale = PRESETS[preset]
        X, y = generate(name, n)
        return self.with_data(Dataset((scale * X).round(2), y), preset)

    def fitted(self) -> Self:
        """The board with a frame that suits its points."""
        if not self.points:
            return self
        frame = frame_around(self.X, equal=False)
        centre = frame.mean(axis=0)
        return replace(self, frame=(centre + ROOM * (frame - centre)).tolist())

    def units(self) -> tuple[float, float]:
        """The powers of ten that suit the frame's shorter and longer side. The presets have 1 and 1."""
        short, long = sorted(10.0 ** round(math.log10(side / 8)) for side in np.ptp(self.frame, axis=0))
        return short, long

    def stops(self, slider: str) -> list[float]:
        """The round values that a slider steps through, and the value that it has now."""
        short, long = self.units()
        if slider == "rho":
            values = [step / 20 * short for step in range(31)]
        else:
            decades = range(-2, 3) if slider == "C" else range(-2, 1)
            steps = [digits * 10.0**decade for decade, digits in itertools.product(decades, ROUND_NUMBERS)]
            values = [step / long**2 for step in [*steps, 10.0**decades.stop]]
        return sorted({*map(_rounded, values), getattr(self, slider)})


def _rounded(value: float) -> float:
    return float(f"{value:.3g}")


def _as_json(label: Any) -> Any:
    """The label itself, if JavaScript would hand it back unchanged, and else its text."""
    is_safe = isinstance(label, str | float) or (isinstance(label, int) and abs(label) < 2**53)
    return label if is_safe else str(label)


def _is_short_text(text: Any) -> bool:
    return isinstance(text, str) and len(text) <= MAX_TEXT


def _table(rows: Any, width: int, what: str) -> Array:
    """The rows as an array, if each is a list of so many numbers of a size that can be drawn."""
    is_table = isinstance(rows, list) and all(isinstance(row, list) and len(row) == width for row in rows)
    if not is_table or not all(type(cell) in (int, float) and abs(cell) <= MAX_NUMBER for row in rows for cell in row):
        raise InputError(f"Each {what} needs {width} numbers, between −{MAX_NUMBER:g} and {MAX_NUMBER:g}.")
    return np.array(rows, float).reshape(-1, width)


def _require_frame(corners: Array) -> None:
    if len(corners) != 2 or (corners[1] - corners[0] <= 1e-14 * abs(corners[0]) + 1 / MAX_NUMBER).any():
        raise InputError("The frame needs a lower left and an upper right corner, far enough apart to draw between.")


def _require_labels(labels: Any) -> None:
    def is_number(label: Any) -> bool:
        return isinstance(label, int | float) and abs(label) <= MAX_NUMBER

    is_pair = isinstance(labels, list) and len(labels) == 2
    if not (is_pair and (all(map(_is_short_text, labels)) or all(map(is_number, labels))) and labels[0] < labels[1]):
        raise InputError(f"The labels must be two numbers, or two texts of up to {MAX_TEXT} characters, in order.")
