"""Data sets that need no file of the user's: scikit-learn's bundled ones, and the teaching sets."""

import numpy as np

from robustsep.data.teaching_sets import GENERATORS, generate
from robustsep.files.data.request import Request
from robustsep.files.data.table import Table

NAMES = ("iris", "breast_cancer", "wine", "digits", "diabetes", *GENERATORS)


def read_builtin(name: str, request: Request) -> Table:
    class_names = []
    if name in GENERATORS:
        X, y = generate(name, **{key: request.get(key) for key in ("n", "seed") if key in request.options})
        names = [f"x{j + 1}" for j in range(X.shape[1])]
    else:
        from sklearn import datasets

        request.refuse(("n", "seed"), "this data set")
        bundle = getattr(datasets, f"load_{name}")()
        X = bundle.data
        y = bundle.target
        names = list(map(str, bundle.feature_names))
        class_names = [str(text) for text in bundle.get("target_names", ()) if isinstance(text, str)]
    if class_names:
        request.note(f"The classes are {', '.join(f'{k} = {text}' for k, text in enumerate(class_names))}.")
    columns = {**dict(zip(names, X.T, strict=True)), "target": y.astype(float)}
    return Table(columns, np.arange(1, len(y) + 1), label="target", class_names=class_names)
