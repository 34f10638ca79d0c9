"""The benchmarks' data: public sets from a folder, cuts of them, and seeded generated ones."""

import functools
import getpass
import gzip
import hashlib
import lzma
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.datasets import load_svmlight_file
from sklearn.feature_extraction.text import TfidfTransformer

from benchmarks import generators
from benchmarks.generators import Pair, Synthetic, encoded, narrow, overlapping, separable, text

FASHION = Path("/usr/share/datasets/fashion-mnist")  # from Debian's dataset-fashion-mnist
COMMON_WORDS = 1500
GENERATORS: dict[str, Any] = {"separable": separable, "overlapping": overlapping, "text": text}

# name: file, and the label's column
TABLES = {
    "abalone": ("abalone.data", -1),
    "cpu_act": ("cpu_act.csv", -1),
    "ionosphere": ("ionosphere.csv", -1),
    "letter": ("letter.csv", 0),
    "leukemia": ("leukemia_golub.csv", -1),
    "magic04": ("magic04.data", -1),
    "satimage": ("satimage.csv", -1),
    "shuttle": ("shuttle.csv", -1),
    "skin": ("skin.csv", -1),
    "sonar": ("sonar.csv", -1),
    "spambase": ("spambase.csv", -1),
    "wdbc": ("wdbc.csv", -1),
    "wine": ("winequality-white.csv", -1),
}
REGRESSIONS = ("abalone", "cpu_act", "wine")

STORAGES: dict[str, Any] = {
    "dense": lambda X: dense(X),
    "CSR": lambda X: narrow(sp.csr_matrix(X)),
    "CSC": lambda X: narrow(sp.csr_matrix(X)).tocsc(),
    "float32": lambda X: dense(X, np.float32),
    "Fortran": lambda X: dense(X, order="F"),
    "frame": lambda X: pd.DataFrame(dense(X)),
}


@dataclass(frozen=True)
class Cut:
    """Up to `rows` rows of a set, in a fixed shuffled order. Parts 0 and 1 of a set have no row in common."""

    source: "Recipe"
    rows: int | None = None
    part: int | None = None
    positives: tuple[int, ...] = ()  # if given, these classes are set against the rest

    def __str__(self) -> str:
        words = [str(self.source)]
        if self.part is not None:
            words.append(f"part {self.part}")
        if self.rows:
            words.append(f"{self.rows} rows")
        if self.positives:
            words.append(f"class {'+'.join(map(str, self.positives))} against the rest")
        return " ".join(words)

    def chosen(self, count: int) -> Any:
        """The numbers of its rows, where the set has `count`."""
        order = np.random.default_rng(0).permutation(count)
        return (order if self.part is None else order[self.part :: 2])[: self.rows]

    def of(self, X: Any, y: Any) -> Pair:
        rows = self.chosen(len(y))
        return X[rows], encoded(np.isin(y[rows], self.positives)) if self.positives else y[rows]


Recipe = str | Cut | Synthetic


class Data:
    """`data("magic04")` is (X, y). Two classes are ±1, more are 0, 1, 2, ..., and a regression's target is centred.

    Tables are standardised unless the name starts with "raw ". "imdb" and "news20" are tf-idf, "imdb counts" is raw,
    and "imdb words" says which of the commonest words occur. "pixels" is Fashion-MNIST, and "fashion" two of its
    classes. Each set is made once, and kept in the system's temporary folder.
    """

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder).resolve()
        self.cache = Path(tempfile.gettempdir(), f"robustsep-benchmarks-{getpass.getuser()}")
        self.cache.mkdir(exist_ok=True)
        self.code = Path(__file__).read_bytes() + Path(generators.__file__).read_bytes()
        self.get = functools.lru_cache(maxsize=3)(self._cached)

    def __call__(self, recipe: Recipe, storage: str = "") -> Pair:
        X, y = self.get(recipe)
        return STORAGES[storage](X) if storage else X, y

    def _cached(self, recipe: Recipe) -> Pair:
        key = hashlib.sha256(self.code + f"{self.folder} {recipe!r}".encode()).hexdigest()
        path = self.cache / f"{key[:20]}.npz"
        if not path.exists():
            X, y = self._make(recipe)
            arrays = {"X": X}
            if sp.issparse(X):
                arrays = {"data": X.data, "indices": X.indices, "indptr": X.indptr, "shape": X.shape}
            draft = path.with_suffix(f".{os.getpid()}.npz")
            np.savez(draft, y=y, **arrays)
            draft.replace(path)  # so that another run never sees half a file
        with np.load(path) as saved:
            if "X" in saved:
                return saved["X"], saved["y"]
            return sp.csr_matrix((saved["data"], saved["indices"], saved["indptr"]), saved["shape"]), saved["y"]

    def _make(self, recipe: Recipe) -> Pair:
        if isinstance(recipe, Synthetic):
            return recipe.generate()
        if isinstance(recipe, Cut):
            return recipe.of(*self(recipe.source))
        kind, _, detail = recipe.partition(" ")
        if kind in GENERATORS:
            return GENERATORS[kind](*map(int, detail.split("x")))
        if recipe.removeprefix("raw ") in TABLES:
            return self._table(recipe.removeprefix("raw "), standardise=kind != "raw")
        if kind in ("imdb", "news20"):
            return self._text(kind, detail)
        if recipe in ("pixels", "fashion"):
            return fashion(range(10) if recipe == "pixels" else (0, 6))  # T-shirts and shirts
        if recipe == "embeddings":
            with np.load(self.folder / "news20_embeddings.npz") as saved:
                return saved["X"].astype(float), encoded(saved["y"])
        X, y = load_svmlight_file(str(self.folder / recipe))
        return narrow(X), encoded(y)

    def _table(self, name: str, standardise: bool) -> Pair:
        file, label = TABLES[name]
        header = None if file.endswith(".data") else 0
        table = pd.read_csv(self.folder / file, header=header, sep=";" if name == "wine" else ",")
        y = table.pop(table.columns[label]).to_numpy()
        X = dense(pd.get_dummies(table))
        if standardise:
            X = (X - X.mean(0)) / np.where(X.std(0) > 0, X.std(0), 1)
        return X, y - y.mean() if name in REGRESSIONS else encoded(y)

    def _text(self, name: str, form: str) -> Pair:
        if form == "counts":
            with lzma.open(self.folder / f"{name}_counts.xz") as file:
                X, y = load_svmlight_file(file)
            return narrow(X), encoded(y)
        X, y = self(f"{name} counts")
        if form == "words":
            commonest = np.argsort(-X.getnnz(axis=0), kind="stable")[:COMMON_WORDS]
            return narrow(X[:, commonest].sign()), y
        return narrow(TfidfTransformer().fit_transform(X)), y


def dense(X: Any, dtype: Any = float, order: Any = "C") -> Any:
    return np.asarray(X.toarray() if sp.issparse(X) else X, dtype, order)


def plain(X: Any) -> Any:
    """The same numbers as CSR if they are stored sparsely, and otherwise as an array of float64."""
    return X.tocsr() if sp.issparse(X) else dense(X)


def fashion(classes: Any) -> Pair:
    """Those classes of Fashion-MNIST, scaled to [0, 1]."""
    images = gzip.decompress((FASHION / "train-images-idx3-ubyte.gz").read_bytes())
    y = np.frombuffer(gzip.decompress((FASHION / "train-labels-idx1-ubyte.gz").read_bytes()), np.uint8, offset=8)
    chosen = np.isin(y, classes)
    return np.frombuffer(images, np.uint8, offset=16).reshape(-1, 784)[chosen] / 255, encoded(y[chosen])
