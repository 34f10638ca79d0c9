"""The benchmarks' data: public sets from a folder, and seeded generated ones."""

import functools
import gzip
import lzma
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.datasets import load_svmlight_file
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

Pair = tuple[Any, Any]
FASHION = Path("/usr/share/datasets/fashion-mnist")  # from Debian's dataset-fashion-mnist

# name: file, and the label's column
TABLES = {
    "magic04": ("magic04.data", -1),
    "skin": ("skin.csv", -1),
    "spambase": ("spambase.csv", -1),
    "cpu_act": ("cpu_act.csv", -1),
    "letter": ("letter.csv", 0),
    "satimage": ("satimage.csv", -1),
    "shuttle": ("shuttle.csv", -1),
}


class Data:
    """`data("magic04")` is (X, y). Two classes are ±1, more are 0, 1, 2, ...

    Tables are standardised unless the name starts with "raw ".
    "imdb" and "news20" are tf-idf, and cpu_act's target is centred.
    """

    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self.get = functools.lru_cache(maxsize=3)(self._read)

    def __call__(self, name: str) -> Pair:
        return self.get(name)

    def _read(self, name: str) -> Pair:
        kind, _, shape = name.partition(" ")
        if kind in GENERATORS:
            return GENERATORS[kind](*map(int, shape.split("x")))
        if name.removeprefix("raw ") in TABLES:
            return self._table(name.removeprefix("raw "), standardise=kind != "raw")
        if name == "fashion":
            return fashion()
        if name in ("imdb", "news20"):
            with lzma.open(self.folder / f"{name}_counts.xz") as file:
                X, y = load_svmlight_file(file)
            return narrow(TfidfTransformer().fit_transform(X)), encoded(y)
        X, y = load_svmlight_file(str(self.folder / name))
        return narrow(X), encoded(y)

    def _table(self, name: str, standardise: bool) -> Pair:
        file, label = TABLES[name]
        table = pd.read_csv(self.folder / file, header=None if file.endswith(".data") else 0)
        y = table.pop(table.columns[label]).to_numpy()
        X = np.ascontiguousarray(table.to_numpy(float))
        return (X - X.mean(0)) / X.std(0) if standardise else X, y - y.mean() if name == "cpu_act" else encoded(y)


def encoded(y: Any) -> Any:
    classes, codes = np.unique(y, return_inverse=True)
    return 2.0 * codes - 1 if len(classes) == 2 else codes


def narrow(X: Any) -> Any:
    """CSR with sorted 32-bit indices, which every peer takes."""
    X = sp.csr_matrix((X.data, X.indices.astype(np.int32), X.indptr.astype(np.int32)), X.shape)
    X.sort_indices()
    return X


def fashion() -> Pair:
    """Fashion-MNIST's T-shirts against its shirts, scaled to [0, 1]."""
    images = gzip.decompress((FASHION / "train-images-idx3-ubyte.gz").read_bytes())
    y = np.frombuffer(gzip.decompress((FASHION / "train-labels-idx1-ubyte.gz").read_bytes()), np.uint8, offset=8)
    chosen = (y == 0) | (y == 6)
    return np.frombuffer(images, np.uint8, offset=16).reshape(-1, 784)[chosen] / 255, encoded(y[chosen])


def separable(n: int, p: int, seed: int = 0) -> Pair:
    """Gaussian points, pushed apart from an oblique plane."""
    rng = np.random.default_rng(seed)
    X, normal = rng.normal(size=(n, p)), normalize(rng.normal(size=(1, p)))[0]
    y = np.sign(X @ normal - 0.2)
    return X + 0.05 * np.outer(y, normal), y


def overlapping(n: int, p: int, seed: int = 0) -> Pair:
    """Correlated features, and labels with noise."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) @ (np.eye(p) + rng.normal(size=(p, p)) * 1.5 / np.sqrt(p))
    X /= X.std(0)
    score = X @ rng.normal(size=p)
    return X, np.sign(score / score.std() + 0.5 * rng.normal(size=n) - 0.2)


def text(n: int, p: int, words: int = 92, seed: int = 0) -> Pair:
    """Documents on 40 topics with Zipf word counts, as tf-idf. "text 677399x47236" has RCV1's 50M non-zeros."""
    rng = np.random.default_rng(seed)
    lengths = np.maximum(rng.lognormal(np.log(words) - 0.3, 0.6, n).astype(int), 5)
    frequency = np.cumsum(1 / (np.arange(p) + 20.0))
    word = np.searchsorted(frequency, rng.random(lengths.sum()) * frequency[-1]).astype(np.int32)
    topic = rng.integers(40, size=n)
    bands = np.array_split(np.arange(p, dtype=np.int32), 8)
    vocabulary = np.array([np.concatenate([rng.permutation(band) for band in bands]) for _ in range(40)])
    is_topical = rng.random(len(word)) < 0.3
    word[is_topical] = vocabulary[np.repeat(topic.astype(np.int8), lengths)[is_topical], word[is_topical]]
    counts = sp.csr_matrix((np.ones(len(word)), word, np.r_[0, np.cumsum(lengths)]), (n, p))
    counts.sum_duplicates()
    y = np.where((topic % 2 == 1) != (rng.random(n) < 0.01), 1.0, -1.0)
    return narrow(TfidfTransformer(sublinear_tf=True).fit(counts).transform(counts, copy=False)), y


GENERATORS: dict[str, Any] = {"separable": separable, "overlapping": overlapping, "text": text}
