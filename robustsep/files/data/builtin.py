"""Data sets that need no file of the user's: scikit-learn's bundled ones, and the teaching sets."""

import importlib.util
from pathlib import Path

import numpy as np

from robustsep.data.arrays import Array
from robustsep.files.data.request import Request
from robustsep.files.data.table import Table
from robustsep.files.data.teaching import GENERATORS, generate

NUCLEUS = "radius,texture,perimeter,area,smoothness,compactness,concavity,concave points,symmetry,fractal dimension"
WINE = (
    "alcohol,malic_acid,ash,alcalinity_of_ash,magnesium,total_phenols,flavanoids,nonflavanoid_phenols,"
    "proanthocyanins,color_intensity,hue,od280/od315_of_diluted_wines,proline"
)
# Each set's file in scikit-learn's package, and the names of its features, which the file lacks.
BUNDLED = {
    "iris": ("iris.csv", [f"{part} {size} (cm)" for part in ("sepal", "petal") for size in ("length", "width")]),
    "breast_cancer": (
        "breast_cancer.csv",
        [form.format(name) for form in ("mean {}", "{} error", "worst {}") for name in NUCLEUS.split(",")],
    ),
    "wine": ("wine_data.csv", WINE.split(",")),
    "digits": ("digits.csv.gz", [f"pixel_{i}_{j}" for i in range(8) for j in range(8)]),
    "diabetes": ("diabetes_data_raw.csv.gz", ["age", "sex", "bmi", "bp", "s1", "s2", "s3", "s4", "s5", "s6"]),
}
NAMES = (*BUNDLED, *GENERATORS)


def read_builtin(name: str, request: Request) -> Table:
    class_names: list[str] = []
    if name in GENERATORS:
        X, y = generate(name, **{key: request.get(key) for key in ("n", "seed") if key in request.options})
        names = [f"x{j + 1}" for j in range(X.shape[1])]
    else:
        request.refuse(("n", "seed"), "this data set")
        file, names = BUNDLED[name]
        X, y, class_names = _bundled(file)
    if class_names:
        request.note(f"The classes are {', '.join(f'{k} = {text}' for k, text in enumerate(class_names))}.")
    cells = {**dict(zip(names, X.T, strict=True)), "target": y.astype(float)}
    return Table(cells, np.arange(1, len(y) + 1), label="target", class_names=class_names)


def _bundled(file: str) -> tuple[Array, Array, list[str]]:
    """X, y and the classes' names. Importing scikit-learn for them would take longer than most commands do."""
    package = importlib.util.find_spec("sklearn")
    if package is None or package.origin is None:
        raise ModuleNotFoundError("The bundled data sets need scikit-learn.")
    path = Path(package.origin).parent / "datasets" / "data" / file
    if file.startswith("diabetes"):  # scikit-learn centres each column, and gives it the length 1
        X = np.loadtxt(path)
        return (
            (X - X.mean(axis=0)) / X.std(axis=0) / len(X) ** 0.5,
            np.loadtxt(path.with_name("diabetes_target.csv.gz")),
            [],
        )
    has_heading = path.suffix == ".csv"  # the numbers of rows and features, and the classes' names
    table = np.loadtxt(path, delimiter=",", skiprows=int(has_heading))
    return table[:, :-1], table[:, -1], path.read_text().splitlines()[0].split(",")[2:] if has_heading else []
