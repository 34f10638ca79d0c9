"""The options that say how classes are weighted, and how many of them are fitted."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from typing import Any

import numpy as np

from robustsep.cli.parameters import value_of
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, unknown
from robustsep.files.data.text import as_text
from robustsep.modelling.formulation import Formulation
from robustsep.results.decomposition import SCHEMES, scheme_of


def add_class_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("classes")
    group.add_argument("--class-weight", type=_class_weight, metavar="LIST", help="balanced, or as in yes=5,no=1")
    about = "for three classes or more (default: ovo for kernel_svm, and else ovr)"
    group.add_argument("--multi-class", choices=SCHEMES, help=about)


def require_use_of_classes(args: Namespace, formulation: Formulation) -> None:
    """Catch a mistake before a large file is read."""
    scheme_of(formulation, {"multi_class": args.multi_class})


def class_parameters(args: Namespace, data: Dataset) -> dict[str, Any]:
    """Those that were given, with each label as the data has it."""
    weights = _by_label(args.class_weight, data) if isinstance(args.class_weight, list) else args.class_weight
    given = {"multi_class": args.multi_class, "class_weight": weights}
    return {name: value for name, value in given.items() if value is not None}


def labelled_weights(text: str) -> list[tuple[str, Any]]:
    """Read LABEL=WEIGHT,LABEL=WEIGHT. A label may hold an equals sign, as <=50K does."""
    pairs = [part.rpartition("=") for part in text.split(",")]
    if not all(label.strip() and weight.strip() for label, _, weight in pairs):
        raise ArgumentTypeError(f"{text!r} is no list of LABEL=WEIGHT")
    return [(label.strip(), value_of(weight)) for label, _, weight in pairs]


def _class_weight(text: str) -> Any:
    if text.lower() in ("balanced", "none"):
        return value_of(text.lower())
    return labelled_weights(text)


def _by_label(weights: list[tuple[str, Any]], data: Dataset) -> dict[Any, Any]:
    if data.y is None:
        raise InputError("--class-weight needs labels, and the data has none.")
    labels = np.unique(data.y).tolist()
    known = {as_text(label): label for label in labels}
    known |= {name: k for k, name in enumerate(data.schema.class_names) if k in labels}
    found: dict[Any, Any] = {}
    for text, weight in weights:
        number = value_of(text)
        key = as_text(text) if as_text(text) in known or number is None else as_text(number)  # +1 is the label 1
        if key not in known:
            raise unknown("class in --class-weight", text, known)
        if known[key] in found:
            raise InputError(f"--class-weight gives the class {text} twice.")
        found[known[key]] = weight
    return found
