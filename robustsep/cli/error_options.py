"""Error bars: a number in the file's units, a fraction of each feature's spread, or columns of the table."""

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from typing import Any

import numpy as np

from robustsep.atoms.sets import SETS
from robustsep.cli.feature_options import FEATURE_OPTIONS, in_units_of_x
from robustsep.cli.parameters import dashed, require_parameter, value_of
from robustsep.cli.terminal import tell
from robustsep.data.dataset import Dataset
from robustsep.data.errors import InputError, listing
from robustsep.files.data.error_bars import stated_sizes
from robustsep.modelling.formulation import Formulation
from robustsep.results.splitting import scaled_bars

SIZES = {
    "rho": "their size in the file's units: a number, or one for each feature",
    "rho_below": "the same, for the lower side of a lopsided box",
    "rho_above": "the same, for the upper side",
    "rho_fraction": "their size as a fraction of each feature's standard deviation",
    "rho_scale": "a factor for all of them, such as 2 for two standard errors",
}
FORMS = [name for name in SETS.defaults if name not in SIZES]  # the sets' other parameters, such as the budget
WAYS = "--rho NUMBER, --rho-fraction FRACTION, or columns of the table with --errors auto or --errors PATTERN"


def add_error_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("error bars", "To take them from columns of the table, see --errors.")
    group.add_argument("--uncertainty", metavar="SHAPE", help=f"{listing(SETS.makers)} (default: box)")
    for name, about in SIZES.items():
        group.add_argument(dashed(name), type=value_of, metavar="VALUE", help=about)
    for name in FORMS:
        users = listing(shape for shape, own in SETS.parameters.items() if name in own)
        plain = {"type": value_of, "metavar": "VALUE", "help": f"for --uncertainty {users}"}
        group.add_argument(dashed(name), **FEATURE_OPTIONS[name].settings if name in FEATURE_OPTIONS else plain)


def given_error_options(args: Namespace) -> list[str]:
    return [name for name in ("uncertainty", *SIZES, *FORMS) if getattr(args, name) is not None]


def require_use_of_errors(args: Namespace, formulation: Formulation) -> None:
    for name in given_error_options(args):
        require_parameter(formulation, "rho" if takes_error_bars(formulation) else name, dashed(name))


def takes_error_bars(formulation: Formulation) -> bool:
    """Say whether its rho is the size of error bars. Any other rho is a plain parameter, and has no units."""
    return "rho" in formulation.per_row


def error_parameters(
    args: Namespace, data: Dataset, formulation: Formulation | None = None, trained: Mapping[str, Any] | None = None
) -> dict[str, Any]:
    """Return the keywords for the sets around the rows, in the units of X. Empty where there are no error bars.

    `trained` holds a model's parameters. One number for --rho is then a multiple of its covariance, if it has one.
    """
    if formulation is not None and not takes_error_bars(formulation):
        if _has_measured_bars(data):
            tell(f"{formulation.name} does not use error bars, as robust_soft_margin does. predict will.")
        return {name: getattr(args, name) for name in given_error_options(args)}
    form = in_units_of_x({name: getattr(args, name) for name in FORMS if getattr(args, name) is not None}, data)
    covariance = (trained or {}).get("covariance")
    if covariance is not None and isinstance(args.rho, int | float) and args.uncertainty in (None, "ellipsoid"):
        form = {"covariance": covariance} | form
    bars = _multiple(args, data) if "covariance" in form else _sizes(args, data)
    if not bars:
        if formulation is not None or given_error_options(args):
            raise InputError(f"The size of the error bars is needed. Give {WAYS}.")
        return {}
    if args.rho_scale is not None:
        bars = scaled_bars(bars, tuple(bars), args.rho_scale)
    shape = args.uncertainty
    if shape == "sphere" and np.ndim(rho := bars.get("rho", 0.0)):
        if np.ndim(rho) == 1 and not np.ptp(rho):
            bars = {"rho": float(rho[0])}
        else:
            shape = "ellipsoid"
            tell("As solved, the features have error bars of different sizes, so the sets are ellipsoids.")
    return bars | form if shape is None else bars | form | {"uncertainty": shape}


def _multiple(args: Namespace, data: Dataset) -> dict[str, Any]:
    """Return the rho that goes with a covariance. It has no units, since the matrix has them."""
    for name in ("rho_fraction", "rho_below", "rho_above"):
        if getattr(args, name) is not None:
            raise InputError(f"--covariance sets each feature's size, so it takes --rho NUMBER but not {dashed(name)}.")
    if _has_measured_bars(data):
        tell("Used the covariance, in place of the error bars in the table.")
    return {"rho": 1.0 if args.rho is None else args.rho}


def _has_measured_bars(data: Dataset) -> bool:
    return data.schema.error_bars is not None and data.schema.error_bars.is_measured


def _sizes(args: Namespace, data: Dataset) -> dict[str, Any]:
    sides = {name: size for name in ("rho_below", "rho_above") if (size := getattr(args, name)) is not None}
    ways = [args.rho is not None, args.rho_fraction is not None, bool(sides)]
    if sum(ways) > 1 or len(sides) == 1:
        raise InputError("Give one of --rho, --rho-fraction, or --rho-below together with --rho-above.")
    if any(ways) and _has_measured_bars(data):
        tell("Used the error bars of the options, in place of those in the table.")
    if sides:
        return {name: stated_sizes(data, size) for name, size in sides.items()}
    return {"rho": stated_sizes(data, args.rho, args.rho_fraction)} if any(ways) else data.error_bars()
