"""Data sets that need no file: scikit-learn's bundled ones, and the teaching sets."""

import numpy as np

from robustsep.files.data.request import Request
from robustsep.files.data.table import Table
from robustsep.files.data.teaching import GENERATORS, generate

BUNDLED = ("iris", "breast_cancer", "wine", "digits", "diabetes")
NAMES = (*BUNDLED, *GENERATORS)


def read_builtin(name: str, request: Request) -> Table:
    class_names: list[str] = []
    if name in GENERATORS:
        X, y = generate(name, **{key: request.get(key) for key in ("n", "seed") if key in request.options})
        names = [f"x{j + 1}" for j in range(X.shape[1])]
    else:
        from sklearn import datasets

        request.refuse(("n", "seed"), "this data set")
        bunch = getattr(datasets, f"load_{name}")()
        X, y, names = bunch.data, bunch.target, list(map(str, bunch.feature_names))
        class_names = [str(text) for text in bunch.get("target_names", ()) if isinstance(text, str)]
    if class_names:
        request.note(f"The classes are {', '.join(f'{k} = {text}' for k, text in enumerate(class_names))}.")
    cells = {**dict(zip(names, X.T)), "target": y.astype(float)}
    return Table(cells, np.arange(1, len(y) + 1), label="target", class_names=class_names)
